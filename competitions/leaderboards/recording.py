"""Giving scored entries their rows in the ranked tables."""

from competitions.catalog.models import Task, lock_competition
from competitions.catalog.versions import live_setups
from competitions.jobs.models import Priority
from competitions.jobs.queueing import enqueue
from competitions.leaderboards.models import Score
from competitions.submissions.models import Evaluation

ANALYSIS_JOB = "analyse"
ADD_RANKINGS_JOB = "add_rankings"


def enter_in_tables(evaluation: Evaluation) -> None:
    """Call it in the transaction that records the evaluation. Its intervals follow when no score is waiting."""
    evaluation.setup.refresh_from_db(fields=["added_rankings"])
    if Score.objects.bulk_create(scores_of(evaluation)):
        enqueue(ANALYSIS_JOB, [evaluation.pk], priority=Priority.ANALYSIS)


def request_rankings(task: Task) -> None:
    """Have earlier entries ranked by the metrics that the organizer has newly chosen."""
    setups = live_setups().filter(phase__task=task)
    if not any(setup.unranked(task.rankings) for setup in setups):
        return
    with lock_competition(task.competition_id):
        for setup in setups.all():
            if added := setup.unranked(task.rankings):
                setup.added_rankings |= dict.fromkeys(added, False)
                setup.save(update_fields=["added_rankings"])
                enqueue(ADD_RANKINGS_JOB, [setup.pk], priority=Priority.NORMAL)


def scores_of(evaluation: Evaluation) -> list[Score]:
    """One unsaved score for each subset and ranking that the evaluation has a value for."""
    ranked = evaluation.setup.ranked_metrics
    return [
        Score(
            evaluation_id=evaluation.pk,
            setup_id=evaluation.setup_id,
            submission_id=evaluation.submission_id,
            subset=subset,
            ranking=column.key,
            sort_key=column.rounded(values[column.key]) * (-1 if column.higher_is_better else 1),
        )
        for subset, values in evaluation.metrics.items()
        for column in evaluation.setup.columns
        if column.key in ranked and column.key in values
    ]
