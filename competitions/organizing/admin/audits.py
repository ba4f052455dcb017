"""The audit of a phase's truth: its suspects with the organizer's decisions, and the samples that no method solves."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from competitions.accounts.views import signed_in_user
from competitions.catalog.models import Phase, Subset, TruthAudit, lock_competition
from competitions.catalog.prepared import prepare
from competitions.catalog.versions import is_installed
from competitions.leaderboards.audits import MOST_SUSPECTS, StoredAudit, request_audit, scored_entries, stored_audit
from competitions.leaderboards.results.loading import report_on
from competitions.leaderboards.results.pictures import PhasePictures
from competitions.merging import MergingForm
from competitions.organizing.admin.base import admin_url, form_data, run_if_valid, show
from competitions.organizing.corrections import Decision, apply_decisions, decided_corrections, why_not_applicable
from competitions.participants.access import viewer_of
from competitions.submissions.models import Submission
from evaluation.audit.suspects import Suspect
from evaluation.corrections import can_set_aside
from evaluation.protocol import Metric, Protocol
from evaluation.reports.pictures import FULL_SIZE, Crop
from evaluation.reports.views import TextDifference

PAGE_SIZE = 25
PICTURE_SIZE = (900, 500)
# Texts this long are shown with their differences marked.
LEAST_MARKED = 25


class AuditPictures:
    """The pictures of a current audit. It shares the result pages' cache of the truth."""

    def __init__(self, request: HttpRequest, phase: Phase, audit: TruthAudit) -> None:
        self.phase, self.audit = phase, audit
        entry = scored_entries(audit.setup).order_by("pk").first()
        if not entry:
            raise Http404
        self.report = report_on(Subset.PUBLIC, entry)
        self.pictures = PhasePictures(viewer_of(request.user, phase.task.competition), phase, self.report.samples.truth)

    def url(self, sample: int, **query: object) -> str:
        return admin_url(self.phase, "picture", sample=sample, **query) if self.pictures.has(sample) else ""

    def jpeg(self, sample: int, box: list[float], *, whole: bool) -> bytes | None:
        if whole or not self.pictures.has(sample):
            return self.pictures.as_jpeg(sample, FULL_SIZE)
        size = self.pictures.size(sample) if box else None
        crop = Crop(*box, *size) if size else self.report.sides[0].crop(sample)  # type: ignore[call-arg]
        return self.pictures.as_jpeg(sample, PICTURE_SIZE, crop)


@dataclass
class SuspectRow:
    number: int
    name: str
    suspect: Suspect
    picture: str
    whole_picture: str
    entries: list[Submission]
    field: forms.BoundField

    @cached_property
    def stretches(self) -> list[tuple[str, str, bool]]:
        """Of the truth and of the answer, and whether they differ."""
        truth, agreed = self.suspect.truth or "", self.suspect.agreed
        return TextDifference(truth, agreed).stretches() if len(truth) >= LEAST_MARKED else [(truth, agreed, False)]


class DecisionsForm(MergingForm, forms.Form):
    """A field for each suspect on the page, named by its key."""

    def __init__(self, *, audit: TruthAudit, suspects: dict[str, Suspect], **options: Any) -> None:
        super().__init__(initial={key: audit.decisions.get(key, "") for key in suspects}, **options)
        self.audit = audit
        protocol = prepare(audit.setup).protocol
        takes_corrections = type(protocol).correct is not Protocol.correct
        for key, suspect in suspects.items():
            offered = {
                Decision.KEEP: True,
                Decision.ACCEPT: bool(suspect.field) or (takes_corrections and suspect.truth is not None),
                Decision.SET_ASIDE: can_set_aside(protocol),
            }
            choices = [("", "Undecided"), *((each.value, each.label) for each in offered if offered[each])]
            self.fields[key] = forms.ChoiceField(choices=choices, widget=forms.RadioSelect, required=False)

    def commit(self) -> None:
        decisions = self.audit.decisions | self.cleaned_data
        self.audit.decisions = {key: decision for key, decision in decisions.items() if decision}
        self.audit.save(update_fields=["decisions"])


