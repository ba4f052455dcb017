from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from competitions.leaderboards.certificates import awards_of, key_of
from competitions.leaderboards.models import Certificate
from competitions.participants.access import viewer_of


@require_safe
@never_cache
def certificate(request: HttpRequest, certificate: str) -> HttpResponse:
    """The page to print is also the one that verifies it. It is the same for every reader."""
    found = get_object_or_404(Certificate.objects.select_related("submission__team__competition"), code=certificate)
    competition = viewer_of(request.user, found.submission.team.competition).competition
    context = {"competition": competition, "certificate": found, "award": awards_of(competition).get(key_of(found))}
    return render(request, "certificates/certificate.html", context)
