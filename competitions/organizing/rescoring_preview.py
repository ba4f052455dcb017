"""What switching to a rescored board would change."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from django.db.models import Count, Q

from competitions.catalog.columns import columns_of
from competitions.catalog.models import Phase, ScoringSetup, Subset
from competitions.organizing.rescoring_ranks import MOST_LISTED, TableChanges, table_changes
from competitions.submissions.evaluations import SCORABLE, entries_of
from competitions.submissions.models import PENDING, Evaluation, Status, Submission
from competitions.submissions.readmission import admitted
from competitions.submissions.switching import gained, is_rescored
from evaluation.protocol import Metric

# One that was refused before has nothing to lose.
REFUSED_ANEW = Q(status=Status.REJECTED) & ~Q(submission__status=Status.REJECTED)


@dataclass(frozen=True)
class Progress:
    total: int
    done: int
    refused: int
    failed: int
    is_finished: bool


class Move(NamedTuple):
    """One entry's value in one column. None where it has none."""

    size: float
    submission: int
    old: float | None
    new: float | None


@dataclass
class ColumnChange:
    label: str
    column: Metric
    count: int
    largest: Move

    @property
    def values(self) -> list[str]:
        return ["none" if value is None else self.column.formatted(value) for value in self.largest[2:]]


@dataclass(frozen=True)
class Preview:
    tables: list[TableChanges]
    columns: list[ColumnChange]
    # The first of the entries that would get a score, how many there are, and how many more the quota keeps out.
    returning: list[Submission]
    returning_count: int
    over_quota_count: int

    @property
    def changes_anything(self) -> bool:
        return bool(self.columns or self.returning or any(table.changed for table in self.tables))

    def table(self, key: str) -> TableChanges | None:
        """An unknown key stands for the first table that changes."""
        asked = [table for table in self.tables if table.key == key]
        return next(iter(asked or [table for table in self.tables if table.changed]), None)


def progress(setup: ScoringSetup) -> Progress:
    is_finished = is_rescored(setup)
    counts = setup.evaluations.aggregate(
        total=Count("pk"),
        done=Count("pk", ~Q(status__in=PENDING)),
        refused=Count("pk", REFUSED_ANEW),
        failed=Count("pk", Q(status=Status.FAILED)),
    )
    if not is_finished:
        # Not every entry may be queued yet.
        counts["total"] = max(counts["total"], entries_of(setup.phase).filter(SCORABLE).count())
    return Progress(**counts, is_finished=is_finished)


def losses(setup: ScoringSetup) -> list[Evaluation]:
    """Entries that would have no score."""
    lost = setup.evaluations.filter(REFUSED_ANEW | Q(status=Status.FAILED))
    return list(lost.select_related("submission__team", "submission__method").order_by("pk")[:MOST_LISTED])


def preview(phase: Phase) -> Preview:
    """For a phase whose rescoring has finished."""
    old, new = phase.setup, phase.next_setup
    assert old and new
    unscored = gained(new)
    outside_quota = unscored.exclude(SCORABLE).select_related("team").prefetch_related("phase")
    returning = sorted([*unscored.filter(SCORABLE).values_list("pk", flat=True), *admitted(outside_quota)])
    listed = Submission.objects.filter(pk__in=returning[:MOST_LISTED]).select_related("team", "method")
    return Preview(
        tables=list(table_changes(phase, old, new, frozenset(returning))),
        columns=_column_changes(phase, old, new),
        returning=list(listed.order_by("pk")),
        returning_count=len(returning),
        over_quota_count=unscored.count() - len(returning),
    )


def _column_changes(phase: Phase, old: ScoringSetup, new: ScoringSetup) -> list[ColumnChange]:
    """Over every entry that is scored under both, on a board or not, and at the precision that boards show."""
    columns = {column.key: column for setup in (old, new) for column in columns_of(phase.task, setup)}
    counts: dict[tuple[str, str], int] = defaultdict(int)
    largest: dict[tuple[str, str], Move] = {}
    for submission, before, after in _metrics_of_entries(old, new):
        for subset in Subset.values:
            for key, move in _moves(submission, before.get(subset, {}), after.get(subset, {}), columns):
                counts[subset, key] += 1
                if (subset, key) not in largest or move.size > largest[subset, key].size:
                    largest[subset, key] = move
    is_split = old.has_split or new.has_split
    return [
        ColumnChange(column.full_label + f", {subset}" * is_split, column, counts[subset, key], largest[subset, key])
        for subset in Subset.values
        for key, column in columns.items()
        if (subset, key) in largest
    ]


def _moves(
    submission: int, before: dict[str, float], after: dict[str, float], columns: dict[str, Metric]
) -> Iterator[tuple[str, Move]]:
    for key, column in columns.items() if before != after else ():
        old, new = before.get(key), after.get(key)
        if old is None or new is None:
            if old != new:
                yield key, Move(0, submission, old, new)
        elif old != new and column.rounded(old) != column.rounded(new):
            yield key, Move(abs(new - old), submission, old, new)


def _metrics_of_entries(
    old: ScoringSetup, new: ScoringSetup
) -> Iterator[tuple[int, dict[str, dict[str, float]], dict[str, dict[str, float]]]]:
    scored = Evaluation.objects.filter(setup__in=[old, new], status=Status.SCORED, submission__status=Status.SCORED)
    rows = scored.order_by("submission").values_list("submission", "setup", "metrics").iterator()
    for submission, own in groupby(rows, itemgetter(0)):
        by_setup = {setup: metrics for _, setup, metrics in own}
        if len(by_setup) == 2:
            yield submission, by_setup[old.pk], by_setup[new.pk]
