"""Sends one letter."""

from datetime import timedelta
from typing import Any

from django.core.mail import send_mail
from django.db import transaction
from django.utils import timezone

from competitions.accounts.smtp import cause_of, is_refused_for_good
from competitions.catalog.models import Letter
from competitions.jobs.leases import Claim

RETRY_SECONDS = 300
PATIENCE = timedelta(hours=12)


def work(claim: Claim) -> None:
    letter = Letter.objects.select_related("competition", "recipient").filter(pk=claim.job.target).first()
    if not (letter and letter.recipient.is_active and letter.recipient.email):
        _finish(claim)
        return
    # A line break would end the header.
    subject = " ".join(f"[{letter.competition.title}] {letter.subject}".split())
    try:
        send_mail(subject, letter.body, None, [letter.recipient.email])
    except OSError as error:
        reason = f"The mail server did not take the message: {cause_of(error)}"
        if not is_refused_for_good(error) and letter.created_at > timezone.now() - PATIENCE:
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
        Letter.objects.filter(pk=claim.job.target).update(**fields)
