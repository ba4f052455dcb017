"""What switching to a rescored board would change."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count, Q

from competitions.catalog.columns import rankings_of
from competitions.catalog.models import BoardRows, Phase, ScoringSetup, Subset
from competitions.leaderboards.standings import standings
from competitions.participants.access import Sight
from competitions.submissions.models import PENDING, Evaluation, Status, Visibility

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
    before, after = (_places(phase, setup, Subset(subset), metric) for setup in (old, new))
    rows = [Change(before.get(key), after.get(key)) for key in after | before]
    return RankChanges(
        tables=tables,
        table=table,
        row_count=len(rows),
        moved_count=sum(row.climb != 0 for row in rows),
        rows=[row for row in rows if row.old != row.new][:MOST_LISTED],
    )


def _places(phase: Phase, setup: ScoringSetup, subset: Subset, metric: str) -> dict[object, Place]:
    column = next((column for column in setup.columns if column.key == metric), None)
    if not column:
        return {}
    details = ["team__name", "team__is_baseline", "method__name", "method__visibility"]
    rows = standings(phase, setup, Sight(subset, privileged=True), metric).values_list(
        "rank", "sort_key", *(f"submission__{detail}" for detail in details)
    )
    places: dict[object, Place] = {}
    for rank, sort_key, team, is_baseline, method, visibility in rows:
        by_method = is_baseline or phase.task.board_rows == BoardRows.METHOD
        key = (team, method if by_method else visibility == Visibility.ANONYMOUS)
        places[key] = Place(rank, team, method, column.formatted(-sort_key if column.higher_is_better else sort_key))
    return places
