"""Whether a viewer can submit to a phase now, and how often."""

from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from competitions.catalog.models import Phase
from competitions.participants.access import Viewer
from competitions.submissions.quotas import Allowance, allowance
from competitions.submissions.receiving import entrant_of
from competitions.submissions.refusals import NotAccepted
from competitions.submissions.submitting import check_admission


@dataclass(frozen=True)
class QuotaStatus:
    """A null count means no limit. `refusal` is what an upload would be told, or null if it would be taken."""

    phase: str
    refusal: str | None
    left_today: int | None
    left_in_all: int | None
    extras_left: int
    next_slot_at: datetime | None


def quota_status(viewer: Viewer, phase: Phase) -> QuotaStatus:
    refusal = None
    try:
        check_admission(entrant_of(viewer, phase), started_at=timezone.now())
    except NotAccepted as error:
        refusal = str(error)
    left = allowance(viewer.team, phase) if viewer.team else Allowance(left_today=0, left_in_all=0)
    return QuotaStatus(phase.slug, refusal, **vars(left))
