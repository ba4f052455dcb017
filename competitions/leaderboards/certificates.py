"""Certificates for the first places of final results. One holds only while the public sees its entry in its place."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import takewhile

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from competitions.accounts.models import User
from competitions.catalog.mailing import send_emails
from competitions.catalog.models import Competition, Phase, audit, lock_competition
from competitions.leaderboards.boards import Board
from competitions.leaderboards.caching import cached
from competitions.leaderboards.models import Certificate
from competitions.leaderboards.overall import OverallTable
from competitions.leaderboards.published import public_boards, public_overall_tables, ranked_phases
from competitions.leaderboards.rows import Names, rows_at
from competitions.participants.models import Membership
from competitions.submissions.models import Origin, Submission

PLACES = {1: "first", 2: "second", 3: "third"}


@dataclass(frozen=True)
class Award:
    """A place that can be certified. Its names are the public's, so those of an anonymous method are masked."""

    # A `board_key`, or "overall" and that ranking's id.
    board: str
    submission: int
    rank: int
    is_joint: bool
    names: Names
    title: str
    ranked_by: str
    score: str
    url: str

    @property
    def key(self) -> str:
        return f"{self.submission}/{self.rank}/{self.board}"

    @property
    def place(self) -> str:
        return f"{'joint ' if self.is_joint else ''}{PLACES[self.rank]} place"


def awards_of(competition: Competition) -> dict[str, Award]:
    """By key. Results are final once their phase has closed and is revealed."""
    final = [phase for phase in ranked_phases(competition) if _is_final(phase)]

    def find() -> dict[str, Award]:
        boards = [board for phase in final for board in public_boards(phase)]
        awards = [award for board in boards for award in _board_awards(competition, board)]
        for table in public_overall_tables(competition):
            if all(board.phase in final for board in table.boards):
                awards += _overall_awards(table)
        entries = Submission.objects.filter(pk__in={award.submission for award in awards})
        entered = set(entries.filter(origin=Origin.UPLOADED, team__is_baseline=False).values_list("pk", flat=True))
        return {award.key: award for award in awards if award.submission in entered}

    return cached(competition, ("awards", [phase.pk for phase in final]), find)


def board_key(board: Board) -> str:
    return f"{board.phase.pk}/{board.ranking.metric}/{board.division.slug if board.division else ''}"


def key_of(certificate: Certificate) -> str:
    """That of its award, if it still holds."""
    return f"{certificate.submission_id}/{certificate.rank}/{certificate.board}"


def certificates_of(competition: Competition) -> dict[str, Certificate]:
    found = Certificate.objects.filter(submission__team__competition=competition).select_related("submission__team")
    return {key_of(certificate): certificate for certificate in found.order_by("pk")}


def issue(competition: Competition, keys: Collection[str], *, actor: User) -> int:
    """Certify those of these awards that stand and have no certificate, and mail their teams. Returns how many."""
    awards = awards_of(competition)
    with lock_competition(competition.pk):
        new = (awards.keys() & keys) - certificates_of(competition).keys()
        for award in (award for key, award in awards.items() if key in new):
            certificate = Certificate.objects.create(submission_id=award.submission, board=award.board, rank=award.rank)
            description = f"{award.place} in {award.title}, by {award.ranked_by}"
            audit(competition.pk, actor, "Issued a certificate", f"Submission {award.submission}: {description}")
            members = Membership.objects.filter(team__submissions=award.submission, left_at=None).values("user")
            link = settings.SITE_URL + certificate.get_absolute_url()
            body = f"Your team took {description}. Print its certificate here, or pass the link on:\n\n{link}"
            send_emails(competition, User.objects.filter(pk__in=members), subject="Your certificate", body=body)
    return len(new)


def withdraw(competition: Competition, key: str, *, actor: User) -> None:
    with lock_competition(competition.pk):
        if certificate := certificates_of(competition).get(key):
            audit(competition.pk, actor, "Withdrew a certificate", f"Submission {certificate.submission_id}")
            certificate.delete()


def _is_final(phase: Phase) -> bool:
    return not phase.continues_id and phase.is_revealed and phase.has_closed_by(timezone.now())


def _board_awards(competition: Competition, board: Board) -> Iterator[Award]:
    phase, division = board.phase, board.division
    rows = rows_at(board, [(score_id, rank) for score_id, rank in board.standings.places() if rank in PLACES])
    query = {"phase": phase.slug, "ranking": board.ranking.metric} | ({"division": division.slug} if division else {})
    for row in rows:
        yield Award(
            board=board_key(board),
            submission=row.submission_id,
            rank=row.rank,
            is_joint=sum(other.rank == row.rank for other in rows) > 1,
            names=row.names,
            title=f"{phase.task.title} ({phase.title}{f'; {division.label}' if division else ''})",
            ranked_by=board.metric.full_label,
            score=row.score_text,
            url=reverse("leaderboard", args=[competition.slug, phase.task.slug], query=query),
        )


def _overall_awards(table: OverallTable) -> Iterator[Award]:
    """A row is known by the first of its entries."""
    rows = list(takewhile(lambda row: row.rank in PLACES, table.rows))
    for row in rows:
        yield Award(
            board=f"overall/{table.ranking.pk}",
            submission=next(cell.submission for cell in row.cells if cell.submission),
            rank=row.rank or 0,
            is_joint=sum(other.rank == row.rank for other in rows) > 1,
            names=Names(row.method or "", row.team),
            title=table.ranking.title,
            ranked_by=table.ranking.get_mean_display().lower(),
            score=row.mean_text,
            url=table.ranking.get_absolute_url(),
        )
