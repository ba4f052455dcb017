"""Which columns a rescoring would change, over every entry that keeps a score, on a board or not."""

from collections.abc import Iterator, Sequence
from itertools import chain, product
from typing import NamedTuple

import numpy as np
from django.db.models import F, FilteredRelation, Q, TextField
from django.db.models.functions import Cast
from msgspec import defstruct
from msgspec.json import Decoder
from msgspec.structs import astuple

from competitions.catalog.columns import columns_of
from competitions.catalog.models import ScoringSetup, Subset, Task
from competitions.organizing.rescoring_ranks import subsets_of
from competitions.submissions.models import Status
from evaluation.arrays import Floats
from evaluation.protocol import Metric

ABSENT = "none"


class ColumnChange(NamedTuple):
    """The largest change that shows at the column's precision."""

    label: str
    submission: int
    old: str
    new: str


def column_changes(task: Task, old: ScoringSetup, new: ScoringSetup) -> Iterator[ColumnChange]:
    columns = {column.key: column for setup in (old, new) for column in columns_of(task, setup)}
    changed = _changed_metrics(old, new)
    if not changed:
        return
    submissions, *texts = zip(*changed, strict=True)
    subsets = subsets_of(old, new)
    before, after = (_values(side, subsets, list(columns)) for side in texts)
    for (subset, key), was, will_be in zip(product(subsets, columns), before.T, after.T, strict=True):
        column = columns[key]
        if (row := _largest_shown(column, was, will_be)) is not None:
            label = column.full_label if len(subsets) == 1 else f"{column.full_label}, {subset}"
            yield ColumnChange(label, submissions[row], _shown(column, was[row]), _shown(column, will_be[row]))


def _changed_metrics(old: ScoringSetup, new: ScoringSetup) -> list[tuple[int, str, str]]:
    """Each entry whose metrics differ, with the old and the new as JSON."""
    earlier = FilteredRelation("submission__evaluations", condition=Q(submission__evaluations__setup=old))
    pairs = new.evaluations.alias(earlier=earlier).annotate(
        before=Cast("earlier__metrics", TextField()), after=Cast("metrics", TextField())
    )
    scored = pairs.filter(status=Status.SCORED, earlier__status=Status.SCORED, submission__status=Status.SCORED)
    return list(scored.filter(~Q(before=F("after"))).values_list("submission", "before", "after"))


def _values(texts: Sequence[str], subsets: list[Subset], keys: list[str]) -> Floats:
    """A row for each text, with NaN for an absent value. Structs are much quicker to decode than dicts."""
    names = {f"column_{index}": key for index, key in enumerate(keys)}
    values = defstruct("Values", [(name, float, np.nan) for name in names], rename=names, frozen=True, gc=False)
    metrics = defstruct("Metrics", [(subset.value, values, values()) for subset in subsets], gc=False)
    by_subset = chain.from_iterable(map(astuple, map(Decoder(metrics).decode, texts)))
    return np.fromiter(chain.from_iterable(map(astuple, by_subset)), float).reshape(len(texts), -1)


def _largest_shown(column: Metric, before: Floats, after: Floats) -> int | None:
    rows = np.flatnonzero((before != after) & ~(np.isnan(before) & np.isnan(after)))
    largest_first = rows[np.argsort(-np.abs(after - before)[rows], kind="stable")].tolist()
    return next((row for row in largest_first if _shown(column, before[row]) != _shown(column, after[row])), None)


def _shown(column: Metric, value: float) -> str:
    return ABSENT if np.isnan(value) else column.formatted(value)
