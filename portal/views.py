"""Replies that belong to no app: the health check and error pages."""

import logging
from http import HTTPStatus

from django.conf import settings
from django.db import Error
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, HttpResponse, HttpResponseServerError, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.cache import add_never_cache_headers
from django.utils.deprecation import MiddlewareMixin
from django.views.decorators.cache import never_cache

from competitions.catalog.storage import FileRemoved
from competitions.catalog.versions import Upgrading
from competitions.jobs.isolation import Outage
from competitions.jobs.queueing import stalled_queues
from competitions.submissions.retention import REMOVED

logger = logging.getLogger(__name__)

UNREACHABLE = "The server cannot reach its file storage. Try again in a few minutes."
RETRY_SECONDS = 60


@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """A site whose queue has stalled still serves pages and takes uploads, so that is an error only with ?strict."""
    try:
        stalled = stalled_queues()
    except Error:
        return JsonResponse({"status": "the database does not answer"}, status=HTTPStatus.SERVICE_UNAVAILABLE)
    if not stalled:
        return JsonResponse({"status": "ok"})
    status = HTTPStatus.SERVICE_UNAVAILABLE if "strict" in request.GET else HTTPStatus.OK
    return JsonResponse({"status": "stalled", "queues": stalled}, status=status)


def server_error(request: HttpRequest) -> HttpResponse:
    """Rendered without the session or the user, since the database may be what failed."""
    return HttpResponseServerError(render_to_string("500.html", site(request)))


class StorageErrors(MiddlewareMixin):
    """Any page or API route may read a stored file or result, so errors of that are answered in one place."""

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, FileRemoved):
            return _refusal(request, "No longer stored", REMOVED, HTTPStatus.GONE)
        if isinstance(error, Upgrading):
            return _refusal(request, "Not available just now", str(error), HTTPStatus.SERVICE_UNAVAILABLE)
        if not isinstance(error, Outage):
            return None
        logger.error("A request was refused: %s", error)
        response = _refusal(request, "Not available just now", UNREACHABLE, HTTPStatus.SERVICE_UNAVAILABLE)
        response["Retry-After"] = RETRY_SECONDS
        return response


def _refusal(request: HttpRequest, title: str, reason: str, status: int) -> HttpResponse:
    response: HttpResponse
    if request.path.startswith("/api/"):
        response = JsonResponse({"detail": reason}, status=status)
    else:
        response = render(request, "error.html", {"title": title, "reason": reason}, status=status)
    add_never_cache_headers(response)
    return response


class FormRenderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


def site(request: HttpRequest) -> dict[str, object]:
    return {"site_name": settings.SITE_NAME, "site_address": settings.SITE_URL, "is_demo": settings.IS_DEMO}
