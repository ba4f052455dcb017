"""Fills a phase with scored entries by bulk inserts. Their scores are random, and no file stands behind them."""

from datetime import timedelta
from itertools import product

import numpy as np
from django.db import connection
from django.utils import timezone

from competitions.accounts.models import User
from competitions.catalog.models import Phase, ScoringSetup, Subset, lock_competition
from competitions.leaderboards.models import Replicates, Score
from competitions.leaderboards.rank_ranges import packed
from competitions.leaderboards.recording import scores_of
from competitions.participants.models import Team, TeamStatus
from competitions.submissions.models import Evaluation, Method, Status, Submission
from evaluation.statistics import RESAMPLES

METHODS_PER_TEAM = 4
SPAN = timedelta(days=60)
STANDARD_ERROR = 0.005
# Replicates are large, so only the leading scores get any.
RESAMPLED_SHARE = 0.03
FEWEST_RESAMPLED = 300


def fill_phase(phase: Phase, count: int, *, entries_per_method: int = 1, seed: int = 0) -> None:
    """Add `count` entries from new teams. One entry for each method makes the longest board."""
    setup = phase.active_setup
    assert setup, "The phase needs truth."
    with lock_competition(phase.competition_id):
        methods = _methods(phase, -(-count // entries_per_method))
        score_at_random(_submissions(phase, methods, count), setup, seed=seed)


def score_at_random(submissions: list[Submission], setup: ScoringSetup, *, seed: int = 0) -> None:
    """Call it in `lock_competition`."""
    generator = np.random.default_rng(seed)
    evaluations = Evaluation.objects.bulk_create(
        Evaluation(submission=submission, setup=setup, status=Status.SCORED, metrics=_metrics(setup, generator))
        for submission in submissions
    )
    scores = [score for evaluation in evaluations for score in scores_of(evaluation)]
    for score in scores:
        score.low, score.high = abs(score.sort_key) - 2 * STANDARD_ERROR, abs(score.sort_key) + 2 * STANDARD_ERROR
    Score.objects.bulk_create(scores)
    _resample_leaders(setup, max(FEWEST_RESAMPLED, round(len(submissions) * RESAMPLED_SHARE)), generator)
    if connection.vendor == "postgresql":
        # As autovacuum would have done while the entries came in.
        connection.cursor().execute("ANALYZE")


def _methods(phase: Phase, count: int) -> list[Method]:
    first = Team.objects.count() + 1
    teams = Team.objects.bulk_create(
        Team(competition_id=phase.competition_id, name=f"Generated team {first + index}", status=TeamStatus.APPROVED)
        for index in range(-(-count // METHODS_PER_TEAM))
    )
    return Method.objects.bulk_create(
        Method(team=teams[index // METHODS_PER_TEAM], name=f"Generated method {index + 1}") for index in range(count)
    )


def _submissions(phase: Phase, methods: list[Method], count: int) -> list[Submission]:
    user, _ = User.objects.get_or_create(username="generated", email="generated@example.org")
    start = timezone.now() - SPAN
    submissions = []
    for index in range(count):
        method, moment = methods[index % len(methods)], start + SPAN * index / count
        owners = {"team_id": method.team_id, "method_id": method.pk, "submitted_by_id": user.pk}
        times = {"started_at": moment, "received_at": moment}
        digest = f"{method.pk:032x}{index:032x}"
        submissions.append(Submission(phase_id=phase.pk, digest=digest, status=Status.SCORED, **owners, **times))
    return Submission.objects.bulk_create(submissions)


def _metrics(setup: ScoringSetup, generator: np.random.Generator) -> dict[str, dict[str, float]]:
    keys, skill = [column.key for column in setup.columns], generator.uniform(0.2, 0.8)
    subsets = Subset.values if setup.has_split else [Subset.PUBLIC.value]
    return {
        subset: dict(zip(keys, generator.normal(skill, 0.03, len(keys)).tolist(), strict=True)) for subset in subsets
    }


def _resample_leaders(setup: ScoringSetup, count: int, generator: np.random.Generator) -> None:
    for subset, ranking in product(Subset, setup.rankings):
        table = Score.objects.filter(setup=setup, subset=subset, ranking=ranking.metric)
        waiting = list(table.filter(replicates=None).order_by("sort_key"))
        Replicates.objects.bulk_create(
            Replicates(score=score, values=packed(generator.normal(abs(score.sort_key), STANDARD_ERROR, RESAMPLES)))
            for score in waiting[:count]
        )
        Replicates.objects.bulk_create(Replicates(score=score, values=b"") for score in waiting[count:])
