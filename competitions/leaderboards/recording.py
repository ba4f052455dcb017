from competitions.jobs.models import Priority
from competitions.jobs.queueing import enqueue
from competitions.leaderboards.models import Score
from competitions.submissions.models import Evaluation

ANALYSIS_JOB = "analyse"


def enter_in_tables(evaluation: Evaluation) -> None:
    """Call it in the transaction that records the evaluation. Its intervals follow when no score is waiting."""
    if Score.objects.bulk_create(scores_of(evaluation)):
        enqueue(ANALYSIS_JOB, [evaluation.pk], priority=Priority.ANALYSIS)


def scores_of(evaluation: Evaluation) -> list[Score]:
    """One unsaved score for each subset and ranking that the evaluation has a value for."""
    ranked = {ranking.metric for ranking in evaluation.setup.rankings}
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
