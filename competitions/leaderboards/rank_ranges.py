"""The ranks that the test set cannot tell apart, among the entries that one sight shows."""

import hashlib
from collections.abc import Sequence

import numpy as np
from django.core.cache import cache

from competitions.leaderboards.boards import Board
from competitions.leaderboards.models import Replicates
from evaluation import statistics
from evaluation.arrays import Floats

RANGED_ROWS = 50
KEPT_SECONDS = 30 * 24 * 3600


def rank_ranges(board: Board, top: Sequence[tuple[int, int]]) -> dict[int, tuple[int, int]]:
    """Best and worst rank by score id, given `Board.top`. Empty while one of these entries awaits its analysis.

    The answer depends on the leading entries alone, so it is kept under their ids, for all processes. The job that
    analyses an entry asks first, and a page computes it only when an entry has left or joined in some other way.
    """
    ranks = dict(top[:RANGED_ROWS])
    key = "rank-ranges-" + hashlib.sha256(f"{board.setup.cache_key} {ranks}".encode()).hexdigest()
    ranges: dict[int, tuple[int, int]] | None = cache.get(key)
    if ranges is None:
        stored = Replicates.objects.filter(score__in=list(ranks))
        if not ranks or stored.count() < len(ranks):
            return {}
        ranges = _ranges(ranks, {found.score_id: unpacked(found) for found in stored if found.values})
        cache.set(key, ranges, KEPT_SECONDS)
    # An entry that is ahead of none of the leaders may be ahead of no later entry either.
    return {pk: (best, board.count if worst == len(ranks) else worst) for pk, (best, worst) in ranges.items()}


def packed(values: Floats) -> bytes:
    return values.astype("<f8").tobytes()


def unpacked(replicates: Replicates) -> Floats:
    return np.frombuffer(replicates.values, dtype="<f8")


def _ranges(ranks: dict[int, int], replicates: dict[int, Floats]) -> dict[int, tuple[int, int]]:
    if not replicates:
        return {}
    # Ranks stand in for scores, so that digits beyond display precision put no entry ahead.
    found = statistics.rank_ranges(list(replicates.values()), [ranks[pk] for pk in replicates], higher_is_better=False)
    untested = len(ranks) - len(replicates)
    return {pk: (best, worst + untested) for pk, (best, worst) in zip(replicates, found, strict=True)}
