"""A competition's dates as an iCalendar file."""

from collections.abc import Iterator
from datetime import UTC, datetime
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.http import content_disposition_header
from icalendar import Calendar, Event

from competitions.catalog.time_zones import time_text
from competitions.participants.access import Viewer, viewer_or_404
from competitions.participants.downloads import listed_downloads
from competitions.participants.schedule import schedule_of


def calendar_file(request: HttpRequest, competition: str) -> HttpResponse:
    viewer = viewer_or_404(request.user, competition=competition)
    calendar = Calendar()
    calendar.add("version", "2.0")
    calendar.add("prodid", "-//Rubric//Dates//EN")
    calendar.add("x-wr-calname", viewer.competition.title)
    for key, title, moment, path in _dates(viewer):
        if moment:
            event = Event()
            # It outlasts a change of the date or of any name, so a second import moves the event and adds none.
            event.add("uid", f"{key}@{urlsplit(settings.SITE_URL).hostname}")
            event.add("dtstamp", timezone.now())
            event.add("dtstart", moment.astimezone(UTC))
            event.add("summary", f"{title} ({viewer.competition})")
            event.add("description", time_text(moment, viewer.competition))
            event.add("url", settings.SITE_URL + path)
            calendar.add_component(event)
    headers = {"Content-Disposition": content_disposition_header(True, f"{competition}.ics")}
    return HttpResponse(calendar.to_ical(), content_type="text/calendar; charset=utf-8", headers=headers)


def _dates(viewer: Viewer) -> Iterator[tuple[str, str, datetime | None, str]]:
    """Those that the viewer's pages show, each with a key, a title and a path. A page to come is not even named."""
    for phase in schedule_of(viewer.competition).phases:
        path = phase.task.get_absolute_url()
        yield f"phase-{phase.pk}-opening", f"Opens: {phase}", phase.opens_at, path
        yield f"phase-{phase.pk}-freeze", f"Leaderboard freezes: {phase}", phase.freeze_at, path
        yield f"phase-{phase.pk}-deadline", f"Deadline: {phase}", phase.deadline, path
        yield f"phase-{phase.pk}-reveal", f"Results: {phase}", phase.reveal_at, path
    for listed in listed_downloads(viewer):
        download, path = listed.download, reverse("downloads", args=[viewer.competition.slug])
        yield f"download-{download.pk}", f"Release: {download}", listed.coming_at, path