def audit_page(request: HttpRequest, phase: Phase) -> HttpResponse:
    if not phase.setup:
        return redirect(admin_url(phase, "truth"))
    if "run" in request.POST:
        request_audit(phase)
        return redirect(request.path)
    audit = TruthAudit.objects.filter(phase=phase).first()
    context: dict[str, Any] = {"title": f"Audit of {phase}", "phase": phase, "audit": audit}
    is_current = audit and audit.setup_id == phase.setup_id and is_installed(phase.setup)
    has_entries = scored_entries(phase.setup).exists()
    if not (audit and is_current and has_entries and (stored := stored_audit(audit))):
        if request.method == "POST":
            messages.error(request, "Your decisions were not saved: that audit was replaced after you opened the page.")
            return redirect(request.path)
        context["is_running"] = is_current and audit and not (audit.fault or audit.result)
        context |= {"is_outdated": audit and not is_current, "has_entries": has_entries}
        return show(request, "audit_start", phase, **context)

    page = Paginator(range(len(stored.result.suspects)), PAGE_SIZE).get_page(request.GET.get("page"))
    suspects = {stored.key(number): stored.result.suspects[number] for number in page}
    form = DecisionsForm(audit=audit, suspects=suspects)
    if request.method == "POST":
        with lock_competition(phase.competition_id):
            audit.refresh_from_db(fields=["decisions"])
            form = DecisionsForm(**form_data(request), audit=audit, suspects=suspects)
            is_saved = run_if_valid(form, form.commit)
        if is_saved and "apply" not in request.POST:
            messages.success(request, "Your decisions are saved. The truth stays as it is until you apply them.")
            return redirect(admin_url(phase, "audit", page=page.number + ("next" in request.POST)))
        if is_saved and run_if_valid(form, lambda: apply_decisions(phase, actor=signed_in_user(request))):
            messages.success(request, "Entries are being rescored. The leaderboard stays as it is until you switch.")
            return redirect(admin_url(phase, "rescoring"))

    pictures = AuditPictures(request, phase, audit) if stored.names else None
    context |= {"form": form, "page": page, "result": stored.result, "obstacle": why_not_applicable(phase, audit)}
    context |= {"is_cut": len(stored.result.suspects) == MOST_SUSPECTS, "rooms": _headrooms(phase, stored, pictures)}
    context["rows"] = _rows(stored, list(page), form, pictures) if pictures else []
    return show(request, "audit", phase, decided=decided_corrections(stored, audit.decisions), **context)


def _rows(stored: StoredAudit, numbers: list[int], form: DecisionsForm, pictures: AuditPictures) -> list[SuspectRow]:
    suspects = {number: stored.result.suspects[number] for number in numbers}
    ids = {int(method) for suspect in suspects.values() for method in suspect.methods}
    entries = Submission.objects.select_related("team", "method").in_bulk(ids)
    return [
        SuspectRow(
            number=number + 1,
            name=stored.names[suspect.sample],
            suspect=suspect,
            picture=pictures.url(suspect.sample, suspect=number),
            whole_picture=pictures.url(suspect.sample, whole=1),
            entries=[entries[key] for key in map(int, suspect.methods) if key in entries],
            field=form[stored.key(number)],
        )
        for number, suspect in suspects.items()
    ]


def _headrooms(phase: Phase, stored: StoredAudit, pictures: AuditPictures | None) -> list[dict[str, Any]]:
    assert phase.setup
    columns = {column.key: column for column in phase.setup.columns}

    def shown(column: Metric, value: float | None) -> str:
        return "no value" if value is None else column.formatted(value)

    return [
        {
            "label": f"{Subset(subset).label} samples" if phase.has_split else "",
            "main": (main := columns[room.main]).full_label,
            "scores": [
                (column.full_label, shown(column, room.best_entry.get(key)), shown(column, room.best_answers[key]))
                for key, column in columns.items()
                if key in room.best_answers and column.on_leaderboard
            ],
            "unsolved": stored.unsolved.get(subset),
            "hardest": [
                (stored.names[sample], shown(main, score), pictures.url(sample) if pictures else "")
                for sample, score in room.hardest
            ],
        }
        for subset, room in stored.result.headroom.items()
    ]


def picture(request: HttpRequest, phase: Phase) -> HttpResponse:
    """Of a sample that the audit lists, cut to a suspect's box if it has one."""
    audit = get_object_or_404(TruthAudit, phase=phase, setup=phase.setup_id)
    stored = stored_audit(audit)
    sample = next((each for each in stored.names if str(each) == request.GET.get("sample")), None) if stored else None
    if not stored or sample is None or not is_installed(audit.setup):
        raise Http404
    boxes = {str(number): suspect.box for number, suspect in enumerate(stored.result.suspects)}
    box = boxes.get(request.GET.get("suspect", ""), [])
    if not (content := AuditPictures(request, phase, audit).jpeg(sample, box, whole="whole" in request.GET)):
        raise Http404
    return HttpResponse(content, content_type="image/jpeg")
