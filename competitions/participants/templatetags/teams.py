from django import template

from competitions.participants.organizers import why_team_must_wait

register = template.Library()
register.simple_tag(why_team_must_wait)
