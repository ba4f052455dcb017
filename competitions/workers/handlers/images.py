"""The jobs that examine image sets."""

from django.db import transaction

from competitions.catalog.images.archives import ImageArchive
from competitions.catalog.images.indexing import compare, current_index, extend_index, save_report
from competitions.catalog.models import ImageIndex, ImageReport, ImageSet, Phase, lock_competition
from competitions.jobs.queueing import Claim

TURN_SECONDS = 3


def index_images(claim: Claim) -> None:
    """Matches a phase's images to its truth, and records how they fit."""
    phase = _phase(claim)
    if phase and phase.images and phase.setup:
        _record_report(claim, phase, compare(phase))
    else:
        claim.finish()


def give_up_index(claim: Claim, fault: str) -> None:
    if phase := _phase(claim):
        _record_report(claim, phase, ImageReport(problem=f"The images could not be read: {fault.splitlines()[-1]}"))
    else:
        claim.finish()


def _phase(claim: Claim) -> Phase | None:
    return Phase.objects.select_related("images__archive", "setup__truth").filter(pk=claim.job.target).first()


def _record_report(claim: Claim, phase: Phase, report: ImageReport) -> None:
    with lock_competition(phase.competition_id):
        claim.finish()
        save_report(phase, report)


def digest_images(claim: Claim) -> None:
    """Indexes a set's pictures by content, a few seconds at a time so that uploads do not wait."""
    image_set = _image_set(claim)
    if image_set:
        extend_index(image_set, seconds=TURN_SECONDS)
    with transaction.atomic():
        claim.finish()
        # This queues a new job if images are left, or if the set has been replaced meanwhile.
        if image_set := _image_set(claim):
            current_index(image_set)


def give_up_digests(claim: Claim, fault: str) -> None:
    with transaction.atomic():
        claim.finish()
        if image_set := _image_set(claim):
            problem = f"The images could not be read: {fault.splitlines()[-1]}"
            ImageIndex.objects.update_or_create(
                image_set=image_set, subject=ImageArchive.of(image_set).key, defaults={"problem": problem}
            )


def _image_set(claim: Claim) -> ImageSet | None:
    return ImageSet.objects.select_related("archive").filter(pk=claim.job.target).first()
