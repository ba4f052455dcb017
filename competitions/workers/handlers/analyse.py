"""Resamples one scored evaluation, for its intervals and for comparisons with others."""

from django.conf import settings
from msgspec import Struct

from competitions.catalog.models import lock_competition
from competitions.catalog.prepared import Prepared, prepare
from competitions.catalog.versions import is_installed, live_setups, why_not_installed
from competitions.jobs.isolation import run_isolated
from competitions.jobs.queueing import Claim
from competitions.leaderboards.rank_ranges import request_rank_ranges
from competitions.leaderboards.recording import load_result, store_replicates
from competitions.submissions.models import Evaluation
from evaluation import statistics
from evaluation.arrays import Floats
from evaluation.packing import pack, unpack

OTHER_VERSION_SECONDS = 60


class Resampled(Struct):
    """What the child process hands back: replicates by subset and ranked metric."""

    values: dict[str, dict[str, Floats]]


def work(claim: Claim) -> None:
    evaluation = _evaluation(claim)
    if not (evaluation.scored and live_setups().filter(pk=evaluation.setup_id).exists()):
        # No board will show it.
        claim.finish()
        return
    if not is_installed(evaluation.setup):
        claim.postpone(reason=why_not_installed(evaluation.setup), seconds=OTHER_VERSION_SECONDS)
        return
    prepared = prepare(evaluation.setup)
    answer = run_isolated(
        lambda: pack(_resample(prepared, evaluation)),
        seconds=settings.SCORING_SECONDS,
        megabytes=settings.SCORING_MEGABYTES,
    )
    _record(claim, evaluation, unpack(answer, Resampled))


def give_up(claim: Claim, fault: str) -> None:
    """The score stands, with no interval."""
    _record(claim, _evaluation(claim), Resampled({}))


def _resample(prepared: Prepared, evaluation: Evaluation) -> Resampled:
    tallies = load_result(evaluation).scored.tallies
    ranked = evaluation.setup.ranked_metrics
    values = {}
    for subset, chosen in prepared.subsets.items():
        found = statistics.replicates(prepared.protocol, prepared.truth, tallies, chosen, ranked)
        values[subset] = {key: found[key] for key in ranked & found.keys()}
    return Resampled(values)


def _record(claim: Claim, evaluation: Evaluation, resampled: Resampled) -> None:
    with lock_competition(evaluation.submission.phase.competition_id):
        claim.finish()
        store_replicates(evaluation, resampled.values)
        request_rank_ranges(evaluation.submission.phase)


def _evaluation(claim: Claim) -> Evaluation:
    related = Evaluation.objects.select_related("scored", "setup__truth", "submission__phase__task")
    return related.get(pk=claim.job.target)
