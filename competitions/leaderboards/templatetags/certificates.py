from typing import Any

from django import template

from competitions.leaderboards.certificates import awards_of, key_of
from competitions.leaderboards.models import Certificate
from competitions.participants.models import Team

register = template.Library()


@register.inclusion_tag("certificates/team.html")
def team_certificates(team: Team) -> dict[str, Any]:
    """Those that hold."""
    issued = {key_of(certificate): certificate for certificate in Certificate.objects.filter(submission__team=team)}
    awards = awards_of(team.competition) if issued else {}
    return {"held": [(issued[key], award) for key, award in awards.items() if key in issued]}
