"""Template filters that every page has."""

from datetime import date, datetime
from functools import lru_cache
from typing import TYPE_CHECKING

import nh3
from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from competitions.catalog import mathematics
from competitions.catalog.markdown_pictures import locate_pictures
from competitions.catalog.time_zones import in_zone, next_minute, time_text
from evaluation.formats.text import ENCODINGS
from evaluation.protocol import Metric

if TYPE_CHECKING:
    from competitions.catalog.models import Competition

register = template.Library()
register.filter(next_minute)
MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
MARKDOWN.use(mathematics.mathematics_plugin).core.ruler.push("locate_pictures", locate_pictures)


@register.filter
@lru_cache(maxsize=256)
def markdown(text: str, competition: str = "") -> SafeString:
    """An organizer's text is given its competition's short name, and can then show that one's figures."""
    return render_markdown(text, competition)


def render_markdown(text: str, competition: str = "") -> SafeString:
    """Without the cache, for a text that is shown once."""
    cleaned = nh3.clean(
        MARKDOWN.render(text, {"competition": competition}),
        tags=nh3.ALLOWED_TAGS | mathematics.TAGS,
        attributes=nh3.ALLOWED_ATTRIBUTES | dict.fromkeys(mathematics.TAGS, mathematics.ATTRIBUTES),
        # Code blocks scroll sideways, so a keyboard must be able to reach them.
        set_tag_attribute_values={"pre": {"tabindex": "0"}, "table": {"tabindex": "0"}},
        url_schemes=nh3.ALLOWED_URL_SCHEMES | {"data"},
        attribute_filter=_kept,
    )
    return mark_safe(cleaned)


def _kept(tag: str, attribute: str, value: str) -> str | None:
    """A page may hold its pictures as data: addresses, and nothing else."""
    return None if value.lower().startswith("data:") and (tag, attribute) != ("img", "src") else value


@register.filter
def encoding_label(name: str) -> str:
    return ENCODINGS.get(name, name)


@register.filter
def day_text(value: date, partial_date: str = "") -> str:
    """With no day or month where an imported date, such as 2019-03 or 2019, had none."""
    if not partial_date:
        return value.strftime("%d %b %Y").lstrip("0")
    return value.strftime("%b %Y" if "-" in partial_date else "%Y")


@register.filter
def moment(value: datetime, competition: "Competition | None" = None) -> SafeString:
    """A time in the competition's zone, to which site.js adds the reader's. Name it on a page of several."""
    local = in_zone(value, competition)
    return format_html('<time datetime="{}">{}</time>', local.isoformat("T", "seconds"), time_text(value, competition))


@register.filter
def score(value: float, metric: Metric) -> str:
    return metric.formatted(value).replace("-", "−")


@register.filter
def difference(value: float, metric: Metric) -> str:
    return ("+" if metric.rounded(value) > 0 else "") + score(value, metric)
