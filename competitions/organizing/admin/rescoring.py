"""Watching a rescoring, and deciding on it."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from competitions.accounts.models import User
from competitions.catalog.models import Phase
from competitions.catalog.models.competitions import changing
from competitions.organizing import rescoring
from competitions.organizing.admin.pages import actor_of, admin_url, carried_out, posted, show
from competitions.organizing.audit import record
from competitions.organizing.checklist import why_outdated
from competitions.organizing.rescoring_preview import losses, progress, rank_changes
from competitions.organizing.truth import change_truth, describe_split

OUTCOMES = {
    "start": "The phase is being scored under its task's present options.",
    "switch": "The leaderboard now shows the new scores. The old ones stay on record.",
    "discard": "The rescoring was discarded. The leaderboard is as it was.",
}


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(choices=list(OUTCOMES.items()))
    setup = forms.IntegerField(required=False)

    def commit(self, phase: Phase, actor: User) -> None:
        decision = self.cleaned_data["decision"]
        if decision == "start":
            change_truth(phase, actor=actor)
            return
        with changing(phase.competition_key):
            phase.refresh_from_db()
            new = phase.next_setup
            if not new or new.pk != self.cleaned_data["setup"]:
                raise forms.ValidationError("The rescoring that you looked at has ended or was replaced.")
            if decision == "switch":
                rescoring.switch(phase)
            else:
                rescoring.discard(phase)
            action = "Switched to new scores" if decision == "switch" else "Discarded a rescoring"
            record(phase.competition_key, actor, action, f"{phase}: {new.truth}, {describe_split(new)}")


def rescoring_page(request: HttpRequest, phase: Phase) -> HttpResponse:
    competition = phase.task.competition
    if not phase.setup:
        return redirect(admin_url(phase, "truth"))
    form = DecisionForm(**posted(request))
    if carried_out(form, lambda: form.commit(phase, actor_of(request))):
        messages.success(request, OUTCOMES[form.cleaned_data["decision"]])
        return redirect(request.path if phase.next_setup else admin_url(competition, "control"))
    title, new = f"Rescoring of {phase}", phase.next_setup
    if not new:
        reason = why_outdated(phase.task, phase.setup)
        return show(request, "rescoring_offer", competition, title=title, phase=phase, form=form, reason=reason)
    state = progress(new)
    return show(
        request,
        "rescoring",
        competition,
        title=title,
        phase=phase,
        form=form,
        setup=new,
        split=describe_split(new),
        old_split=describe_split(phase.setup),
        progress=state,
        losses=losses(new),
        changes=rank_changes(phase, table=request.GET.get("table", "")) if state.is_finished else None,
    )
