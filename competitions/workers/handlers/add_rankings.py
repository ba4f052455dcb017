"""Ranks a setup's earlier entries by the metrics that an organizer has since chosen. Nothing is rescored."""

from competitions.catalog.models import ScoringSetup, lock_competition
from competitions.jobs.models import Job, Priority
from competitions.jobs.queueing import Claim, enqueue
from competitions.leaderboards.models import Score
from competitions.leaderboards.recording import ADD_RANKINGS_JOB, ANALYSIS_JOB, scores_of
from competitions.submissions.evaluations import BATCH
from competitions.submissions.models import Status


def work(claim: Claim) -> None:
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


def give_up(claim: Claim, fault: str) -> None:
    """Giving up would hide the ranking for good. If this try fails too, the job is set aside for later."""
    work(claim)
