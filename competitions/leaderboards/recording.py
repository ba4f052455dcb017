from competitions.leaderboards.models import Score
from competitions.submissions.models import Evaluation


def enter_in_tables(evaluation: Evaluation) -> None:
    """Call it in the transaction that records the evaluation."""
    ranked = {ranking.metric for ranking in evaluation.setup.rankings}
    Score.objects.bulk_create(
        Score(
            evaluation=evaluation,
            setup=evaluation.setup,
            submission=evaluation.submission,
            subset=subset,
            ranking=column.key,
            sort_key=column.rounded(values[column.key]) * (-1 if column.higher_is_better else 1),
        )
        for subset, values in evaluation.metrics.items()
        for column in evaluation.setup.columns
        if column.key in ranked and column.key in values
    )
