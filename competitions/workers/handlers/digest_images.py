"""Indexes a set's pictures by content, a few seconds at a time so that uploads do not wait."""

from django.db import transaction

from competitions.catalog.images.indexing import extend_index
from competitions.catalog.images.shelves import Shelf
from competitions.catalog.models import ImageIndex, ImageSet
from competitions.jobs.leases import Claim

TURN_SECONDS = 3


def work(claim: Claim) -> None:
    image_set = _image_set(claim)
    if not image_set or extend_index(image_set, seconds=TURN_SECONDS):
        claim.finish()
    else:
        claim.postpone(reason="", seconds=0)


def give_up(claim: Claim, fault: str) -> None:
    with transaction.atomic():
        claim.finish()
        if image_set := _image_set(claim):
            problem = f"The images could not be read: {fault.splitlines()[-1]}"
            ImageIndex.objects.update_or_create(
                image_set=image_set, subject=Shelf.of(image_set).key, defaults={"problem": problem}
            )


def _image_set(claim: Claim) -> ImageSet | None:
    return ImageSet.objects.select_related("archive").filter(pk=claim.job.target).first()
