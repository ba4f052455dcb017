"""CLaMM's result pages."""

from itertools import product
from typing import Any

import numpy as np

from evaluation.arrays import Floats, ratio
from evaluation.labels.explanation import ScriptExplanation
from evaluation.labels.labelling import NO_ANSWER, NOT_A_CLASS, LabelScored, LabelTruth
from evaluation.pipeline import Measures
from evaluation.protocol import AnyProtocol
from evaluation.protocols.clamm.classes import ClammTruth
from evaluation.protocols.clamm.protocol import RETRIEVAL_MAP, FuzzyScored
from evaluation.reports.explanation import Explanation
from evaluation.reports.report import AnyExplanation
from evaluation.reports.summaries import Count, count_table
from evaluation.reports.views import Cell, LabelPair, Look, Matrix, Selection, Verdict, View

POINTS = {4: Look.RIGHT, 2: Look.RIGHT, 1: Look.FLAWED, -2: Look.WRONG}


class DistanceExplanation(Explanation[ClammTruth, LabelScored]):
    """Of an entry that has distances and no labels."""

    noun = "image"
    loss_note = "By their average precision with each image as the query."

    def summary(self) -> list[View]:
        return _class_distances(self.truth, self.measures)

    def losses(self) -> Floats:
        return 1 - self.sample_metrics[RETRIEVAL_MAP]

    def verdict(self, sample: int) -> Verdict:
        if np.isnan(precision := self.sample_metrics[RETRIEVAL_MAP][sample]):
            return Verdict("No other image of its script", Look.IGNORED)
        return Verdict(f"Average precision {precision:.4f}")

    def preview(self, sample: int) -> LabelPair:
        codes = dict.fromkeys([self.truth.codes[sample], self.truth.second_codes[sample]])
        return LabelPair(", ".join(self.truth.classes[code] for code in codes), NOT_A_CLASS[NO_ANSWER], is_right=False)


class CrispExplanation(ScriptExplanation[LabelScored]):
    def summary(self) -> list[View]:
        return [*super().summary(), *_class_distances(self.truth, self.measures)]


class FuzzyExplanation(ScriptExplanation[FuzzyScored]):
    truth: ClammTruth
    solved_loss = -2

    def true_labels(self) -> list[str]:
        return list(map(self.names, self.truth.codes.tolist(), self.truth.second_codes.tolist()))

    def summary(self) -> list[View]:
        note = (
            "Two right guesses earn 4, only the first 2, only the second 1, and neither -2. "
            f"A right first guess on an image with one label earns {self.protocol.options.single_label_points}. "
            "The confusion matrix counts first guesses, and takes either true label as right."
        )
        points = count_table("Images by points", ("Points", "Images"), self._counts(), self.chosen, note)
        return [points, self.confusions(), *_class_distances(self.truth, self.measures)]

    def losses(self) -> Floats:
        return -self.columns["points"]

    def selections(self) -> list[Selection]:
        return [count.selection(self.chosen) for count in self._counts()]

    def verdict(self, sample: int) -> Verdict:
        points = int(self.columns["points"][sample])
        return Verdict(_said(points), POINTS[points])

    def preview(self, sample: int) -> LabelPair:
        labels = int(self.truth.codes[sample]), int(self.truth.second_codes[sample])
        first, second = int(self.answered[sample]), int(self.scored.second_answered[sample])
        guesses = self.names(first) if second == NO_ANSWER else self.names(first, second)
        return LabelPair(self.names(*labels), guesses, first in labels)

    def _counts(self) -> list[Count]:
        return [Count(_said(points), self.columns["points"] == points, look) for points, look in POINTS.items()]


def explain_crisp(protocol: AnyProtocol, truth: ClammTruth, scored: LabelScored, *rest: Any) -> AnyExplanation:
    """An entry without labels has no tallies but those of each split."""
    return (CrispExplanation if scored.tallies.columns else DistanceExplanation)(protocol, truth, scored, *rest)


def explain_fuzzy(protocol: AnyProtocol, truth: ClammTruth, scored: FuzzyScored, *rest: Any) -> AnyExplanation:
    return (FuzzyExplanation if scored.tallies.columns else DistanceExplanation)(protocol, truth, scored, *rest)


def _class_distances(truth: LabelTruth, measures: Measures) -> list[View]:
    table = measures.breakdowns.get("class_distances", {})
    means = {}
    for first, second in product(truth.classes, repeat=2):
        if (mean := table.get(f"{first} ↔ {second}")) is not None:
            means[first, second] = means[second, first] = mean
    if not means:
        return []
    present = {first for first, _ in means}
    names = [name for name in truth.classes if name in present]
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


def _said(points: int) -> str:
    return "+1 point" if points == 1 else f"{points:+} points"
