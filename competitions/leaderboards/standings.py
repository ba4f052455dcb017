"""Numbering a board's rows. NumPy does it several times as fast as the window functions that it would take in SQL."""

from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from django.db.models.expressions import Combinable

from evaluation.arrays import Floats, Ints

# The id and the rank of each listed score.
Places = list[tuple[int, int]]
NumberT = TypeVar("NumberT", Ints, Combinable)


class Version(NamedTuple):
    """A checksum of a board's rows, which the database can work out without ranking them."""

    row_count: int
    checksum: int


@dataclass(frozen=True)
class Standings:
    """A whole board, best first. Each array has a value for each row."""

    version: Version
    ranks: Ints
    score_ids: Ints
    sort_keys: Floats
    owners: Ints
    submissions: Ints
    methods: Ints
    # They only put the rows in order of arrival.
    times: Ints

    @classmethod
    def of(
        cls, score_ids: Ints, sort_keys: Floats, owners: Ints, submissions: Ints, methods: Ints, times: Ints
    ) -> "Standings":
        """From the scores that count, in any order."""
        best_first = np.lexsort((submissions, times, sort_keys))
        kept, ranks = ranked(sort_keys[best_first], owners[best_first])
        rows = best_first[kept]
        version = Version(len(rows), int(hashed(score_ids, owners).sum()))
        others = (values[rows] for values in (owners, submissions, methods, times))
        return cls(version, ranks, score_ids[rows], sort_keys[rows], *others)

    def places(self, rows: slice | Ints = slice(None)) -> Places:
        return list(zip(self.score_ids[rows].tolist(), self.ranks[rows].tolist(), strict=True))


def ranked(sort_keys: Floats, owners: Ints) -> tuple[Ints, Ints]:
    """Of scores that are in order, the position and the rank of each owner's first. Equal scores share a rank."""
    kept = np.sort(np.unique(owners, return_index=True)[1])
    return kept, np.searchsorted(sort_keys[kept], sort_keys[kept]) + 1


def hashed(score_id: NumberT, owner: NumberT) -> NumberT:
    """NumPy and SQL work it out alike, within 64 bits. Plain sums of different ids are too often equal."""
    spread = (score_id % 2_147_483_647 * 1_583_458_089 + owner) % 2_147_483_647
    return spread * spread % 2_147_483_629
