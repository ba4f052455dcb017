from http import HTTPStatus

from django.db import Error
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from competitions.jobs.queueing import stalled_queues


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
