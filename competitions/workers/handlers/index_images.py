"""Matches a phase's images to its truth, and records how they fit."""

from competitions.catalog.images.indexing import compare, save_report
from competitions.catalog.models import ImageReport, Phase, lock_competition
from competitions.jobs.queueing import Claim


def work(claim: Claim) -> None:
    phase = _phase(claim)
    if phase and phase.images and phase.setup:
        _record(claim, phase, compare(phase))
    else:
        claim.finish()


def give_up(claim: Claim, fault: str) -> None:
    if phase := _phase(claim):
        _record(claim, phase, ImageReport(problem=f"The images could not be read: {fault.splitlines()[-1]}"))
    else:
        claim.finish()


def _phase(claim: Claim) -> Phase | None:
    return Phase.objects.select_related("images__archive", "setup__truth").filter(pk=claim.job.target).first()


def _record(claim: Claim, phase: Phase, report: ImageReport) -> None:
    with lock_competition(phase.competition_id):
        claim.finish()
        save_report(phase, report)
