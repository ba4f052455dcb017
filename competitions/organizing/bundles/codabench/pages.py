"""Pages in HTML, or in Markdown with HTML in it, as the plain Markdown that Rubric shows."""

import base64
import hashlib
import html
import io
import posixpath
import re
from contextlib import suppress
from urllib.parse import unquote

from bs4 import BeautifulSoup, Tag
from django.core.files.base import ContentFile
from markdown_it import MarkdownIt
from markdownify import ATX, MarkdownConverter

from competitions.catalog.logos import MOST_MEGABYTES, check_picture
from competitions.organizing.bundles.codabench.files import Files
from competitions.organizing.bundles.manifest import FigureEntry
from evaluation.findings import Refusal, counted

WITH_HTML = MarkdownIt("commonmark").enable(["table", "strikethrough"])
HTML_OR_PICTURE = re.compile(r"<(/?[a-zA-Z][a-zA-Z0-9]*[\s/>]|!--)|!\[")
# Code comes first, so that nothing in it is taken for a formula. MathJax's brackets count in HTML alone.
FORMULA = re.compile(
    r"(?P<code>```.*?```|`[^`\n]*`|<(?P<tag>pre|code)\b.{0,20000}?</(?P=tag)>)"
    r"|\$\$(?P<block>[^$]{1,2000})\$\$"
    r"|(?<![\\\d])\$(?P<inline>[^\s$](?:[^$\n]{0,2000}[^\s$\\])?)\$(?!\d)"
    r"|\\\[(?P<bracketed_block>.{1,2000}?)\\\]|\\\((?P<bracketed_inline>.{1,2000}?)\\\)",
    re.DOTALL,
)
LINE_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
TAG = re.compile(r"</[a-zA-Z]+>|<[a-zA-Z]+(>| [a-z]+=)")
# Characters of private use, which the conversion leaves alone.
PLACEHOLDER = re.compile("\ue000([0-9]{1,6})\ue001")
UNREAD_TAGS = ["head", "title", "script", "style", "noscript", "form", "button", "svg", "object"]
# Those that were taken from the pages so far, by the digest of their content.
Figures = dict[str, FigureEntry]


def page_text(files: Files, name: str, notes: list[str], figures: Figures, title: str = "") -> str:
    """Without a first heading that repeats the title."""
    text = files.text(name)
    if text is None:
        notes.append(f"The page {name} is not in the bundle.")
        return ""
    is_html = name.lower().endswith((".html", ".htm"))
    if is_html or HTML_OR_PICTURE.search(text):
        text, formulas = _without_formulas(text, is_html=is_html)
        text = _converted(files, name, text if is_html else WITH_HTML.render(text), notes, figures)
        text = PLACEHOLDER.sub(lambda found: formulas.get(found[0], ""), text)
    return re.sub(rf"\A\s*#+ +{re.escape(title)} *\n+", "", text, flags=re.IGNORECASE)


def _without_formulas(text: str, *, is_html: bool) -> tuple[str, dict[str, str]]:
    """The conversion would take TeX's underscores and backslashes for Markdown, so placeholders stand in."""
    formulas: dict[str, str] = {}

    def set_aside(found: re.Match[str]) -> str:
        kind = found.lastgroup or "code"
        tex = LINE_BREAK.sub(" ", found[kind])
        if kind == "code" or TAG.search(tex) or (kind.startswith("bracketed") and not is_html):
            return found[0]
        dollars = "$$" if kind.endswith("block") else "$"
        placeholder = f"\ue000{len(formulas)}\ue001"
        formulas[placeholder] = dollars + " ".join((html.unescape(tex) if is_html else tex).split()) + dollars
        return placeholder

    return FORMULA.sub(set_aside, text), formulas


def _converted(files: Files, name: str, markup: str, notes: list[str], figures: Figures) -> str:
    # Editors scatter no-break spaces, which the converter drops at the edge of an emphasis.
    page = BeautifulSoup(re.sub("&nbsp;|\xa0", " ", markup), "lxml")
    for tag in page.find_all(UNREAD_TAGS):
        tag.extract()
    for tag in page.find_all(["b", "strong", "i", "em"]):
        if not (tag.get_text().strip() or tag.img):
            # The converter would drop it, and so join the words around it.
            tag.unwrap()
    for tag in page.find_all("a", href=True):
        # A space would end the address in Markdown.
        tag["href"] = str(tag["href"]).strip().replace(" ", "%20")
    for attribute in ("colspan", "start"):
        for tag in page.select(f"[{attribute}]"):
            # The converter takes "²" for a number, and then fails on it.
            if not re.fullmatch("[0-9]{1,9}", str(tag[attribute])):
                del tag[attribute]
    lost = 0
    for tag in page.find_all(["img", "iframe", "video"]):
        source = str(tag.get("src", ""))
        content = _picture(files, posixpath.dirname(name), source) if tag.name == "img" else b""
        if content:
            tag["src"] = f"figures/{_figure(files, figures, content, str(tag.get('alt', ''))).slug}"
        else:
            lost += 1
            _replace_with_link(tag, source)
    if lost:
        notes.append(
            f"{name}: {counted(lost, 'picture')} could not be taken from the bundle. Web addresses became links."
        )
    try:
        converter = MarkdownConverter(heading_style=ATX, table_infer_header=True, keep_inline_images_in=["td", "th"])
        return converter.convert_soup(page).strip() + "\n"
    except RecursionError:
        # Hundreds of tags that were never closed.
        return page.get_text("\n\n", strip=True)


def _replace_with_link(tag: Tag, source: str) -> None:
    """Pages load nothing from other sites."""
    label = str(tag.get("alt") or tag.get("title") or ("Picture" if tag.name == "img" else "Video"))
    is_link = source.startswith(("http://", "https://")) and not tag.find_parent("a")
    tag.name, tag.attrs, tag.string = "a", {"href": source} if is_link else {}, label
    tag.insert_after(" ")


def _picture(files: Files, folder: str, source: str) -> bytes:
    """Empty unless it can be a figure. A web address may end in the path of a file in the bundle."""
    parts = unquote(source.partition("?")[0]).split("/") if len(source) < 2000 else []
    names = [posixpath.join(folder, *parts), *("/".join(parts[start:]) for start in range(len(parts)))]
    with suppress(Refusal, ValueError):
        found = (files.read(name, megabytes=MOST_MEGABYTES) for name in names)
        is_inline = source.startswith("data:")
        content = base64.b64decode(source.partition(",")[2]) if is_inline else next(filter(None, found), b"")
        check_picture(ContentFile(content), "figure")
        return content
    return b""


def _figure(files: Files, figures: Figures, content: bytes, title: str) -> FigureEntry:
    """It is named by its content, so a later import of the bundle never swaps two."""
    from PIL import Image

    digest = hashlib.sha256(content).hexdigest()
    if digest not in figures:
        slug = f"figure-{digest[:12]}"
        path = f"figures/{slug}.{str(Image.open(io.BytesIO(content)).format).lower()}"
        (files.target / "figures").mkdir(exist_ok=True)
        (files.target / path).write_bytes(content)
        figures[digest] = FigureEntry(slug=slug, title=title.strip()[:200] or f"Figure {len(figures) + 1}", file=path)
    return figures[digest]
