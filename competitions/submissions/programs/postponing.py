"""Jobs that wait for something which only an organizer or the operator can fix."""

from datetime import timedelta

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from competitions.catalog.mailing import send_emails
from competitions.catalog.models import Competition
from competitions.jobs.leases import Claim, LeaseLost

SUBJECT = "Submissions are waiting"
RETRY_SECONDS = 15
MAIL_INTERVAL = timedelta(days=7)


def postpone_and_notify(claim: Claim, competition: Competition, reason: str) -> None:
    """Call it inside `lock_competition`. The reason shows on the dashboard, and is mailed once. Raises LeaseLost."""
    if not claim.renew():
        raise LeaseLost
    claim.postpone(reason=reason, seconds=RETRY_SECONDS)
    address = settings.SITE_URL + reverse("admin:catalog_competition_control", args=[competition.pk])
    body = (
        f"Submissions to {competition.title} are waiting:\n\n{reason}\n\n"
        f"They go on by themselves once this is mended. See them here:\n\n{address}"
    )
    if not competition.emails.filter(body=body, created_at__gt=timezone.now() - MAIL_INTERVAL).exists():
        send_emails(competition, competition.organizers.all(), subject=SUBJECT, body=body)
