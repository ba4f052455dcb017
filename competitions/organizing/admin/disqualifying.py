"""Disqualifying and reinstating a team or a submission."""

from django import forms
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from competitions.accounts.views import signed_in_user
from competitions.merging import MergingForm
from competitions.organizing import moderation
from competitions.organizing.admin.pages import admin_url, confirm_action, form_data
from competitions.participants.models import Team
from competitions.submissions.models import Submission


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
    try:
        moderation.reinstate(row, actor=signed_in_user(request))
        messages.success(request, f"{row} is reinstated.")
    except ValidationError as error:
        messages.error(request, error.message)
    return redirect(admin_url(row, "change"))
