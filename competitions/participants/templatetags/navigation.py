from dataclasses import dataclass

from django import template
from django.template import RequestContext

from competitions.catalog.models import Task
from competitions.participants.access import Viewer

register = template.Library()


@dataclass(frozen=True)
class Tab:
    label: str
    url: str
    is_current: bool


@register.simple_tag(takes_context=True)
def competition_tabs(context: RequestContext, viewer: Viewer, current_task: Task | str) -> list[Tab]:
    home = viewer.competition.get_absolute_url()
    tasks = [Tab(task.title, task.get_absolute_url(), task == current_task) for task in viewer.competition.tasks.all()]
    return [Tab("Overview", home, context.request.path == home), *tasks]
