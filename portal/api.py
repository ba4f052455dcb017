"""The HTTP API, joined from each app's routes."""

from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, ValidationError

from competitions.accounts.tokens import BearerToken
from competitions.leaderboards.api import router as leaderboards
from competitions.leaderboards.divisions import UnknownFact
from competitions.leaderboards.overall_views import router as overall
from competitions.organizing.api import router as organizing
from competitions.organizing.trials import router as trials
from competitions.participants.api import router as participants
from competitions.submissions.api import router as submissions

api = NinjaAPI(title="Rubric", version="1", urls_namespace="api", auth=BearerToken(), docs_url=None)
for router in (participants, submissions, trials, leaderboards, overall, organizing):
    api.add_router("", router)


def refusal(request: HttpRequest, reason: str, status: int) -> HttpResponse:
    """Every error has this one shape."""
    return api.create_response(request, {"detail": reason}, status=status)


@api.exception_handler(AuthenticationError)
def unauthenticated(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    response = refusal(request, 'The token is missing or unknown. Send it as "Authorization: Bearer TOKEN".', 401)
    response["WWW-Authenticate"] = "Bearer"
    return response


@api.exception_handler(Http404)
def not_found(request: HttpRequest, error: Http404) -> HttpResponse:
    return refusal(request, "There is nothing at this address, or it is for another account.", 404)


@api.exception_handler(UnknownFact)
def unknown_fact(request: HttpRequest, error: UnknownFact) -> HttpResponse:
    return refusal(request, str(error), 404)


@api.exception_handler(ValidationError)
def invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    return refusal(request, " ".join(f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors), 422)


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    return not_found(request, Http404())
