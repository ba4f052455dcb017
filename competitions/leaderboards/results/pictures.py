"""A phase's images, as one reader of its result pages may see them."""

from functools import cached_property

from competitions.catalog.images.archives import ImageArchive, image_rows
from competitions.catalog.images.closed import ClosedImages, closed_images
from competitions.catalog.images.indexing import as_numbers, current_index, digests_in
from competitions.catalog.images.pictures import Picture, digest_of, for_browsers
from competitions.catalog.models import ImageSet, Phase
from competitions.participants.access import Viewer, may_see_closed_images
from evaluation.arrays import Ints
from evaluation.findings import Refusal
from evaluation.formats.names import UNKNOWN
from evaluation.protocol import Truth
from evaluation.reports.pictures import Pictures


class PhasePictures(Pictures):
    """`truth` has the samples' real names, not a run's aliases."""

    def __init__(self, viewer: Viewer, phase: Phase, truth: Truth) -> None:
        self._viewer = viewer
        self._phase = phase.original
        self._truth = truth
        self._image_archive = ImageArchive.of(self._phase.images) if self._phase.images else None
        self.version = self._image_archive.key[:12] if self._image_archive else ""

    def has(self, sample: int) -> bool:
        return self._row(sample) >= 0 and not self.is_withheld(sample)

    @property
    def are_held_back(self) -> bool:
        return self._rows is not None and not self._closed.is_complete

    def is_withheld(self, sample: int) -> bool:
        row = self._row(sample)
        if self.are_held_back:
            return row >= 0
        return row >= 0 and self._digests is not None and bool(self._closed.phase_with(self._digests[row : row + 1]))

    def may_trace(self, sample: int) -> bool:
        """Whether to send an image of its truth or answer. Unlike `is_withheld`, it reads the picture if it must."""
        if self._is_index_enough or not self.has(sample):
            return not self.is_withheld(sample)
        return self.picture(sample) is not None

    def read(self, sample: int) -> bytes:
        picture = self.picture(sample)
        return picture.content if picture else b""

    def picture(self, sample: int) -> Picture | None:
        if not (self._image_archive and self.has(sample)):
            return None
        try:
            content = self._image_archive.read(self._row(sample))
        except Refusal:
            return None
        if not self._is_index_enough and self._closed.phase_with(as_numbers(digest_of(content))):
            return None
        return for_browsers(content)

    def _row(self, sample: int) -> int:
        return UNKNOWN if self._rows is None else int(self._rows[sample])

    @property
    def _is_index_enough(self) -> bool:
        """A folder's files can change after they were indexed."""
        if not (self._image_archive and self._closed.sets):
            return True
        return self._digests is not None and not self._image_archive.folder

    @cached_property
    def _rows(self) -> Ints | None:
        try:
            return image_rows(self._image_archive, self._truth) if self._image_archive else None
        except Refusal:
            return None

    @cached_property
    def _closed(self) -> ClosedImages:
        if may_see_closed_images(self._viewer):
            return ClosedImages([], is_complete=True)
        return closed_images(self._viewer.competition.pk)

    @cached_property
    def _digests(self) -> Ints | None:
        """None until the set is indexed, which it never is on a site with no closed set."""
        if not self._closed.sets:
            return None
        image_sets = ImageSet.objects.select_related("archive", "index").defer("index__digests")
        index = current_index(image_sets.get(phases=self._phase))
        is_ready = index and index.is_complete and self._image_archive and index.subject == self._image_archive.key
        return digests_in(index) if index and is_ready else None
