from django import template

from competitions.catalog.models import Phase

register = template.Library()


@register.filter
def state_label(phase: Phase) -> str:
    return str(phase.state.label) if phase.active_setup else "No truth yet"


@register.filter
def awaits_reveal(phase: Phase) -> bool:
    """Whether "Reveal now" would show anything."""
    has_scores = phase.continues.is_revealed if phase.continues else phase.setup is not None
    return has_scores and not (phase.is_trial or phase.is_revealed)
