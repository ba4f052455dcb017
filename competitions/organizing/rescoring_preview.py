"""What switching to a rescored board would change."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from django.db.models import Count, Q

from competitions.catalog.columns import rankings_of
from competitions.catalog.models import Phase, ScoringSetup, Subset
from competitions.leaderboards.models import Score
from competitions.leaderboards.standings import Owner, standings
from competitions.participants.access import Sight
from competitions.submissions.models import PENDING, Evaluation, Status

MOST_LISTED = 100


@dataclass(frozen=True)
class Progress:
    total: int
    done: int
    refused: int
    failed: int
    # Entries from before the rescoring began. Later ones need not be waited for.
    awaited: int

    @property
    def is_finished(self) -> bool:
        return not self.awaited


class Place(NamedTuple):
    rank: int
    team: str
    method: str
    score: str


class Change(NamedTuple):
    """None where the row is not on that board."""

    old: Place | None
    new: Place | None

    @property
    def latest(self) -> Place | None:
        return self.new or self.old

    @property
    def climb(self) -> int | None:
        return self.old.rank - self.new.rank if self.old and self.new else None


@dataclass(frozen=True)
class RankChanges:
    # Labels by key, and the key of the table that is compared.
    tables: dict[str, str]
    table: str
    row_count: int
    moved_count: int
    # The best of the rows whose rank or score changes.
    rows: list[Change]


def progress(setup: ScoringSetup) -> Progress:
    pending = Q(status__in=PENDING)
    counts = setup.evaluations.aggregate(
        total=Count("pk"),
        done=Count("pk", ~pending),
        refused=Count("pk", Q(status=Status.REJECTED)),
        failed=Count("pk", Q(status=Status.FAILED)),
        awaited=Count("pk", pending & Q(submission__received_at__lt=setup.created_at)),
    )
    return Progress(**counts)


def losses(setup: ScoringSetup) -> list[Evaluation]:
    """Entries that would have no score."""
    lost = setup.evaluations.filter(status__in=[Status.REJECTED, Status.FAILED])
    return list(lost.select_related("submission__team", "submission__method").order_by("pk")[:MOST_LISTED])


def rank_changes(phase: Phase, *, table: str = "") -> RankChanges:
    """For a phase that is being rescored. An unknown table stands for the main ranking."""
    old, new = phase.setup, phase.next_setup
    assert old and new
    subsets = list(Subset) if new.has_split else [Subset.PUBLIC]
    tables = {
        f"{subset}:{ranking.metric}": f"{ranking.label}, {subset}" if new.has_split else ranking.label
        for subset in subsets
        for ranking in rankings_of(phase.task, new)
    }
    table = table if table in tables else next(iter(tables))
    subset, _, metric = table.partition(":")
    before, after = (_Table(phase, setup, Subset(subset), metric) for setup in (old, new))
    owners = after.rows | before.rows
    changed = list(islice((owner for owner in owners if before.shown(owner) != after.shown(owner)), MOST_LISTED))
    return RankChanges(
        tables=tables,
        table=table,
        row_count=len(owners),
        moved_count=sum(before.rank(owner) != after.rank(owner) for owner in owners),
        rows=list(map(Change, before.places(changed), after.places(changed))),
    )


class _Table:
    """A board as organizers see it. Names are fetched only for the few rows that are listed."""

    def __init__(self, phase: Phase, setup: ScoringSetup, subset: Subset, metric: str) -> None:
        self.column = next((column for column in setup.columns if column.key == metric), None)
        self.rows = {row.owner: row for row in standings(phase, setup, Sight(subset, privileged=True), metric)}

    def rank(self, owner: Owner) -> int | None:
        return self.rows[owner].rank if owner in self.rows else None

    def shown(self, owner: Owner) -> tuple[int, str] | None:
        """The row's rank and score, if the board has it."""
        row = self.rows.get(owner)
        if not (row and self.column):
            return None
        return row.rank, self.column.formatted(-row.sort_key if self.column.higher_is_better else row.sort_key)

    def places(self, owners: list[Owner]) -> Iterator[Place | None]:
        scores = Score.objects.filter(pk__in=[self.rows[owner].score_id for owner in owners if owner in self.rows])
        named = scores.values_list("pk", "submission__team__name", "submission__method__name")
        names = {score_id: (team, method) for score_id, team, method in named}
        for owner in owners:
            shown = self.shown(owner)
            yield shown and Place(shown[0], *names[self.rows[owner].score_id], shown[1])
