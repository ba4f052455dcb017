"""Notes when a request began, and refuses what it can before the body is read."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.utils.deprecation import MiddlewareMixin

START_TIME = "rubric.start_time"


def start_time(request: HttpRequest) -> datetime:
    started: datetime = request.META[START_TIME]
    return started


def declared_length(request: HttpRequest) -> int | None:
    try:
        return int(request.META.get("CONTENT_LENGTH", ""))
    except ValueError:
        return None


class RefuseEarly(MiddlewareMixin):
    """It must come before the CSRF middleware, which writes any form's files to disk while it looks for its token.

    The views that take participants' uploads are exempt from that middleware, and apply their task's own limit.
    """

    def process_request(self, request: HttpRequest) -> None:
        # An upload that starts before a deadline counts.
        request.META[START_TIME] = timezone.now()

    def process_view(self, request: HttpRequest, view: Any, *arguments: Any) -> HttpResponse | None:
        # Postgres cannot even compare text that holds a NUL.
        if "\x00" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return JsonResponse({"detail": "The address holds a NUL character."}, status=400)
        is_large = (declared_length(request) or 0) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if is_large and not getattr(view, "csrf_exempt", False) and not request.user.is_staff:
            return JsonResponse({"detail": "This address takes no upload of that size."}, status=413)
        return None
