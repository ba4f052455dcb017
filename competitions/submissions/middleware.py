from collections.abc import Callable
from datetime import datetime

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

View = Callable[[HttpRequest], HttpResponse]
START_TIME = "rubric.start_time"


def note_start_time(get_response: View) -> View:
    """Runs before anything reads the body: an upload that starts before a deadline counts."""

    def middleware(request: HttpRequest) -> HttpResponse:
        request.META[START_TIME] = timezone.now()
        return get_response(request)

    return middleware


def start_time(request: HttpRequest) -> datetime:
    started: datetime = request.META[START_TIME]
    return started
