"""Keeping what the bootstrap found."""

from collections.abc import Mapping

from competitions.catalog.columns import rankings_of
from competitions.catalog.models import Phase, Subset
from competitions.leaderboards.boards import Board
from competitions.leaderboards.models import Replicates
from competitions.leaderboards.rank_ranges import RANGED_ROWS, packed, rank_ranges
from competitions.participants.access import Sight, public_sight
from competitions.submissions.models import Evaluation
from evaluation import statistics
from evaluation.arrays import Floats


def store_replicates(evaluation: Evaluation, found: Mapping[str, Mapping[str, Floats]]) -> None:
    """`found` is by subset and metric. A score that it lacks is marked as having no interval. Call it in `changing`."""
    for score in evaluation.scores.all():
        values = found.get(score.subset, {}).get(score.ranking)
        if values is not None:
            score.low, score.high = statistics.interval(values)
            score.save(update_fields=["low", "high"])
        Replicates(score=score, values=b"" if values is None else packed(values)).save()


def prepare_rank_ranges(phase: Phase, evaluation: Evaluation) -> None:
    """Work them out for the public and for organizers, so that no page has to."""
    setup, public = evaluation.setup, public_sight(phase)
    subsets = list(Subset) if setup.has_split else [Subset.PUBLIC]
    for sight in {*(Sight(subset) for subset in subsets), *([public] if public else [])}:
        for ranking in rankings_of(phase.task, setup):
            board = Board(phase, setup, sight, ranking)
            rank_ranges(board, board.top(RANGED_ROWS))
