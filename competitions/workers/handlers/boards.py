"""The jobs that keep leaderboards up to date after scoring."""

from competitions.catalog.models import Phase, ScoringSetup, lock_competition
from competitions.catalog.prepared import Prepared, prepare
from competitions.catalog.site_limits import scoring_caps
from competitions.catalog.versions import is_installed, live_setups, why_not_installed
from competitions.jobs.isolation import run_isolated
from competitions.jobs.models import Job, Priority
from competitions.jobs.queueing import Claim, enqueue
from competitions.leaderboards.models import Score
from competitions.leaderboards.rank_ranges import prepare_rank_ranges, request_rank_ranges
from competitions.leaderboards.recording import ADD_RANKINGS_JOB, ANALYSIS_JOB, load_result, scores_of, store_replicates
from competitions.submissions.evaluations import BATCH, UPDATE_JOB, batch_of, update_entries
from competitions.submissions.models import Evaluation, Status, Submission
from evaluation import statistics
from evaluation.arrays import Floats
from evaluation.packing import pack, unpack

OTHER_VERSION_SECONDS = 60
# What the child process hands back: replicates by subset and ranked metric.
Resampled = dict[str, dict[str, Floats]]


def analyse(claim: Claim) -> None:
    """Resamples one scored evaluation, for its intervals and for comparisons with others."""
    evaluation = _evaluation(claim)
    if not (evaluation.scored and live_setups().filter(pk=evaluation.setup_id).exists()):
        # No board will show it.
        claim.finish()
        return
    if not is_installed(evaluation.setup):
        claim.postpone(reason=why_not_installed(evaluation.setup), seconds=OTHER_VERSION_SECONDS)
        return
    prepared = prepare(evaluation.setup)
    answer = run_isolated(lambda: pack(_resample(prepared, evaluation)), in_background=True, **scoring_caps())
    _record_analysis(claim, evaluation, unpack(answer, Resampled))


def give_up_analysis(claim: Claim, fault: str) -> None:
    """The score stands, with no interval."""
    _record_analysis(claim, _evaluation(claim), {})


def _resample(prepared: Prepared, evaluation: Evaluation) -> Resampled:
    tallies = load_result(evaluation).scored.tallies
    ranked = evaluation.setup.ranked_metrics
    values = {}
    for subset, chosen in prepared.subsets.items():
        found = statistics.replicates(prepared.protocol, prepared.truth, tallies, chosen, ranked)
        values[subset] = {key: found[key] for key in ranked & found.keys()}
    return values


def _record_analysis(claim: Claim, evaluation: Evaluation, resampled: Resampled) -> None:
    with lock_competition(evaluation.submission.phase.competition_id):
        claim.finish()
        store_replicates(evaluation, resampled)
        request_rank_ranges(evaluation.submission.phase)


def _evaluation(claim: Claim) -> Evaluation:
    related = Evaluation.objects.select_related("scored", "setup__truth", "submission__phase__task")
    return related.get(pk=claim.job.target)


def compute_rank_ranges(claim: Claim) -> None:
    """Brings a phase's rank ranges up to date. One job serves all the entries that were analysed before it began."""
    phase = Phase.objects.filter(pk=claim.job.target).first()
    if not phase:
        claim.finish()
        return
    prepare_rank_ranges(phase)
    # The lock gives the competition a new revision, which drops cached pages that lack the ranges.
    # A page that finds the board changed meanwhile asks for this job again.
    with lock_competition(phase.competition_id):
        claim.finish()


def add_rankings(claim: Claim) -> None:
    """Ranks a setup's earlier entries by the metrics that an organizer has since chosen. Nothing is rescored."""
    setup = ScoringSetup.objects.select_related("phase__task").filter(pk=claim.job.target).first()
    if not setup:
        claim.finish()
        return
    added = [metric for metric, is_complete in setup.added_rankings.items() if not is_complete]
    ids = list(setup.evaluations.filter(status=Status.SCORED).values_list("pk", flat=True))
    for start in range(0, len(ids), BATCH):
        with lock_competition(setup.phase.competition_id):
            batch = setup.evaluations.in_bulk(ids[start : start + BATCH])
            scores = [score for each in batch.values() for score in scores_of(each) if score.ranking in added]
            Score.objects.bulk_create(scores, ignore_conflicts=True)
            # An analysis that has begun would miss the new scores, so it starts again.
            Job.objects.filter(kind=ANALYSIS_JOB, target__in=batch).delete()
            enqueue(ANALYSIS_JOB, batch, priority=Priority.ANALYSIS)
    with lock_competition(setup.phase.competition_id):
        claim.finish()
        setup.refresh_from_db(fields=["added_rankings"])
        setup.added_rankings |= dict.fromkeys(added, True)
        setup.save(update_fields=["added_rankings"])
        if not all(setup.added_rankings.values()):
            enqueue(ADD_RANKINGS_JOB, [setup.pk], priority=Priority.NORMAL)


def update_batch(claim: Claim) -> None:
    """Brings a batch of entries, from the target on, in step with their phase's setups, and queues the next."""
    phase = Submission.objects.select_related("phase__task").get(pk=claim.job.target).phase
    batch, following = batch_of(phase, first=claim.job.target)
    with lock_competition(phase.competition_id):
        claim.finish()
        update_entries(phase, batch)
        enqueue(UPDATE_JOB, following, priority=Priority.NORMAL)
