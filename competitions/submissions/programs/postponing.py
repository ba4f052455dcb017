"""Jobs that wait for something which only an organizer or the operator can fix."""

from datetime import timedelta

from competitions.catalog.mailing import email_organizers
from competitions.catalog.models import Competition
from competitions.jobs.queueing import Claim, LeaseLost

RETRY_SECONDS = 15
MAIL_INTERVAL = timedelta(days=7)


def postpone_and_notify(claim: Claim, competition: Competition, reason: str) -> None:
    """Call it inside `lock_competition`. The reason shows on the dashboard, and is mailed once. Raises LeaseLost."""
    if not claim.renew():
        raise LeaseLost
    claim.postpone(reason=reason, seconds=RETRY_SECONDS)
    text = (
        f"Submissions to {competition.title} are waiting:\n\n{reason}\n\n"
        "They go on by themselves once this is mended. See them here:"
    )
    email_organizers(competition, subject="Submissions are waiting", text=text, interval=MAIL_INTERVAL)
