"""Where the pictures of a Markdown text come from."""

import re

from django.conf import settings
from django.urls import reverse
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

# A text names a figure in this way, which holds when its competition is renamed or moves to another site.
FIGURE = re.compile(r"(?:\./)?figures/([-\w]+)(?:\.\w+)?", re.ASCII)
ELSEWHERE = re.compile(r"(https?:)?//", re.IGNORECASE)


def figure_markdown(slug: str, title: str) -> str:
    escaped = re.sub(r"[][\\`$*_<&]", r"\\\g<0>", title)
    return f"![{escaped}](figures/{slug})"


def locate_pictures(state: StateCore) -> None:
    """Give figures their addresses. Pages load nothing from other sites, so such a picture becomes a link."""
    for block in state.tokens:
        children, is_in_link = [], False
        for token in block.children or []:
            is_in_link = token.type == "link_open" or (is_in_link and token.type != "link_close")
            source = str(token.attrGet("src") or "")
            if (figure := FIGURE.fullmatch(source)) and state.env["competition"]:
                token.attrSet("src", reverse("figure", args=[state.env["competition"], figure[1]]))
            if source and not _is_loaded(source, by_organizer=bool(state.env["competition"])):
                label = Token("text", "", 0, content=token.content or source)
                link = [Token("link_open", "a", 1, {"href": source}), label, Token("link_close", "a", -1)]
                children += [label] if is_in_link else link
            else:
                children.append(token)
        block.children = children


def _is_loaded(source: str, *, by_organizer: bool) -> bool:
    """A participant's could name any address here, and so make each reader fetch a large download."""
    if not by_organizer:
        return source.lower().startswith("data:")
    return not ELSEWHERE.match(source) or source.startswith(f"{settings.SITE_URL}/")
