"""How a rescoring would change each ranked table of a phase, and of the phases that continue it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from competitions.catalog.columns import rankings_of
from competitions.catalog.models import Phase, ScoringSetup, Subset
from competitions.leaderboards.models import Score
from competitions.leaderboards.standings import Owner, standings
from competitions.participants.access import Sight
from competitions.submissions.models import Submission
from evaluation.protocol import Metric

MOST_LISTED = 100


class Place(NamedTuple):
    rank: int
    submission: int
    value: float
    column: Metric

    @property
    def score(self) -> str:
        return self.column.formatted(self.value)


class Change(NamedTuple):
    """None where the row is not on that board."""

    old: Place | None
    new: Place | None

    @property
    def submission(self) -> int:
        return next(place.submission for place in (self.new, self.old) if place)

    @property
    def climb(self) -> int | None:
        return self.old.rank - self.new.rank if self.old and self.new else None

    @property
    def has_other_entry(self) -> bool:
        return bool(self.old and self.new and self.old.submission != self.new.submission)


@dataclass(frozen=True)
class TableChanges:
    key: str
    label: str
    row_count: int
    moved_count: int
    # Rows whose rank, score or entry changes, and the best of them.
    changed_count: int
    changed: list[Change]

    @property
    def named_changes(self) -> list[tuple[Change, Submission]]:
        """Names are fetched only for the table that is shown."""
        named = Submission.objects.select_related("team", "method").in_bulk([row.submission for row in self.changed])
        return [(row, named[row.submission]) for row in self.changed]


def table_changes(
    phase: Phase, old: ScoringSetup, new: ScoringSetup, returning: frozenset[int]
) -> Iterator[TableChanges]:
    """As organizers see the tables, with those that only one of the setups has."""
    subsets = list(Subset) if old.has_split or new.has_split else [Subset.PUBLIC]
    rankings = {ranking.metric: ranking.label for setup in (new, old) for ranking in rankings_of(phase.task, setup)}
    for shown, subset, metric in product([phase, *phase.continuations.all()], subsets, rankings):
        before = _places(shown, old, Sight(subset, privileged=True), metric)
        after = _places(shown, new, Sight(subset, privileged=True, returning=returning), metric)
        rows = [Change(before.get(owner), after.get(owner)) for owner in after | before]
        changed = [row for row in rows if not (row.old and row.new) or row.old[:3] != row.new[:3]]
        label = rankings[metric] + f", {subset}" * (len(subsets) > 1)
        yield TableChanges(
            key=f"{shown.slug}:{subset}:{metric}",
            label=label if shown == phase else f"{shown.title}: {label}",
            row_count=len(rows),
            moved_count=sum(row.climb != 0 for row in changed),
            changed_count=len(changed),
            changed=changed[:MOST_LISTED],
        )


def _places(phase: Phase, setup: ScoringSetup, sight: Sight, metric: str) -> dict[Owner, Place]:
    column = next((column for column in setup.columns if column.key == metric), None)
    if not column:
        return {}
    rows = standings(phase, setup, sight, metric)
    entries = dict(
        Score.objects.filter(setup=setup, subset=sight.subset, ranking=metric).values_list("pk", "submission")
    )
    sign = -1 if column.higher_is_better else 1
    return {row.owner: Place(row.rank, entries[row.score_id], sign * row.sort_key, column) for row in rows}
