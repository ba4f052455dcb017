"""Sends one email."""

from datetime import timedelta
from typing import Any

from django.core.mail import send_mail
from django.db import transaction
from django.utils import timezone

from competitions.accounts.smtp import cause_of, is_refused_for_good
from competitions.catalog.models import Email
from competitions.discussion.notifications import current_text
from competitions.jobs.queueing import Claim

RETRY_SECONDS = 300
RETRY_PERIOD = timedelta(hours=12)


def work(claim: Claim) -> None:
    email = Email.objects.select_related("competition", "recipient").filter(pk=claim.job.target).first()
    if not (email and email.recipient.is_active and email.recipient.email and (text := current_text(email))):
        _finish(claim)
        return
    subject, body = text
    # A line break would end the header.
    subject = " ".join(f"[{email.competition.title}] {subject}".split())
    try:
        send_mail(subject, body, None, [email.recipient.email])
    except OSError as error:
        reason = f"The mail server did not take the message: {cause_of(error)}"
        if not is_refused_for_good(error) and email.created_at > timezone.now() - RETRY_PERIOD:
            claim.postpone(reason=reason, seconds=RETRY_SECONDS)
        else:
            give_up(claim, reason)
    else:
        _finish(claim, sent_at=timezone.now())


def give_up(claim: Claim, fault: str) -> None:
    _finish(claim, fault=fault)


def _finish(claim: Claim, **fields: Any) -> None:
    with transaction.atomic():
        claim.finish()
        Email.objects.filter(pk=claim.job.target).update(**fields)
