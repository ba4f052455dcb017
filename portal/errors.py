from django.http import HttpRequest, HttpResponse, HttpResponseServerError
from django.template.loader import render_to_string

from portal.context import site


def server_error(request: HttpRequest) -> HttpResponse:
    """Rendered without the session or the user, since the database may be what failed."""
    return HttpResponseServerError(render_to_string("500.html", site(request)))
