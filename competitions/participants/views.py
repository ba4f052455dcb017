"""The pages that present competitions."""

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from competitions.accounts.models import User
from competitions.participants.access import may_read, readable, viewer_or_404, visible_competitions
from competitions.participants.downloads import listed_downloads, send_download
from competitions.participants.schedule import schedule_of, schedules_of


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    schedules = schedules_of(visible_competitions(request.user))
    needs_operator = not schedules and not User.objects.filter(is_superuser=True, is_active=True).exists()
    return render(request, "participants/home.html", {"schedules": schedules, "needs_operator": needs_operator})


@require_safe
def overview(request: HttpRequest, competition: str) -> HttpResponse:
    viewer = viewer_or_404(request.user, competition=competition)
    announcements = readable(viewer, viewer.competition.announcements.all())
    context = {"viewer": viewer, "schedule": schedule_of(viewer.competition), "announcements": announcements}
    return render(request, "participants/overview.html", context)


@require_safe
def page(request: HttpRequest, competition: str, slug: str) -> HttpResponse:
    viewer = viewer_or_404(request.user, competition=competition)
    found = get_object_or_404(viewer.competition.pages, slug=slug)
    if not may_read(viewer, found):
        raise Http404
    return render(request, "participants/page.html", {"viewer": viewer, "title": found.title, "body": found.body})


@require_safe
def terms(request: HttpRequest, competition: str) -> HttpResponse:
    viewer = viewer_or_404(request.user, competition=competition)
    body = viewer.competition.terms or "This competition sets no terms."
    return render(request, "participants/page.html", {"viewer": viewer, "title": "Terms", "body": body})


@require_safe
def downloads(request: HttpRequest, competition: str) -> HttpResponse:
    viewer = viewer_or_404(request.user, competition=competition)
    return render(request, "participants/downloads.html", {"viewer": viewer, "offers": listed_downloads(viewer)})


@require_safe
def download(request: HttpRequest, competition: str, download: int) -> HttpResponseBase:
    return send_download(request, viewer_or_404(request.user, competition=competition), download)
