"""Template tags for a competition's pages."""

from dataclasses import dataclass

from django import template
from django.template import RequestContext
from django.urls import reverse

from competitions.catalog.models import Task
from competitions.participants.access import Viewer, readable
from competitions.participants.teams import why_team_must_wait

register = template.Library()
# More tasks than this share one tab, and get a row of their own under it.
MOST_TASK_TABS = 3
TASK_PAGES = {"leaderboard": "leaderboard/", "submit": "submit/"}


@dataclass(frozen=True)
class Tab:
    label: str
    url: str
    is_current: bool


@dataclass(frozen=True)
class Tabs:
    main: list[Tab]
    tasks: list[Tab]


@register.simple_tag(takes_context=True)
def competition_tabs(context: RequestContext, viewer: Viewer, current_task: Task | str) -> Tabs:
    competition, here = viewer.competition, context.request.path
    home = competition.get_absolute_url()
    overview = Tab("Overview", home, here == home)
    # From one task's leaderboard or upload form, a tab leads to the other task's.
    page = TASK_PAGES.get(context.get("section") or "", "")
    tasks = [Tab(task.title, task.get_absolute_url() + page, task == current_task) for task in competition.tasks.all()]
    others = [Tab(label, url, here.startswith(url)) for label, url in _sections(viewer)]
    if len(tasks) <= MOST_TASK_TABS:
        return Tabs([overview, *tasks, *others], tasks=[])
    all_tasks = Tab("Tasks", tasks[0].url, bool(current_task))
    return Tabs([overview, all_tasks, *others], tasks=tasks if current_task else [])


def _sections(viewer: Viewer) -> list[tuple[str, str]]:
    competition = viewer.competition
    sections = [(page.title, page.get_absolute_url()) for page in readable(viewer, competition.pages.defer("body"))]
    sections += [(ranking.title, ranking.get_absolute_url()) for ranking in competition.overall_rankings.all()]
    if competition.downloads.exists():
        sections.append(("Downloads", reverse("downloads", args=[competition.slug])))
    if competition.allow_questions or competition.threads.exists():
        sections.append(("Questions", reverse("threads", args=[competition.slug])))
    label, route = ("My team", "team") if viewer.team else ("Join", "join")
    return [*sections, (label, reverse(route, args=[competition.slug]))]


register.simple_tag(why_team_must_wait)
