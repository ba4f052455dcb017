"""The pages that present a competition, and those on which people register for it."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from competitions.accounts.models import User
from competitions.accounts.views import refusal_as_message, signed_in_user
from competitions.merging import retrying
from competitions.participants import teams
from competitions.participants.access import may_read, readable, viewer_or_404, visible_competitions
from competitions.participants.downloads import listed_downloads, send_download
from competitions.participants.forms import JoinForm, TeamChangeForm, TermsForm
from competitions.participants.models import Team
from competitions.participants.schedule import schedule_of, schedules_of
from competitions.participants.teams import has_organized


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    schedules = schedules_of(visible_competitions(request.user))
    needs_operator = not schedules and not User.objects.filter(is_superuser=True, is_active=True).exists()
    return render(request, "participants/home.html", {"schedules": schedules, "needs_operator": needs_operator})


@require_safe
def overview(request: HttpRequest, competition: str) -> HttpResponse:
    viewer = viewer_or_404(request.user, competition=competition)
    announcements = readable(viewer, viewer.competition.announcements.all())
    context = {"viewer": viewer, "schedule": schedule_of(viewer.competition), "announcements": announcements}
    return render(request, "participants/overview.html", context)


@require_safe
def page(request: HttpRequest, competition: str, slug: str) -> HttpResponse:
    viewer = viewer_or_404(request.user, competition=competition)
    found = get_object_or_404(viewer.competition.pages, slug=slug)
    if not may_read(viewer, found):
        raise Http404
    return render(request, "participants/page.html", {"viewer": viewer, "title": found.title, "body": found.body})


@require_safe
def terms(request: HttpRequest, competition: str) -> HttpResponse:
    viewer = viewer_or_404(request.user, competition=competition)
    body = viewer.competition.terms or "This competition sets no terms."
    return render(request, "participants/page.html", {"viewer": viewer, "title": "Terms", "body": body})


@require_safe
def downloads(request: HttpRequest, competition: str) -> HttpResponse:
    viewer = viewer_or_404(request.user, competition=competition)
    return render(request, "participants/downloads.html", {"viewer": viewer, "offers": listed_downloads(viewer)})


@require_safe
def download(request: HttpRequest, competition: str, download: int) -> HttpResponseBase:
    return send_download(request, viewer_or_404(request.user, competition=competition), download)


@login_required
def join(request: HttpRequest, competition: str, code: str = "") -> HttpResponse:
    viewer, user = viewer_or_404(request.user, competition=competition), signed_in_user(request)
    if viewer.team:
        return redirect("team", competition)
    if teams.binding_team(user, viewer.competition):
        return redirect("rejoin", competition)
    initial = {"name": teams.suggested_name(user, viewer.competition)}
    form = JoinForm(request.POST or None, initial=initial, competition=viewer.competition)
    if form.is_valid():
        name, affiliation = form.cleaned_data["name"], form.cleaned_data["affiliation"]
        try:
            team = teams.create_team(user, viewer.competition, name=name, affiliation=affiliation, code=code)
            return _welcome(request, team)
        except teams.Refused as refusal:
            form.add_error(None, str(refusal))
    context = {
        "viewer": viewer,
        "form": form,
        "is_admitted": teams.is_admitted(viewer.competition, code),
        "has_organized": has_organized(user, viewer.competition),
    }
    return render(request, "participants/join.html", context)


@login_required
def rejoin(request: HttpRequest, competition: str) -> HttpResponse:
    viewer, user = viewer_or_404(request.user, competition=competition), signed_in_user(request)
    former = teams.binding_team(user, viewer.competition)
    if viewer.team or not former:
        return redirect("join", competition)
    if request.method == "POST":
        with refusal_as_message(request):
            return _welcome(request, teams.rejoin(user, viewer.competition))
    return render(request, "participants/rejoin.html", {"viewer": viewer, "former": former})


@login_required
def invitation(request: HttpRequest, competition: str, code: str) -> HttpResponse:
    viewer, user = viewer_or_404(request.user, competition=competition), signed_in_user(request)
    invited = teams.invited_team(viewer.competition, code)
    if invited and viewer.owns(invited.pk):
        return redirect("team", competition)
    form = TermsForm(request.POST or None, competition=viewer.competition)
    if form.is_valid():
        try:
            leaving = bool(viewer.team) and "leaving" in request.POST
            return _welcome(request, teams.accept_invitation(user, viewer.competition, code=code, leaving=leaving))
        except teams.Refused as refusal:
            form.add_error(None, str(refusal))
    misfit = teams.why_cannot_move(user, invited) if invited else ""
    context = {"viewer": viewer, "invited": invited, "form": form, "misfit": misfit}
    return render(request, "participants/invitation.html", context, status=200 if invited else 404)


@login_required
@never_cache
@retrying
def team(request: HttpRequest, competition: str) -> HttpResponse:
    viewer = viewer_or_404(request.user, competition=competition)
    if not viewer.team:
        return redirect("join", competition)
    form = TeamChangeForm(request.POST or None, team=viewer.team)
    if form.is_valid():
        try:
            teams.change_details(viewer.team, **form.cleaned_data)
            messages.success(request, "Saved.")
            return redirect("team", competition)
        except teams.Refused as refusal:
            form.add_error("name", str(refusal))
    removable = teams.removable_members(signed_in_user(request), viewer.team)
    context = {"viewer": viewer, "team": viewer.team, "form": form, "removable": removable}
    return render(request, "participants/team.html", context)


@login_required
def remove_member(request: HttpRequest, competition: str, username: str) -> HttpResponse:
    viewer, user = viewer_or_404(request.user, competition=competition), signed_in_user(request)
    if not viewer.team:
        raise Http404
    member = get_object_or_404(teams.removable_members(user, viewer.team), user__username=username)
    if request.method != "POST":
        return render(request, "participants/remove_member.html", {"viewer": viewer, "member": member})
    with refusal_as_message(request):
        teams.remove_member(user, viewer.team, username=username)
        messages.success(request, f"{username} is no longer in the team, which has a new invitation link.")
    return redirect("team", competition)


@login_required
@require_POST
def renew_invitation(request: HttpRequest, competition: str) -> HttpResponse:
    viewer = viewer_or_404(request.user, competition=competition)
    if not viewer.team:
        raise Http404
    teams.renew_invitation(viewer.team)
    messages.success(request, "The team has a new invitation link. The old one no longer works.")
    return redirect("team", competition)


@login_required
def leave(request: HttpRequest, competition: str) -> HttpResponse:
    viewer = viewer_or_404(request.user, competition=competition)
    if not viewer.team:
        return redirect(viewer.competition)
    if request.method == "POST":
        with refusal_as_message(request):
            teams.leave(signed_in_user(request), viewer.competition)
            messages.success(request, f'You have left the team "{viewer.team}".')
            return redirect(viewer.competition)
    return render(request, "participants/leave.html", {"viewer": viewer, "team": viewer.team})


def _welcome(request: HttpRequest, team: Team) -> HttpResponse:
    messages.success(request, f'You are in the team "{team}".')
    return redirect(team.competition)
