"""The admin's pages for the organizers' own entries: baselines, and those imported from an old leaderboard."""

from contextlib import nullcontext
from functools import partial

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from competitions.accounts.views import signed_in_user
from competitions.catalog.models import Phase, lock_competition
from competitions.organizing.admin.base import chosen_competition, confirm_action, form_data, list_url
from competitions.organizing.admin.forms import FilesField
from competitions.organizing.history import editing
from competitions.organizing.history.forms import EntryForm, ImportForm
from competitions.organizing.history.importing import import_entries
from competitions.organizing.moderation import enter_baseline
from competitions.submissions.answers import AnswersForm
from competitions.submissions.facts import answers_in
from competitions.submissions.forms import PROGRAM, RESULTS, RUN_FIELDS, UploadForm, described_program
from competitions.submissions.models import Origin, Submission


class BaselineForm(UploadForm):
    results = FilesField(label="Files", help_text="As a participant would upload them.")

    def __init__(self, request: HttpRequest, phase: Phase) -> None:
        sent = form_data(request)
        super().__init__(sent.get("data"), files=sent.get("files"), task=phase.task)
        self.order_fields(["method", "kind", "results", "encoding"])
        self.fields["visibility"].help_text = "For a new method."
        self.fields["kind"].initial = RESULTS if phase.task.takes_files else PROGRAM
        for name in [] if phase.task.takes_programs else ["kind", *RUN_FIELDS]:
            del self.fields[name]


def baseline(request: HttpRequest, phase: Phase) -> HttpResponse:
    form = BaselineForm(request, phase)

    def act() -> None:
        cleaned = form.cleaned_data
        enter_baseline(
            phase,
            method=cleaned["method"],
            files=cleaned["results"],
            encoding=cleaned["encoding"],
            details=form.method_details,
            facts=answers_in(cleaned),
            program=described_program(phase.task, cleaned) if cleaned.get("kind") else None,
            actor=signed_in_user(request),
        )

    return confirm_action(
        request,
        phase,
        act,
        form=form,
        title=f"Enter a baseline for {phase}",
        explanation="It is scored like any entry and marked as a baseline. Dates and quotas do not apply.",
        button="Enter baseline",
        done="The baseline is queued for scoring.",
        onward=list_url(Submission, phase.task.competition),
    )


def import_page(request: HttpRequest) -> HttpResponse:
    if not (competition := chosen_competition(request)):
        raise Http404
    form = ImportForm(**form_data(request), competition=competition)

    def act() -> None:
        imported = import_entries(competition, **form.cleaned_data, actor=signed_in_user(request))
        messages.info(request, str(imported))
        for warning in imported.warnings:
            messages.warning(request, warning)

    return confirm_action(
        request,
        competition,
        act,
        form=form,
        title="Import an old leaderboard",
        explanation="Each row needs a team, a method and a date. Published scores, headed as on the leaderboard, are "
        "shown as reported. In a zip, a row may name its result file in a column “file”, and is then scored. "
        "If any row has a problem, nothing is imported.",
        button="Import",
        done="The file was imported.",
        tab="Submissions",
        onward=list_url(Submission, competition),
    )


def edit(request: HttpRequest, entry: Submission) -> HttpResponse:
    """Of a participant's upload, only the answers to the fact sheet can be corrected."""
    if not (entry.is_organizers or entry.team.competition.fact_fields.exists()):
        raise Http404
    form_class = EntryForm if entry.is_organizers else AnswersForm
    with lock_competition(entry.competition_id) if request.method == "POST" else nullcontext():
        form = form_class(
            request.POST or None, files=request.FILES or None, entry=get_object_or_404(Submission, pk=entry.pk)
        )
        return confirm_action(
            request,
            entry,
            transaction.atomic(partial(form.commit, signed_in_user(request))),
            form=form,
            title=f"Edit {entry.method}",
            explanation=form.explanation,
            button="Save",
            done=f"{entry} was saved.",
        )


def remove(request: HttpRequest, entry: Submission) -> HttpResponse:
    form = forms.Form(**form_data(request))
    if others := editing.same_import(entry).exclude(pk=entry.pk).count():
        label = f"Remove all that came in the same file too: {others:,} more"
        form.fields["with_import"] = forms.BooleanField(label=label, required=False)
    return confirm_action(
        request,
        entry,
        lambda: editing.remove(entry, **form.cleaned_data, actor=signed_in_user(request)),
        form=form,
        title=f"Remove {entry}, of {entry.method}?",
        explanation="Its scores and files are deleted. This cannot be undone.",
        button="Remove",
        done="Removed.",
        onward=list_url(Submission, entry.team.competition),
    )


def hand_over(request: HttpRequest, entry: Submission) -> HttpResponse:
    if entry.origin == Origin.UPLOADED:
        raise Http404
    form = forms.Form(**form_data(request))
    form.fields["to"] = forms.ModelChoiceField(editing.possible_authors(entry.team.competition), label="Their team")
    return confirm_action(
        request,
        entry,
        lambda: editing.hand_over(entry.method, to=form.cleaned_data["to"], actor=signed_in_user(request)),
        form=form,
        title=f"Hand {entry.method} to its authors",
        explanation="Its entries move to their team, which can then edit the method and download its files. "
        "They keep their dates and marks, use no quota, and never replace the team's finals.",
        button="Hand over",
        done=f"{entry.method} was handed over.",
    )
