"""The ranks that the test set cannot tell apart: each leading row is tested against every row of its board.

The counts are kept with the rows that they cover. So a new row costs one test for each leader, and only a new leader
costs a pass over the board.
"""

import hashlib
from collections.abc import Collection
from itertools import product

import numpy as np
from django.core.cache import cache

from competitions.catalog.columns import rankings_of
from competitions.catalog.models import Phase, Subset
from competitions.catalog.sql import id_list
from competitions.jobs.models import Job, Priority
from competitions.jobs.queueing import enqueue
from competitions.leaderboards.boards import Board
from competitions.leaderboards.models import Replicates
from competitions.participants.access import BoardVisibility, public_visibility
from competitions.submissions.models import Origin
from evaluation import statistics
from evaluation.arrays import Floats, Ints

RANGES_JOB = "rank_ranges"
RANGED_ROWS = 50
# A longer board is left to a worker.
MOST_ROWS_FOR_A_PAGE = 200
ROWS_PER_READ = 100
KEPT_SECONDS = 30 * 24 * 3600
# Best and worst rank by score id.
Ranges = dict[int, tuple[int, int]]
# By score id, how many rows are significantly ahead, and how many behind.
Rivals = dict[int, Ints]


def rank_ranges(board: Board) -> Ranges:
    """Empty until every row has its interval and, on a long board, until a worker has worked the ranges out."""
    if (kept := cached_rank_ranges(board)) is not None:
        return kept
    if board.count > MOST_ROWS_FOR_A_PAGE:
        request_rank_ranges(board.phase)
        return {}
    _update_rank_ranges(board)
    return cached_rank_ranges(board) or {}


def cached_rank_ranges(board: Board) -> Ranges | None:
    """The cached ranges, or None if the board's rows have changed since."""
    version, ranges = cache.get(_key("rank-ranges", board), (None, None))
    return ranges if version == board.version else None


def request_rank_ranges(phase: Phase) -> None:
    # Page views call this too, and must not wait for the database's write lock.
    if not Job.objects.filter(kind=RANGES_JOB, target=phase.pk).exists():
        enqueue(RANGES_JOB, [phase.pk], priority=Priority.ANALYSIS)


def _update_rank_ranges(board: Board) -> None:
    """It does nothing while a row awaits its analysis. Reported rows are not tested, and only take up places."""
    places, version = board.standings.places(), board.standings.version
    unanalysed = dict(board.table.filter(replicates=None).values_list("pk", "submission__origin"))
    positions = {pk: at for at, (pk, _) in enumerate(places, 1) if unanalysed.get(pk) != Origin.REPORTED}
    rows = set(positions)
    if not rows.isdisjoint(unanalysed):
        return
    leaders = {score_id: rank for score_id, rank in places[:RANGED_ROWS] if score_id in rows}
    earlier_rows, earlier = cache.get(_key("rivals", board), (set(), {}))
    # What a removed entry added to the counts can no longer be worked out.
    gone = earlier_rows - rows
    is_known = not gone or Replicates.objects.filter(score__in=id_list(gone)).count() == len(gone)
    staying = earlier.keys() & leaders if is_known else set()
    joined, left = _rivals(staying, rows - earlier_rows), _rivals(staying, gone)
    rivals = {pk: earlier[pk] + joined[pk] - left[pk] for pk in staying} | _rivals(set(leaders) - staying, rows)
    tested = list(positions.values())
    # A tie with a reported row shares its rank.
    ranges = {pk: (min(tested[ahead], leaders[pk]), tested[-1 - behind]) for pk, (ahead, behind) in rivals.items()}
    cache.set(_key("rivals", board), (rows, rivals), KEPT_SECONDS)
    cache.set(_key("rank-ranges", board), (tuple(version), ranges), KEPT_SECONDS)


def packed(values: Floats) -> bytes:
    return values.astype("<f8").tobytes()


def unpacked(values: bytes | memoryview) -> Floats:
    return np.frombuffer(values, dtype="<f8")


def _rivals(leaders: Collection[int], rows: Collection[int]) -> Rivals:
    """For each leader with an interval, how many of these rows are significantly ahead of it, and how many behind."""
    own, ordered = _stored_replicates(leaders), sorted(rows)
    counts = np.zeros((len(own), 2), dtype=np.int64)
    for start in range(0, len(ordered) if own else 0, ROWS_PER_READ):
        if others := _stored_replicates(ordered[start : start + ROWS_PER_READ]):
            counts += statistics.count_rivals(own.values(), others.values())
    return dict(zip(own, counts, strict=True))


def _stored_replicates(score_ids: Collection[int]) -> dict[int, tuple[Floats, float]]:
    """With each one's merit at display precision, so that hidden digits put no entry ahead."""
    stored = Replicates.objects.filter(score__in=score_ids).values_list("score", "values", "score__sort_key")
    return {score_id: (unpacked(values), -sort_key) for score_id, values, sort_key in stored if values}


def _key(kind: str, board: Board) -> str:
    """Organizers and the public share one cache entry, since they see the same rows unless the board is frozen."""
    visibility = board.visibility
    name = f"{board.setup.cache_key} {board.phase.pk} {visibility.subset} {visibility.frozen_at} {board.ranking.metric}"
    name += f" {board.division.slug}" if board.division else ""
    return f"{kind}-{hashlib.sha256(name.encode()).hexdigest()}"


def prepare_rank_ranges(phase: Phase) -> None:
    """Work them out for the public and for organizers, so that no page has to."""
    setup, public = phase.active_setup, public_visibility(phase)
    if not setup:
        return
    subsets = list(Subset) if setup.has_split else [Subset.PUBLIC]
    freezes = {None, public.frozen_at if public else None}
    for subset, frozen_at, ranking in product(subsets, freezes, rankings_of(phase.task, setup)):
        board = Board(phase, setup, BoardVisibility(subset, frozen_at), ranking)
        for each in (board, *map(board.within, board.divisions)):
            if cached_rank_ranges(each) is None:
                _update_rank_ranges(each)
