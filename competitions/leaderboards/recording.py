"""What is stored of a scored entry: its rows in the ranked tables, their intervals, and its tallies and details."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Generic

from django.utils import timezone
from msgspec import Struct

from competitions.catalog.models import Phase, ScoringSetup, Task, lock_competition
from competitions.catalog.prepared import configured_protocol, files_by_name
from competitions.catalog.storage import stored_chunks
from competitions.catalog.versions import live_setups
from competitions.jobs.models import Priority
from competitions.jobs.queueing import enqueue
from competitions.leaderboards.models import Replicates, Score
from competitions.leaderboards.rank_ranges import packed
from competitions.submissions.evaluations import setups_of
from competitions.submissions.kinds import kind_of
from competitions.submissions.models import Evaluation, Status, Submission
from evaluation import statistics
from evaluation.arrays import Floats
from evaluation.formats.files import InputFile
from evaluation.packing import unpack
from evaluation.protocol import ScoredT
from evaluation.registry import protocol_class

ANALYSIS_JOB = "analyse"
ADD_RANKINGS_JOB = "add_rankings"


def record_scores(evaluation: Evaluation) -> None:
    """Call it in the transaction that records the evaluation. Its intervals follow when no score is waiting."""
    evaluation.setup.refresh_from_db(fields=["added_rankings"])
    if Score.objects.bulk_create(scores_of(evaluation)) and not evaluation.submission.is_reported:
        enqueue(ANALYSIS_JOB, [evaluation.pk], priority=Priority.ANALYSIS)


def record_reported(phase: Phase, entries: Sequence[Submission]) -> None:
    """Rank new reported entries at once, also under a rescoring or an upgrade that is under way. Needs the lock."""
    for setup in ScoringSetup.objects.filter(pk__in=setups_of(phase)):
        done = {"setup": setup, "status": Status.SCORED, "finished_at": timezone.now()}
        evaluations = Evaluation.objects.bulk_create(
            Evaluation(submission=entry, metrics=entry.reported_metrics(setup), **done) for entry in entries
        )
        Score.objects.bulk_create(score for evaluation in evaluations for score in scores_of(evaluation))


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


def store_replicates(evaluation: Evaluation, found: Mapping[str, Mapping[str, Floats]]) -> None:
    """`found` is by subset and metric. A score that it lacks is marked as having no interval. Needs the lock."""
    for score in evaluation.scores.all():
        values = found.get(score.subset, {}).get(score.ranking)
        if values is not None:
            score.low, score.high = statistics.interval(values)
            score.save(update_fields=["low", "high"])
        Replicates(score=score, values=b"" if values is None else packed(values)).save()


class StoredResult(Struct, Generic[ScoredT]):
    """`breakdowns` are by subset. Some need the submission itself, so result pages could not work them out."""

    scored: ScoredT
    breakdowns: dict[str, dict[str, dict[str, float]]]


def load_result(evaluation: Evaluation) -> StoredResult[Any]:
    assert evaluation.scored, "Only a scored evaluation has tallies."
    scored_type = protocol_class(evaluation.setup.protocol).scored_type
    content = b"".join(stored_chunks(evaluation.scored))
    return unpack(content, StoredResult[scored_type], partial(_answer_file, evaluation))  # type: ignore[valid-type]


def _answer_file(evaluation: Evaluation, name: str) -> InputFile:
    setup, submission = evaluation.setup, evaluation.submission
    protocol = configured_protocol(setup.protocol, setup.options, setup.limits)
    return files_by_name(protocol, protocol.parts, list(kind_of(submission).files_to_score(submission)))[name]
