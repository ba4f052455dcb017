"""An event's page, and the pictures on a competition's pages."""

from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.templatetags.static import static
from django.utils.cache import get_conditional_response
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from competitions.catalog.figures import PLACEHOLDER, drawn_figure, is_withheld
from competitions.catalog.logos import drawn_logo
from competitions.catalog.models import Event
from competitions.participants.access import may_see_figure, viewer_or_404, visible_competitions
from competitions.participants.schedule import schedules_of


@require_safe
def event(request: HttpRequest, event: str) -> HttpResponse:
    found = get_object_or_404(Event, slug=event)
    schedules = schedules_of(visible_competitions(request.user).filter(event=found))
    if not schedules:
        raise Http404
    return render(request, "participants/event.html", {"event": found, "schedules": schedules})


@require_safe
@cache_control(private=True, no_cache=True)
def figure(request: HttpRequest, competition: str, figure: str) -> HttpResponseBase:
    viewer = viewer_or_404(request.user, competition=competition)
    found = get_object_or_404(viewer.competition.figures.select_related("file"), slug=figure)
    if not may_see_figure(viewer, found):
        raise Http404
    if is_withheld(found.file, viewer.competition.pk):
        return redirect(static(PLACEHOLDER))
    etag = f'"{found.role}-{found.file.sha256}"'
    return get_conditional_response(request, etag) or FileResponse(
        drawn_figure(found).open("rb"), filename=f"{found.slug}.webp", content_type="image/webp", headers={"ETag": etag}
    )


@require_safe
def logo(request: HttpRequest, competition: str) -> HttpResponseBase:
    found = viewer_or_404(request.user, competition=competition).competition
    if not found.logo:
        raise Http404
    if is_withheld(found.logo, found.pk):
        return redirect(static(PLACEHOLDER))
    headers = {"Cache-Control": f"private, max-age={24 * 3600}"}
    return FileResponse(drawn_logo(found.logo).open("rb"), filename="logo.png", headers=headers)
