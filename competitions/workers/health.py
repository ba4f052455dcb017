from django.db import Error
from django.http import HttpRequest, JsonResponse

from competitions.jobs.models import Job


def healthz(request: HttpRequest) -> JsonResponse:
    try:
        Job.objects.exists()
    except Error:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    return JsonResponse({"status": "ok"})
