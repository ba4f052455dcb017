"""Uploading, splitting and downloading a phase's truth, and deciding on the rescoring that follows."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from competitions.accounts.models import User
from competitions.accounts.views import signed_in_user
from competitions.catalog.models import Phase, StoredFile, Task, audit
from competitions.catalog.serving import attachment
from competitions.catalog.setups import Split, rules_of
from competitions.catalog.storage import store
from competitions.merging import MergingForm
from competitions.organizing import rescoring
from competitions.organizing.admin.base import admin_url, form_data, get_row_or_404, run_if_valid, show
from competitions.organizing.admin.forms import FilesField, file_in_words
from competitions.organizing.admin.overview import why_outdated
from competitions.organizing.deleting import deleting_on_error
from competitions.organizing.rescoring_preview import losses, preview, progress
from competitions.organizing.truth import change_truth, rules_source
from competitions.submissions.downloads import zip_attachment
from competitions.submissions.forms import EncodingField
from evaluation.formats.files import CORRECTIONS_NAME
from evaluation.registry import protocol_class, protocol_names

SPLITS = {
    "none": "No split: every sample counts on the one leaderboard",
    "share": "A random share of the samples is private until the reveal",
    "list": "The samples in a list are private until the reveal",
}

OUTCOMES = {
    "start": "The phase is being scored under its task's present options.",
    "switch": "The leaderboard now shows the new scores. The old ones stay on record.",
    "discard": "The rescoring was discarded. The leaderboard is as it was.",
}
OPTIONS_KEPT = "The task keeps its changed options while another phase uses or tries them. This phase keeps its own."


class TruthForm(MergingForm, forms.Form):
    truth = FilesField(label="Truth files", help_text="One file, a few, or a zip of many.")
    example = forms.FileField(
        label="Example submission",
        required=False,
        help_text="One file or a zip, as a participant would send it, with an answer for every sample. "
        "It proves that the scorer works, and names the samples. It stays as secret as the truth.",
    )
    encoding = EncodingField()
    dropped_samples = forms.CharField(
        widget=forms.Textarea({"rows": 3}),
        required=False,
        help_text="The truth in use cannot be read, so name any samples that the new truth leaves out, one a line.",
    )
    note = forms.CharField(max_length=300, required=False, help_text="What was corrected. For organizers.")
    split = forms.ChoiceField(choices=list(SPLITS.items()), widget=forms.RadioSelect, initial="none")
    percent = forms.FloatField(
        label="Private share (%)",
        min_value=1,
        max_value=99,
        required=False,
        initial=50,
        help_text="Drawn with a secret seed. Correcting the truth moves no sample across the split.",
    )
    private_list = forms.FileField(required=False, help_text="A text file of sample names, one a line.")

    def __init__(self, *, phase: Phase, **options: Any) -> None:
        super().__init__(**options)
        self.phase = phase
        latest = phase.next_setup or phase.setup
        self.present = Split(latest.private_list, latest.private_share) if latest else Split()
        if latest:
            listed = f", {file_in_words(latest.private_list)}" if latest.private_list else ""
            self.replaces = dict.fromkeys(["split", "percent", "private_list"], latest.split_label + listed)
            self.replaces["truth"] = str(latest.truth)
            self.replaces["example"] = file_in_words(latest.example) if latest.example else ""
            self.fields["truth"].required = False
            self.fields["truth"].help_text = "The whole truth, as files or a zip. Empty: keep the present truth."
            if latest.truth.has_corrections:
                self.fields["truth"].help_text += f" To keep the audit's corrections, include {CORRECTIONS_NAME}."
        else:
            del self.fields["note"]
        if not (phase.setup and phase.setup.upgrade_fault):
            del self.fields["dropped_samples"]
        protocol = rules_source(phase).protocol
        if not (protocol in protocol_names() and protocol_class(protocol).takes_example):
            del self.fields["example"]
        if self.present.private_list:
            self.initial["split"] = "list"
        elif self.present.share:
            self.initial.update(split="share", percent=f"{self.present.share * 100:.10g}")

    def clean(self) -> dict[str, Any]:
        cleaned = self.cleaned_data
        if self.errors:
            return cleaned
        if cleaned["split"] == "share" and not cleaned["percent"]:
            self.add_error("percent", "Give the share of the samples that is private.")
        elif cleaned["split"] == "list" and not (cleaned["private_list"] or self.present.private_list):
            self.add_error("private_list", "Choose the file that lists the private samples.")
        elif cleaned["split"] != "list" and cleaned["private_list"]:
            self.add_error("split", "You gave a list of private samples, so choose the split by a list.")
        elif not any(map(cleaned.get, ["truth", "example", "private_list"])) and self._split(None) == self.present:
            self.add_error(None, "Nothing has changed. Choose corrected truth, or another split.")
        return cleaned

    def commit(self, actor: User) -> None:
        cleaned = self.cleaned_data
        uploads = {name: cleaned[name] for name in ("example", "private_list") if cleaned.get(name)}
        stored = {name: store(file, encoding=cleaned["encoding"]) for name, file in uploads.items()}
        with deleting_on_error(list(stored.values())):
            change_truth(
                self.phase,
                files=cleaned["truth"],
                encoding=cleaned["encoding"],
                dropped_samples=list(filter(None, map(str.strip, cleaned.get("dropped_samples", "").splitlines()))),
                example=stored.get("example"),
                split=self._split(stored.get("private_list")),
                note=cleaned.get("note", ""),
                actor=actor,
            )

    def _split(self, listed: StoredFile | None) -> Split:
        match self.cleaned_data["split"]:
            case "list":
                return Split(private_list=listed or self.present.private_list)
            case "share":
                return Split(share=round(self.cleaned_data["percent"] / 100, 12))
            case _:
                return Split()


def truth_page(request: HttpRequest, phase: Phase) -> HttpResponse:
    protocol = rules_source(phase).protocol
    if phase.continues:
        return redirect(admin_url(phase.continues, "truth"))
    if protocol not in protocol_names():
        return redirect(admin_url(phase.task, "change"))
    form = TruthForm(**form_data(request), phase=phase)
    if run_if_valid(form, lambda: form.commit(signed_in_user(request))):
        if phase.next_setup:
            messages.success(request, "Entries are being rescored. The leaderboard stays as it is until you switch.")
            return redirect(admin_url(phase, "rescoring"))
        messages.success(request, "The truth is valid. Check its summary.")
        return redirect(request.path)
    return show(
        request,
        "truth",
        phase,
        title=f"Truth of {phase}",
        phase=phase,
        form=form,
        setup=phase.next_setup or phase.setup,
        versions=phase.truth_versions.reverse().select_related("uploaded_by").prefetch_related("files"),
        format_help=protocol_class(protocol).truth_help,
    )


@require_POST
def download(request: HttpRequest, phase: Phase) -> HttpResponseBase:
    secret = Q(pk__in=phase.truth_versions.values("files")) | Q(pk__in=phase.setups.values("private_list"))
    secret |= Q(pk__in=phase.setups.values("example"))
    file = get_row_or_404(StoredFile.objects.filter(secret), request.POST.get("file"))
    version = phase.truth_versions.filter(files=file).first()
    kind = version or ("Example" if phase.setups.filter(example=file).exists() else "Split")
    audit(phase.competition_id, signed_in_user(request), "Downloaded truth", f"{phase}: {kind}, {file}")
    if not (version and version.has_corrections):
        return attachment(file)
    # Without its corrections, it would be the truth of an earlier version.
    return zip_attachment(list(version.files.all()), f"{phase.task.slug}-{phase.slug}-truth-{version.number}.zip")


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(choices=list(OUTCOMES.items()))
    setup = forms.IntegerField(required=False)

    def commit(self, phase: Phase, actor: User) -> None:
        decision, seen = self.cleaned_data["decision"], self.cleaned_data["setup"]
        if decision == "start":
            if phase.next_setup_id:
                raise forms.ValidationError("A rescoring has begun since you opened the page.")
            change_truth(phase, actor=actor)
        elif not seen:
            raise forms.ValidationError(rescoring.REPLACED)
        elif decision == "switch":
            rescoring.switch(phase, seen=seen, actor=actor)
        else:
            rescoring.discard(phase, seen=seen, actor=actor)


def rescoring_page(request: HttpRequest, phase: Phase) -> HttpResponse:
    if not phase.setup:
        return redirect(admin_url(phase, "truth"))
    form = DecisionForm(**form_data(request))
    if run_if_valid(form, lambda: form.commit(phase, signed_in_user(request))):
        decision = form.cleaned_data["decision"]
        messages.success(request, OUTCOMES[decision])
        if decision == "discard" and rules_of(phase.setup) != rules_of(Task.objects.get(pk=phase.task_id)):
            messages.warning(request, OPTIONS_KEPT)
        return redirect(request.path if phase.next_setup else admin_url(phase.task.competition, "control"))
    successor, new = phase.setup.successor, phase.next_setup
    context: dict[str, Any] = {"title": f"Rescoring of {phase}", "phase": phase, "form": form}
    context["upgrade"] = successor and progress(successor)
    if not new:
        return show(request, "rescoring_offer", phase, reason=why_outdated(phase.task, phase.setup), **context)
    state = progress(new)
    changes = preview(phase, request.GET.get("table", "")) if state.is_finished else None
    return show(request, "rescoring", phase, setup=new, progress=state, losses=losses(new), changes=changes, **context)
