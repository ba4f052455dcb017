"""Watching a rescoring, and deciding on it."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from competitions.accounts.models import User
from competitions.accounts.views import signed_in_user
from competitions.catalog.models import Phase, Task
from competitions.catalog.setups import rules_of
from competitions.organizing import rescoring
from competitions.organizing.admin.checklist import why_outdated
from competitions.organizing.admin.pages import admin_url, form_data, run_if_valid, show
from competitions.organizing.rescoring_preview import losses, preview, progress
from competitions.organizing.truth import change_truth

OUTCOMES = {
    "start": "The phase is being scored under its task's present options.",
    "switch": "The leaderboard now shows the new scores. The old ones stay on record.",
    "discard": "The rescoring was discarded. The leaderboard is as it was.",
}
OPTIONS_KEPT = "The task keeps its changed options while another phase uses or tries them. This phase keeps its own."


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(choices=list(OUTCOMES.items()))
    setup = forms.IntegerField(required=False)

    def commit(self, phase: Phase, actor: User) -> None:
        decision, seen = self.cleaned_data["decision"], self.cleaned_data["setup"]
        if decision == "start":
            if phase.next_setup_id:
                raise rescoring.NotReady("A rescoring has begun since you opened the page.")
            change_truth(phase, actor=actor)
        elif not seen:
            raise rescoring.NotReady(rescoring.REPLACED)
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
