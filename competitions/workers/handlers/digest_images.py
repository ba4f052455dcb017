"""Indexes a set's pictures by content, a few seconds at a time so that uploads do not wait."""

from django.db import transaction

from competitions.catalog.images.archives import ImageArchive
from competitions.catalog.images.indexing import current_index, extend_index
from competitions.catalog.models import ImageIndex, ImageSet
from competitions.jobs.queueing import Claim

TURN_SECONDS = 3


def work(claim: Claim) -> None:
    image_set = _image_set(claim)
    if image_set:
        extend_index(image_set, seconds=TURN_SECONDS)
    with transaction.atomic():
        claim.finish()
        # This queues a new job if images are left, or if the set has been replaced meanwhile.
        if image_set := _image_set(claim):
            current_index(image_set)


def give_up(claim: Claim, fault: str) -> None:
    with transaction.atomic():
        claim.finish()
        if image_set := _image_set(claim):
            problem = f"The images could not be read: {fault.splitlines()[-1]}"
            ImageIndex.objects.update_or_create(
                image_set=image_set, subject=ImageArchive.of(image_set).key, defaults={"problem": problem}
            )


def _image_set(claim: Claim) -> ImageSet | None:
    return ImageSet.objects.select_related("archive").filter(pk=claim.job.target).first()
