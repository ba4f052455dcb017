"""The numbers of an overall ranking, in arrays. No name is read for them."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from operator import attrgetter
from typing import Any

import numpy as np
from django.db.models import Q
from msgspec import structs
from numpy.typing import NDArray

from competitions.catalog.models import BoardRows, Mean, MissingTask, OverallRanking
from competitions.leaderboards.boards import Board
from competitions.leaderboards.fetching import FLOAT, INTEGER, TIME, arrays_of
from competitions.leaderboards.standings import ranked
from competitions.submissions.finals import unnamed_at_deadline
from competitions.submissions.models import Method, Visibility
from evaluation.arrays import Bools, Floats, Ints
from evaluation.protocol import Metric

MEAN_RANK = Metric("mean_rank", "Mean rank", decimals=2, higher_is_better=False)


@dataclass(frozen=True)
class OverallStandings:
    """Best first, and then those with no rank. Where there is none, a rank or an id is 0 and a score is NaN."""

    ranks: Ints
    means: Floats
    # False for a team's row.
    is_one_method: Bools
    # These have a column for each task.
    submissions: Ints
    task_ranks: Ints
    scores: Floats


def mean_metric(ranking: OverallRanking, boards: list[Board]) -> Metric:
    """A mean has more digits than the scores. With none more, means of 1.5, 2 and 2.5 errors would share a rank."""
    if ranking.mean == Mean.RANK:
        return MEAN_RANK
    finest = max((board.metric for board in boards), key=attrgetter("significant", "decimals"))
    return structs.replace(finest, decimals=finest.decimals + len(str(len(boards) - 1)))


def overall_standings(ranking: OverallRanking, boards: list[Board]) -> OverallStandings:
    apart = _methods_apart(ranking) if ranking.rows == BoardRows.TEAM else None
    best = [_best_entries(board, apart) for board in boards]
    owners, first_seen = np.unique(np.concatenate([found[0] for found in best]), return_index=True)
    shape = len(owners), len(boards)
    submissions, task_ranks, scores = np.zeros(shape, np.int64), np.zeros(shape, np.int64), np.full(shape, np.nan)
    for task, (entrants, entries, ranks, values) in enumerate(best):
        if len(entrants) and ranking.missing != MissingTask.UNRANKED:
            if ranking.mean == Mean.RANK:
                task_ranks[:, task] = len(entrants) + 1
            else:
                scores[:, task] = values[-1] if ranking.missing == MissingTask.WORST else 0
        rows = np.searchsorted(owners, entrants)
        submissions[rows, task], task_ranks[rows, task], scores[rows, task] = entries, ranks, values
    counted = np.where(task_ranks, task_ranks, np.nan) if ranking.mean == Mean.RANK else scores
    metric = mean_metric(ranking, boards)
    means = _means(counted[:, submissions.any(axis=0)], metric)
    sort_keys = -means if metric.higher_is_better else means
    order = np.lexsort((first_seen, sort_keys))
    ranks = np.where(np.isnan(means[order]), 0, np.searchsorted(sort_keys[order], sort_keys[order]) + 1)
    return OverallStandings(
        ranks, means[order], owners[order] > 0, submissions[order], task_ranks[order], scores[order]
    )


def _methods_apart(ranking: OverallRanking) -> list[int]:
    """Where rows are teams, each baseline has a row, and so has each anonymous method.

    If that shared a row with another method of its team, naming the one would unmask the other. It keeps its row
    if it is named after the last deadline, or a team could choose its rank once it knows the scores.
    """
    methods = Method.objects.filter(team__competition=ranking.competition_id)
    apart = methods.filter(~Q(visibility=Visibility.PUBLIC) | Q(team__is_baseline=True)).values_list("pk", flat=True)
    last = ranking.closed_last()
    return [*apart, *(unnamed_at_deadline(last) if last else ())]


def _best_entries(board: Board, apart: list[int] | None) -> tuple[Ints, Ints, Ints, Floats]:
    """Each owner with its best entry, rank and score, best first. An owner is a method's id, or minus a team's."""
    entry = ("submission", INTEGER), ("submission__received_at", TIME), ("sort_key", FLOAT)
    owner = ("submission__method", INTEGER), ("submission__team", INTEGER)
    submissions, times, sort_keys, methods, teams = arrays_of(board.ranked_scores(in_bulk=True), *entry, *owner)
    owners = methods if apart is None else np.where(np.isin(methods, apart), methods, -teams)
    best_first = np.lexsort((submissions, times, sort_keys))
    kept, ranks = ranked(sort_keys[best_first], owners[best_first])
    rows, metric = best_first[kept], board.metric
    scores = _each(metric.rounded, -sort_keys[rows] if metric.higher_is_better else sort_keys[rows])
    return owners[rows], submissions[rows], ranks, scores


def _means(values: Floats, metric: Metric) -> Floats:
    """Of each row. In binary, 0.1 + 0.2 and 0.15 + 0.15 differ, which could break a tie."""
    totals = _each(lambda value: Decimal(str(value)), values).sum(axis=1)
    return _each(metric.rounded, (totals / values.shape[1]).astype(float))


def _each(function: Callable[[float], Any], values: Floats) -> NDArray[Any]:
    """Rounded numbers repeat, so the function is called once for each that differs."""
    distinct, which = np.unique(values.ravel(), return_inverse=True)
    return np.array(list(map(function, distinct.tolist())))[which].reshape(values.shape)
