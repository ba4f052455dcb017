"""Gives the demo's past edition its final results, and their winner a certificate."""

from datetime import timedelta

from django.core.files.base import ContentFile
from django.db import transaction

from competitions.accounts.models import User
from competitions.catalog.models import DetailsAudience, Phase
from competitions.catalog.setups import create_setup
from competitions.leaderboards.certificates import board_key
from competitions.leaderboards.models import Certificate
from competitions.leaderboards.published import public_boards
from competitions.organizing.rescoring import adopt
from competitions.participants.models import TeamStatus
from competitions.submissions.submitting import Entrant, submit

LABELS = ("letter", "invoice", "form")
PAGES = 90
# Each team's user, its method, and how many pages that gets wrong. The winner comes first.
TEAMS = {
    "Demo team": ("participant", "Simulated layout model", 6),
    "Simulated team 1": ("simulator", "Simulated word counter", 21),
    "Simulated team 2": ("simulator", "Simulated baseline", 27),
}


@transaction.atomic
def add_certificate() -> None:
    phase = Phase.objects.filter(task__competition__slug="past", setup=None).first()
    if not (phase and (closed_at := phase.closes_at)):
        return
    competition = phase.task.competition
    # It is open just while the entries are sent.
    phase.closes_at, phase.details = None, DetailsAudience.EVERYONE
    phase.save()
    adopt(phase, create_setup(phase, truth_files=[_labels(wrong=0)], note="Synthetic"))
    entries = []
    for name, (username, method, wrong) in TEAMS.items():
        user = User.objects.get(username=username)
        team = competition.teams.create(name=name, affiliation="Example University", status=TeamStatus.APPROVED)
        if user.is_active:
            team.memberships.create(competition=competition, user=user)
        entries.append(submit(Entrant(user, team, phase), method=method, files=[_labels(wrong=wrong)]))
    sent_at = closed_at - timedelta(days=1)
    phase.submissions.update(started_at=sent_at, received_at=sent_at)
    Phase.objects.filter(pk=phase.pk).update(closes_at=closed_at)
    # The workers have yet to score it, so it cannot be issued in the usual way. It is valid once they have.
    certificate = Certificate.objects.create(submission=entries[0], board=board_key(public_boards(phase)[0]), rank=1)
    body = f"The Demo team takes first place. Here is [its certificate]({certificate.get_absolute_url()})."
    competition.announcements.create(title="The winner", body=body)


def _labels(*, wrong: int) -> "ContentFile[bytes]":
    rows = (f"page-{page},{LABELS[(page + (page < wrong)) % len(LABELS)]}\n" for page in range(PAGES))
    return ContentFile("".join(["id,label\n", *rows]).encode(), name="labels.csv")
