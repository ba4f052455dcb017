"""Brings a phase's rank ranges up to date. One job serves all the entries that were analysed before it began."""

from competitions.catalog.models import Phase, lock_competition
from competitions.jobs.queueing import Claim
from competitions.leaderboards.rank_ranges import prepare_rank_ranges


def work(claim: Claim) -> None:
    phase = Phase.objects.filter(pk=claim.job.target).first()
    if not phase:
        claim.finish()
        return
    prepare_rank_ranges(phase)
    # The lock gives the competition a new revision, which drops cached pages that lack the ranges.
    # A page that finds the board changed meanwhile asks for this job again.
    with lock_competition(phase.competition_id):
        claim.finish()


def give_up(claim: Claim, fault: str) -> None:
    """The board shows its ranks without ranges."""
    claim.finish()
