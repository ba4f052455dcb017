"""Teams, their members and their quotas, and disqualifying a team or one of its submissions."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db.models import Count, OuterRef, Prefetch, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from competitions.accounts.views import refusal_as_message, signed_in_user
from competitions.catalog.models import Phase
from competitions.merging import MergingForm
from competitions.organizing import moderation
from competitions.organizing.admin.base import (
    ScopedAdmin,
    admin_url,
    chosen_competition,
    confirm_action,
    form_data,
    get_row_or_404,
    show,
)
from competitions.participants.models import Membership, Team, TeamStatus
from competitions.participants.teams import why_team_must_wait
from competitions.submissions.models import Submission
from evaluation.findings import counted

BADGES: dict[str, str] = {TeamStatus.APPROVED: "success", TeamStatus.PENDING: "warning", TeamStatus.DECLINED: "error"}


class ReasonForm(MergingForm, forms.Form):
    reason = forms.CharField(max_length=300, help_text="The team sees it, and the audit log keeps it.")


def disqualify(request: HttpRequest, row: Team | Submission) -> HttpResponse:
    form = ReasonForm(**form_data(request), initial={"reason": row.disqualification})
    effect = "Its entries lose their ranks, and it can submit no more" if isinstance(row, Team) else "It loses its rank"
    return confirm_action(
        request,
        row,
        lambda: moderation.disqualify(row, reason=form.cleaned_data["reason"], actor=signed_in_user(request)),
        form=form,
        title=f"Disqualify {row}?",
        explanation=f"{effect}. Nothing is deleted, and you can reinstate it.",
        button="Disqualify",
        done=f"{row} is disqualified.",
    )


@require_POST
def reinstate(request: HttpRequest, row: Team | Submission) -> HttpResponse:
    with refusal_as_message(request):
        moderation.reinstate(row, actor=signed_in_user(request))
        messages.success(request, f"{row} is reinstated.")
    return redirect(admin_url(row, "change"))


class GrantForm(forms.Form):
    extra = forms.IntegerField(label="Extra submissions", min_value=1, max_value=1000, initial=1)
    reason = forms.CharField(max_length=300)

    def __init__(self, *, team: Team, **options: Any) -> None:
        super().__init__(**options)
        phases = Phase.objects.filter(task__competition=team.competition, is_trial=False).select_related("task")
        in_order = phases.order_by("task__position", "task", "position")
        self.fields = {"phase": forms.ModelChoiceField(in_order, empty_label=None), **self.fields}


@require_POST
def decide(request: HttpRequest, team: Team) -> HttpResponse:
    status = TeamStatus.APPROVED if "approve" in request.POST else TeamStatus.DECLINED
    if _decided(request, team, status):
        messages.success(request, f"{team} is {status}.")
    return redirect(admin_url(team.competition, "control") if "overview" in request.POST else admin_url(team, "change"))


def _decided(request: HttpRequest, team: Team, status: TeamStatus) -> bool:
    """Approve or decline. False, with a message, if another organizer decided after this page was opened."""
    try:
        moderation.decide(team, status, seen=request.POST.get(f"status_shown-{team.pk}"), actor=signed_in_user(request))
    except ValidationError:
        messages.warning(request, f"{team} was {team.status} after you opened the page, and stays so.")
        return False
    return True


def grant(request: HttpRequest, team: Team) -> HttpResponse:
    form = GrantForm(**form_data(request), team=team)
    return confirm_action(
        request,
        team,
        lambda: moderation.grant(team, **form.cleaned_data, actor=signed_in_user(request)),
        form=form,
        title=f"Grant {team} extra submissions",
        explanation="The team can use them once its daily or total quota is spent.",
        button="Grant",
        done="The extra submissions are granted.",
    )


def revoke(request: HttpRequest, team: Team) -> HttpResponse:
    granted = get_row_or_404(team.grants.all(), request.GET.get("grant"))
    return confirm_action(
        request,
        team,
        lambda: moderation.revoke_grant(granted, actor=signed_in_user(request)),
        title=f"Revoke the extra submissions of {team}?",
        explanation=f"You granted {granted.extra} in {granted.phase}. Any that the team has used stay.",
        button="Revoke",
        done="The unused extra submissions are revoked.",
    )


def move(request: HttpRequest, team: Team) -> HttpResponse:
    membership = get_row_or_404(team.memberships.filter(left_at=None), request.GET.get("member"))
    others = team.competition.teams.filter(is_baseline=False, is_imported=False).exclude(pk=team.pk).order_by("name")
    form = forms.Form(**form_data(request))
    form.fields["to"] = forms.ModelChoiceField(others, label="Move to", required=False, empty_label="No team: remove")
    return confirm_action(
        request,
        team,
        lambda: moderation.move_member(membership, to=form.cleaned_data["to"], actor=signed_in_user(request)),
        form=form,
        title=f"Move or remove {membership.user}",
        explanation=f"Entries and spent quota stay with {team}, which gets a new invitation link.",
        button="Confirm",
        done=f"{membership.user} has left {team}.",
    )


@admin.register(Team)
class TeamAdmin(ScopedAdmin[Team]):
    empty_text = "Teams appear here as they join."
    list_display = ["name", "affiliation", "members", "state", "entries"]
    list_filter = ["status"]
    search_fields = ["name", "affiliation", "memberships__user__username", "memberships__user__email"]
    ordering = ["-pk"]
    actions = ["approve", "decline", "allow_ranking"]
    row_views = {
        "decide": decide,
        "grant": grant,
        "revoke": revoke,
        "move": move,
        "disqualify": disqualify,
        "reinstate": reinstate,
    }

    def get_queryset(self, request: HttpRequest) -> QuerySet[Team]:
        members = Membership.objects.filter(left_at=None).select_related("user").order_by("pk")
        entries = Submission.objects.filter(team=OuterRef("pk")).values("team").annotate(count=Count("pk"))
        teams = (
            super()
            .get_queryset(request)
            .filter(is_imported=False)
            .annotate(entry_count=Subquery(entries.values("count")))
        )
        return teams.prefetch_related(Prefetch("memberships", members))

    def edit(self, request: HttpRequest, row: Team, **context: Any) -> HttpResponse:
        grants = row.grants.select_related("phase__task")
        is_kept_out = row.has_organizer or why_team_must_wait(row)
        return show(
            request,
            "team",
            row,
            title=row.name,
            team=row,
            state=self.state(row),
            is_kept_out=is_kept_out,
            grants=grants,
        )

    def members(self, team: Team) -> str:
        return ", ".join(membership.user.username for membership in team.memberships.all())

    @admin.display(description="status", ordering="status")
    def state(self, team: Team) -> str:
        if team.disqualification:
            style, label = "error", "Disqualified"
        elif team.has_organizer and team.status == TeamStatus.APPROVED:
            style, label = "", "Organizers' team: not ranked"
        else:
            style, label = BADGES[team.status], team.get_status_display()
        html = '<span class="badge {}">{}</span><input type="hidden" name="status_shown-{}" value="{}">'
        return format_html(html, style, label, team.pk, team.status)

    @admin.display(description="submissions")
    def entries(self, team: Any) -> int:
        return team.entry_count or 0

    @admin.action(description="Approve")
    def approve(self, request: HttpRequest, teams: QuerySet[Team]) -> None:
        count = sum(_decided(request, team, TeamStatus.APPROVED) for team in teams)
        messages.success(request, f"Approved: {counted(count, 'team')}.")

    @admin.action(description="Decline")
    def decline(self, request: HttpRequest, teams: QuerySet[Team]) -> HttpResponse | None:
        entrants = list(teams.filter(is_baseline=False))
        if len(entrants) < len(teams):
            messages.warning(request, "Your own baselines are left out: they cannot be declined.")
        shown = [request.POST.get(f"status_shown-{team.pk}", team.status) for team in entrants]
        if TeamStatus.APPROVED in shown and "confirmed" not in request.POST:
            listed = [(team, self.state(team)) for team in entrants]
            row = entrants[0] if chosen_competition(request) else None
            return show(request, "decline", row, title=f"Decline {counted(len(entrants), 'team')}?", teams=listed)
        count = sum(_decided(request, team, TeamStatus.DECLINED) for team in entrants)
        messages.success(request, f"Declined: {counted(count, 'team')}.")
        return None

    @admin.action(description="Allow ranking despite access to the truth")
    def allow_ranking(self, request: HttpRequest, teams: QuerySet[Team]) -> None:
        for team in teams:
            with refusal_as_message(request):
                moderation.allow_ranking(team, actor=signed_in_user(request))
                messages.success(request, f"Access to the truth no longer keeps {team} from being ranked.")
