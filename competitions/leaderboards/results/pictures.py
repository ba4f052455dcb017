"""A phase's images, as result pages ask for them."""

from functools import cached_property

from competitions.catalog.images import read_image
from competitions.catalog.images.matching import images_of
from competitions.catalog.images.shelves import Shelf
from competitions.catalog.models import Phase
from evaluation.arrays import Ints
from evaluation.findings import Refusal
from evaluation.protocol import Truth
from evaluation.reports.pictures import Pictures


class PhasePictures(Pictures):
    def __init__(self, phase: Phase, truth: Truth) -> None:
        self._phase = phase
        self._truth = truth
        self._shelf = Shelf.of(phase.original.images) if phase.original.images else None

    @property
    def version(self) -> str:
        """Goes into addresses, so that a browser keeps no picture past a change of the images or of the samples."""
        return f"{self._phase.original.setup_id}-{self._shelf.key[:12]}" if self._shelf else ""

    def has(self, sample: int) -> bool:
        return self._rows is not None and bool(self._rows[sample] >= 0)

    def read(self, sample: int) -> bytes:
        picture = read_image(self._phase, self._truth, sample)
        return picture.content if picture else b""

    @cached_property
    def _rows(self) -> Ints | None:
        try:
            return images_of(self._shelf, self._truth).rows if self._shelf else None
        except Refusal:
            return None
