"""Result pages of `segmentation`: each class's IoU, the confusions, and a map of the errors."""

from functools import cached_property, partial
from itertools import chain, combinations, cycle
from math import dist

import numpy as np

from evaluation.arrays import Floats, ratio
from evaluation.bases.files import FileScored, FileTruth
from evaluation.protocols.segmentation.protocol import NO_ANSWER, Segmentation
from evaluation.reports.explanation import Explanation
from evaluation.reports.images import ImageDifference
from evaluation.reports.summaries import confusions
from evaluation.reports.views import Cell, Look, Table, Verdict, View
from evaluation.tallies import Totals

# For classes that have no colours of their own. The first is usually the background.
FIRST_COLOUR = "#ffffff"
COLOURS = ("#3b6fb6", "#e08a1e", "#3d9970", "#b5485d", "#8467b8", "#8c6239", "#e377c2", "#b5b524", "#27b4c4", "#222222")
# Codes such as #000001 and #000008 look alike, so COLOURS stand in for them.
LEAST_COLOUR_DISTANCE = 32
BACKGROUND_NAMES = ("background", "bg")


class SegmentationExplanation(Explanation[FileTruth, FileScored]):
    noun = "page"
    page_size = 24
    protocol: Segmentation

    def summary(self) -> list[View]:
        tallies, names = self.scored.tallies, [*self.protocol.classes.names, NO_ANSWER]
        true, given = np.divmod(tallies.groupings["cell"].codes, len(names))
        matrix = confusions(true, given, tallies.row_samples(), self.chosen, names.__getitem__, self.columns["pixels"])
        return [self._by_class("By class", self.chosen.astype(np.float64)), matrix]

    def verdict(self, sample: int) -> Verdict | None:
        return super().verdict(sample) if sample in self.scored.files else Verdict("No answer", Look.MISSED)

    def preview(self, sample: int) -> ImageDifference:
        truth = partial(self.protocol.true_content, self.truth, sample)
        answer = partial(self.protocol.given_content, self.scored, sample)
        names = [name.casefold() for name in self._colours]
        background = next((place for place, name in enumerate(names) if name in BACKGROUND_NAMES), None)
        has_ignored = bool(self.protocol.options.ignore)
        return ImageDifference(self.truth.sizes[sample], truth, answer, self._colours, background, has_ignored)

    def details(self, sample: int) -> list[View]:
        alone = (np.arange(len(self.chosen)) == sample).astype(np.float64)
        return [self.preview(sample), self._by_class("On this page alone", alone)]

    @cached_property
    def _colours(self) -> dict[str, str]:
        classes = self.protocol.classes
        own = [bytes.fromhex(colour[1:]) for colour in classes.colours]
        are_distinct = own and all(dist(*pair) >= LEAST_COLOUR_DISTANCE for pair in combinations(own, 2))
        colours = classes.colours if are_distinct else chain([FIRST_COLOUR], cycle(COLOURS))
        return dict(zip(classes.names, colours, strict=False))

    def _by_class(self, title: str, weights: Floats) -> Table:
        right, true, given = self.protocol.by_class(Totals(self.scored.tallies, weights))
        columns = ratio(right, true + given - right), ratio(right, given), ratio(right, true)
        rows = [
            [Cell(self.protocol.classes.names[place]), *(Cell(f"{column[place]:.4f}") for column in columns)]
            for place in np.flatnonzero(true).tolist()
        ]
        return Table(title, ("Class", "IoU", "Precision", "Recall"), rows)
