from django import template

from competitions.participants.schedule import state_of

register = template.Library()
register.filter("state", state_of)
