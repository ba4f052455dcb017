"""The filter for Markdown that a competition's organizers wrote."""

from django import template
from django.utils.safestring import SafeString

from competitions.catalog.figures import without_closed_pictures
from competitions.catalog.formatting import markdown
from competitions.catalog.models import Competition

register = template.Library()


@register.filter
def organizers_markdown(text: str, competition: Competition) -> SafeString:
    return markdown(without_closed_pictures(text, competition.pk), competition.slug)
