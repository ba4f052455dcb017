"""An event's page, and the pictures on a competition's pages."""

from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.templatetags.static import static
from django.utils.cache import get_conditional_response
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from competitions.catalog.figures import drawn_figure, is_closed_image
from competitions.catalog.images.closed import closed_images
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
    # Asked each time, since a set may be closed after the upload. Organizers see what their readers do.
    closed = closed_images(viewer.competition.pk)
    if not closed.is_complete or is_closed_image(found.file, closed):
        return redirect(static("withheld.svg"))
    etag = f'"{found.role}-{found.file.sha256}"'
    return get_conditional_response(request, etag) or FileResponse(
        drawn_figure(found).open("rb"), filename=f"{found.slug}.webp", content_type="image/webp", headers={"ETag": etag}
    )
