"""An address with a former short name leads to the present one."""

from collections.abc import Callable
from http import HTTPStatus
from typing import TypeVar

from django.db.models import Manager
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.urls import reverse

from competitions.catalog.models import Competition, Page, Phase, Task
from competitions.participants.access import Viewer, may_read

Row = TypeVar("Row", Competition, Page, Phase, Task)


def redirect_former_slugs(get_response: Callable[[HttpRequest], HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Middleware. The redirect is temporary, since a name that was given up may be taken again."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        response = get_response(request)
        if response.status_code == HTTPStatus.NOT_FOUND and (address := _present_address(request)):
            return HttpResponseRedirect(address, preserve_request=True)
        return response

    return middleware


def _present_address(request: HttpRequest) -> str:
    """Empty if no name in it has changed, or if the new one is not for this reader to know."""
    match = request.resolver_match
    if not match or "competition" not in match.kwargs:
        return ""
    names, query = dict(match.kwargs), request.GET.copy()
    own_names = {"former_slugs__task": None, "former_slugs__phase": None, "former_slugs__page": None}
    competition = _named(Competition.objects, names["competition"], **own_names)
    if not competition:
        return ""
    viewer = Viewer(request.user, competition)
    if not (competition.published or viewer.is_organizer):
        return ""
    names["competition"] = competition.slug
    if match.url_name == "page" and (page := _named(competition.pages, names["slug"])) and may_read(viewer, page):
        names["slug"] = page.slug
    if "task" in names and (task := _named(competition.tasks, names["task"])):
        names["task"] = task.slug
        for given in (names, query):
            if "phase" in given and (phase := _named(task.phases, str(given["phase"]))):
                given["phase"] = phase.slug
    if (names, query) == (match.kwargs, request.GET):
        return ""
    return reverse(match.view_name, kwargs=names, query=query)


def _named(rows: Manager[Row], slug: str, **conditions: None) -> Row | None:
    """The one that has the name, or else the last that had it."""
    formerly = rows.filter(former_slugs__slug=slug, **conditions).order_by("-former_slugs__pk")
    return rows.filter(slug=slug).first() or formerly.first()
