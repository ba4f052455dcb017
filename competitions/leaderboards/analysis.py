"""Stores the intervals and rank ranges that come from the bootstrap."""

from collections.abc import Mapping
from itertools import product

from competitions.catalog.columns import rankings_of
from competitions.catalog.models import Phase, Subset
from competitions.leaderboards.boards import Board
from competitions.leaderboards.models import Replicates
from competitions.leaderboards.rank_ranges import kept_rank_ranges, packed, update_rank_ranges
from competitions.participants.access import BoardVisibility, public_visibility
from competitions.submissions.models import Evaluation
from evaluation import statistics
from evaluation.arrays import Floats


def store_replicates(evaluation: Evaluation, found: Mapping[str, Mapping[str, Floats]]) -> None:
    """`found` is by subset and metric. A score that it lacks is marked as having no interval. Needs the lock."""
    for score in evaluation.scores.all():
        values = found.get(score.subset, {}).get(score.ranking)
        if values is not None:
            score.low, score.high = statistics.interval(values)
            score.save(update_fields=["low", "high"])
        Replicates(score=score, values=b"" if values is None else packed(values)).save()


def prepare_rank_ranges(phase: Phase) -> None:
    """Work them out for the public and for organizers, so that no page has to."""
    setup, public = phase.active_setup, public_visibility(phase)
    if not setup:
        return
    subsets = list(Subset) if setup.has_split else [Subset.PUBLIC]
    freezes = {None, public.frozen_at if public else None}
    for subset, frozen_at, ranking in product(subsets, freezes, rankings_of(phase.task, setup)):
        board = Board(phase, setup, BoardVisibility(subset, frozen_at), ranking)
        if kept_rank_ranges(board) is None:
            update_rank_ranges(board)
