"""A competition's overview in the admin, and its buttons."""

from django.conf import settings
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db.models import Count, Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.http import require_POST

from competitions.accounts.views import signed_in_user
from competitions.catalog.models import Competition, Phase, Registration, audit, new_secret
from competitions.organizing import rescoring
from competitions.organizing.admin.checklist import checklist
from competitions.organizing.admin.pages import admin_url, confirm_action, get_row_or_404, show
from competitions.organizing.dashboard import MOST_LISTED, Dashboard
from competitions.organizing.schedule import publish
from competitions.participants.models import TeamStatus
from evaluation.findings import counted


def control_page(request: HttpRequest, competition: Competition) -> HttpResponse:
    related = ["setup", "continues__setup", "images__archive", "image_report"]
    phases = Phase.objects.prefetch_related(*related).annotate(entry_count=Count("submissions"))
    tasks = list(competition.tasks.prefetch_related(Prefetch("phases", phases.order_by("position", "pk"))))
    found = checklist(competition, tasks)
    waiting = competition.teams.filter(status=TeamStatus.PENDING).order_by("pk")
    return show(
        request,
        "control",
        competition,
        title="Overview",
        tasks=tasks,
        missing=[item for item in found if not item.is_advice],
        advice=[item for item in found if item.is_advice],
        waiting=waiting[:MOST_LISTED],
        waiting_count=waiting.count(),
        invitation_url=_invitation_url(competition) if competition.registration == Registration.INVITATION else "",
        dashboard=Dashboard(competition),
    )


@require_POST
def set_published(request: HttpRequest, competition: Competition) -> HttpResponse:
    published = "publish" in request.POST
    try:
        publish(competition, published=published, actor=signed_in_user(request))
    except ValidationError as error:
        messages.error(request, " ".join(error.messages))
    else:
        messages.success(request, "Everyone can now see the competition." if published else "Only organizers see it.")
    return redirect(admin_url(competition, "control"))


def renew_invitation(request: HttpRequest, competition: Competition) -> HttpResponse:
    def renew() -> None:
        competition.invitation_code = new_secret()
        competition.save(update_fields=["invitation_code"])
        audit(competition.pk, signed_in_user(request), "Replaced the invitation link")

    return confirm_action(
        request,
        competition,
        renew,
        title="Replace the invitation link?",
        explanation="The present link stops working. Teams that have joined stay.",
        button="Replace",
        done="There is a new invitation link.",
    )


@require_POST
def retry_failures(request: HttpRequest, competition: Competition) -> HttpResponse:
    """Queue failed evaluations again: the whole competition's, or those of one phase's rescoring."""
    failed, back = rescoring.failures(competition.pk), admin_url(competition, "control")
    if "phase" in request.POST:
        phase = get_row_or_404(Phase.objects.filter(task__competition=competition), request.POST["phase"])
        failed, back = failed.filter(setup=phase.next_setup_id), admin_url(phase, "rescoring")
    evaluations = counted(rescoring.try_again(competition.pk, failed), "evaluation")
    audit(competition.pk, signed_in_user(request), "Tried failures again", evaluations)
    messages.success(request, f"Queued again: {evaluations}.")
    return redirect(back)


def _invitation_url(competition: Competition) -> str:
    return settings.SITE_URL + reverse("join", args=[competition.slug, competition.invitation_code])
