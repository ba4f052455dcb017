"""Writing to the participants."""

from django import forms
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from competitions.accounts.models import User
from competitions.accounts.views import signed_in_user
from competitions.catalog.mailing import reachable, send_emails
from competitions.catalog.models import Competition, audit
from competitions.organizing.admin.pages import confirm_action, form_data, show
from competitions.participants.models import Membership, TeamStatus
from competitions.submissions.models import Status, Submission
from evaluation.findings import counted

AUDIENCES = {
    "registered": "Registered teams",
    "submitted": "Teams that have a scored entry",
    "silent": "Registered teams that have none",
    "pending": "Teams that wait for approval",
}


class MailForm(forms.Form):
    audience = forms.ChoiceField(
        label="To", choices=list(AUDIENCES.items()), initial="registered", widget=forms.RadioSelect
    )
    subject = forms.CharField(max_length=200)
    body = forms.CharField(label="Message", widget=forms.Textarea, max_length=20_000, help_text="Plain text.")


def write(request: HttpRequest, competition: Competition) -> HttpResponse:
    if not settings.SENDS_MAIL:
        return show(request, "no_mail", competition, tab="Mail", title="Mail")
    form = MailForm(**form_data(request))

    @transaction.atomic
    def send() -> None:
        audience, subject, body = (form.cleaned_data[name] for name in ("audience", "subject", "body"))
        count = send_emails(competition, _members(competition, audience), subject=subject, body=body)
        if not count:
            raise forms.ValidationError("No one in these teams has a mail address.")
        detail = f"{subject}\n{AUDIENCES[audience]}: {counted(count, 'recipient')}"
        audit(competition.pk, signed_in_user(request), "Mailed participants", detail)

    return confirm_action(
        request,
        competition,
        send,
        form=form,
        tab="Mail",
        title="Mail the participants",
        explanation="Each person gets a message of their own, and sees no other address.",
        button="Send",
        done="The messages are on their way.",
    )


@require_POST
def addresses(request: HttpRequest, competition: Competition) -> HttpResponse:
    found = sorted(reachable(_members(competition, "registered")).values_list("email", flat=True))
    audit(competition.pk, signed_in_user(request), "Viewed the address list")
    return show(request, "addresses", competition, tab="Mail", title="Addresses", addresses=", ".join(found))


def _members(competition: Competition, audience: str) -> QuerySet[User]:
    status = TeamStatus.PENDING if audience == "pending" else TeamStatus.APPROVED
    members = Membership.objects.filter(
        competition=competition, left_at=None, team__status=status, team__disqualification=""
    )
    scored = Submission.objects.filter(team__competition=competition, status=Status.SCORED, phase__is_trial=False)
    if audience == "submitted":
        members = members.filter(team__in=scored.values("team"))
    elif audience == "silent":
        members = members.exclude(team__in=scored.values("team"))
    return User.objects.filter(pk__in=members.values("user"))
