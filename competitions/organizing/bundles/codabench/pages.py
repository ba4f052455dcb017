"""Pages in HTML, or in Markdown with HTML in it, as the plain Markdown that Rubric shows."""

import base64
import io
import posixpath
import re
from contextlib import suppress
from urllib.parse import unquote

from bs4 import BeautifulSoup, Tag
from markdown_it import MarkdownIt
from markdownify import ATX, MarkdownConverter

from competitions.catalog.logos import FORMATS, MOST_MEGABYTES, MOST_MEGAPIXELS
from competitions.organizing.bundles.codabench.files import Files
from evaluation.findings import Refusal, counted

WITH_HTML = MarkdownIt("commonmark").enable(["table", "strikethrough"])
HTML_OR_PICTURE = re.compile(r"<(/?[a-zA-Z][a-zA-Z0-9]*[\s/>]|!--)|!\[")
FORMULA = re.compile(r"\$\$|\\(frac|sum|math\w+|text)\b")
UNREAD_TAGS = ["head", "title", "script", "style", "noscript", "form", "button", "svg", "object"]
LARGEST_PICTURE = (1400, 1400)
# A page and its pictures must fit the admin's form, which Django limits to 2.5 MB.
PICTURE_BYTES = 1_500_000


def page_text(files: Files, name: str, notes: list[str], title: str = "") -> str:
    """Without a first heading that repeats the title."""
    text = files.text(name)
    if text is None:
        notes.append(f"The page {name} is not in the bundle.")
        return ""
    if FORMULA.search(text):
        notes.append(f"{name}: formulas are shown as their LaTeX source.")
    if HTML_OR_PICTURE.search(text):
        text = _converted(files, name, text, notes)
    return re.sub(rf"\A\s*#+ +{re.escape(title)} *\n+", "", text, flags=re.IGNORECASE)


def _converted(files: Files, name: str, text: str, notes: list[str]) -> str:
    is_html = name.lower().endswith((".html", ".htm"))
    html = text if is_html else WITH_HTML.render(text)
    # Editors scatter no-break spaces, which the converter drops at the edge of an emphasis.
    page = BeautifulSoup(re.sub("&nbsp;|\xa0", " ", html), "lxml")
    for tag in page.find_all(UNREAD_TAGS):
        tag.extract()
    for tag in page.find_all(["b", "strong", "i", "em"]):
        if not (tag.get_text().strip() or tag.img):
            # The converter would drop it, and so join the words around it.
            tag.unwrap()
    for tag in page.find_all("a", href=True):
        # A space would end the address in Markdown.
        tag["href"] = str(tag["href"]).strip().replace(" ", "%20")
    room, lost = PICTURE_BYTES, 0
    for tag in page.find_all(["img", "iframe", "video"]):
        source = str(tag.get("src", ""))
        address = _embedded(files, posixpath.dirname(name), source) if tag.name == "img" else ""
        if address and len(address) <= room:
            tag["src"] = address
            room -= len(address)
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


def _embedded(files: Files, folder: str, source: str) -> str:
    """The picture, drawn anew, as a data: address. A web address may end in the path of a file in the bundle."""
    from PIL import Image

    parts = unquote(source.partition("?")[0]).split("/") if len(source) < 2000 else []
    names = [posixpath.join(folder, *parts), *("/".join(parts[start:]) for start in range(len(parts)))]
    with suppress(Refusal, OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        found = (files.read(name, megabytes=MOST_MEGABYTES) for name in names)
        is_inline = source.startswith("data:")
        content = base64.b64decode(source.partition(",")[2]) if is_inline else next(filter(None, found), b"")
        with Image.open(io.BytesIO(content), formats=FORMATS) as image:
            if image.width * image.height <= MOST_MEGAPIXELS * 1_000_000:
                picture = image.convert("RGBA")
                picture.thumbnail(LARGEST_PICTURE)
                # It was drawn for a white page.
                plate = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
                plate.convert("RGB").save(drawn := io.BytesIO(), "WEBP", quality=85)
                return f"data:image/webp;base64,{base64.b64encode(drawn.getvalue()).decode()}"
    return ""
