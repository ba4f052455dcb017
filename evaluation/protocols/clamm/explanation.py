"""CLaMM's result pages."""

from itertools import product

from evaluation.arrays import Floats, ratio
from evaluation.labels.explanation import ScriptExplanation
from evaluation.labels.labelling import NO_ANSWER, LabelScoredT
from evaluation.protocols.clamm.classes import ClammTruth
from evaluation.protocols.clamm.protocol import FuzzyScored
from evaluation.reports.summaries import Count, count_table
from evaluation.reports.views import Cell, LabelPair, Look, Matrix, Selection, Verdict, View

POINTS = {4: Look.RIGHT, 2: Look.RIGHT, 1: Look.FLAWED, -2: Look.WRONG}


class ClammExplanation(ScriptExplanation[LabelScoredT]):
    def summary(self) -> list[View]:
        return [*super().summary(), *self._class_distances()]

    def _class_distances(self) -> list[View]:
        table = self.measures.breakdowns.get("class_distances", {})
        means = {}
        for first, second in product(self.truth.classes, repeat=2):
            if (mean := table.get(f"{first} ↔ {second}")) is not None:
                means[first, second] = means[second, first] = mean
        if not means:
            return []
        present = {first for first, _ in means}
        names = [name for name in self.truth.classes if name in present]
        least, most = min(means.values()), max(means.values())
        cells = {
            (names.index(first), names.index(second)): Cell(
                f"{ratio(100 * mean, most):.0f}", float(ratio(most - mean, most - least))
            )
            for (first, second), mean in means.items()
        }
        note = (
            f"The mean distance between images of two scripts, in percent of the largest ({most:.3e}). "
            "A deeper shade is closer, so a good matrix has a deep diagonal."
        )
        return [Matrix("Class distances", names, names, cells, note)]


class FuzzyExplanation(ClammExplanation[FuzzyScored]):
    truth: ClammTruth

    def summary(self) -> list[View]:
        if not self.has_labels:
            return self._class_distances()
        note = (
            "Two right guesses earn 4, only the first 2, only the second 1, and neither -2. "
            f"A right first guess on an image with one label earns {self.protocol.options.single_label_points}. "
            "The confusion matrix counts first guesses, and takes either true label as right."
        )
        points = count_table("Images by points", ("Points", "Images"), self._counts(), self.chosen, note)
        return [points, self.confusions(), *self._class_distances()]

    def losses(self) -> Floats:
        return -self.columns["points"] if self.has_labels else super().losses()

    def selections(self) -> list[Selection]:
        return [count.selection(self.chosen) for count in self._counts()] if self.has_labels else []

    def verdict(self, sample: int) -> Verdict | None:
        if not self.has_labels:
            return None
        points = int(self.columns["points"][sample])
        return Verdict(_said(points), POINTS[points])

    def preview(self, sample: int) -> LabelPair:
        labels = int(self.truth.codes[sample]), int(self.truth.second_codes[sample])
        first, second = int(self.answered[sample]), int(self.scored.second_answered[sample])
        guesses = self.names(first) if second == NO_ANSWER else self.names(first, second)
        return LabelPair(self.names(*labels), guesses, first in labels)

    def _counts(self) -> list[Count]:
        return [Count(_said(points), self.columns["points"] == points, look) for points, look in POINTS.items()]


def _said(points: int) -> str:
    return "+1 point" if points == 1 else f"{points:+} points"
