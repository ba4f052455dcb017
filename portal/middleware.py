from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse

Handler = Callable[[HttpRequest], HttpResponse]


def assume_site_scheme(get_response: Handler) -> Handler:
    """Rubric speaks plain HTTP, so an https site has a proxy, whether or not that says how a request came.

    Unless a trusted X-Forwarded-Proto says otherwise, the request came by https: redirecting it there would never end.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        request.META["wsgi.url_scheme"] = settings.SITE_ADDRESS.scheme
        return get_response(request)

    return middleware
