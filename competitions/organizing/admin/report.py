"""What an organizer needs once a competition is over: its report, its teams as CSV, and certificates."""

import io

from django.contrib import messages
from django.db.models import Count, Prefetch, Q
from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from competitions.accounts.views import signed_in_user
from competitions.catalog.models import Competition, audit
from competitions.leaderboards import certificates
from competitions.leaderboards.exports import csv_file
from competitions.organizing.admin.base import admin_url, show
from competitions.organizing.report.writing import write_report
from competitions.participants.models import Membership, Team
from competitions.submissions.models import Status
from evaluation.findings import counted

TEAM_COLUMNS = ["id", "name", "affiliation", "status", "disqualification", "has_organizer"]


def download_report(request: HttpRequest, competition: Competition) -> FileResponse:
    file = io.BytesIO()
    write_report(competition, file)
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=f"{competition.slug}-report.zip")


@require_POST
def export_teams(request: HttpRequest, competition: Competition) -> FileResponse:
    members = Membership.objects.filter(left_at=None).select_related("user").order_by("pk")
    scored = Q(submissions__status=Status.SCORED, submissions__phase__is_trial=False)
    teams = competition.teams.filter(is_baseline=False, is_imported=False).order_by("pk")
    rows = [
        [*_team_cells(team), team.scored_entries]
        for team in teams.annotate(scored_entries=Count("submissions", scored)).prefetch_related(
            Prefetch("memberships", members)
        )
    ]
    audit(competition.pk, signed_in_user(request), "Exported the teams")
    file = csv_file([*TEAM_COLUMNS, "created_at", "members", "emails", "scored_entries"], rows)
    return FileResponse(io.BytesIO(file), as_attachment=True, filename=f"{competition.slug}-teams.csv")


def _team_cells(team: Team) -> list[object]:
    users = [membership.user for membership in team.memberships.all()]
    people = "; ".join(user.username for user in users), "; ".join(user.email for user in users)
    return [*(getattr(team, name) for name in TEAM_COLUMNS), team.created_at.isoformat(timespec="seconds"), *people]


def certificates_page(request: HttpRequest, competition: Competition) -> HttpResponse:
    if request.method == "POST":
        if key := request.POST.get("withdraw"):
            certificates.withdraw(competition, key, actor=signed_in_user(request))
            messages.success(request, "The certificate is withdrawn, and its link no longer works.")
        else:
            count = certificates.issue(competition, request.POST.getlist("issue"), actor=signed_in_user(request))
            messages.success(request, f"Issued {counted(count, 'certificate')}.")
        return redirect(admin_url(competition, "certificates"))
    awards, issued = certificates.awards_of(competition), certificates.certificates_of(competition)
    return show(
        request,
        "certificates",
        competition,
        title="Certificates",
        rows=[(award, issued.get(key)) for key, award in awards.items()],
        unissued=[key for key in awards if key not in issued],
        lapsed={key: certificate for key, certificate in issued.items() if key not in awards},
    )
