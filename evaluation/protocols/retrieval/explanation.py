"""Result pages: each query beside its nearest samples."""

from functools import cached_property

import numpy as np

from evaluation.arrays import Ints
from evaluation.findings import counted
from evaluation.labels.labelling import LabelTruth
from evaluation.protocol import Scored
from evaluation.protocols.retrieval.protocol import MAP
from evaluation.reports.explanation import Explanation
from evaluation.reports.summaries import Count, count_table
from evaluation.reports.views import LabelPair, Look, SampleList, Selection, Verdict, View


class RetrievalExplanation(Explanation[LabelTruth, Scored]):
    noun = "image"
    loss_note = "By their average precision with each image as the query."

    def summary(self) -> list[View]:
        nearest = count_table("Each query's nearest image", ("Outcome", "Images"), self._counts(), self.chosen)
        return [nearest, *super().summary()]

    def selections(self) -> list[Selection]:
        return [count.selection(self.chosen) for count in self._counts()]

    def verdict(self, sample: int) -> Verdict:
        precision = self.sample_metrics[MAP][sample]
        if np.isnan(precision):
            return Verdict("Alone in its class", Look.IGNORED)
        look = Look.RIGHT if np.isclose(precision, 1) else Look.FLAWED if self.columns["top1"][sample] else Look.WRONG
        return Verdict(f"Average precision {MAP.formatted(precision)}", look)

    def preview(self, sample: int) -> LabelPair:
        """Its class, and that of its nearest image."""
        own, found = self._class(sample), "".join(map(self._class, self._nearest(sample)[:1]))
        return LabelPair(own, found, is_right=own == found)

    def details(self, sample: int) -> list[View]:
        own = self._class(sample)
        verdicts = {
            other: Verdict(
                f"{place}. Class {self._class(other)}", Look.RIGHT if self._class(other) == own else Look.WRONG
            )
            for place, other in enumerate(self._nearest(sample), 1)
        }
        classmates = counted(self._class_sizes[self.truth.codes[sample]] - 1, "other image")
        note = f"The query is of class {own}, which has {classmates} here. Among equal distances they come last."
        return [SampleList("Nearest images", verdicts, note)]

    def _nearest(self, sample: int) -> list[int]:
        return list(self.split.details["nearest"][sample].tolist())

    def _class(self, sample: int) -> str:
        return self.truth.classes[int(self.truth.codes[sample])]

    @cached_property
    def _class_sizes(self) -> Ints:
        return np.bincount(self.truth.codes[self.chosen])

    def _counts(self) -> list[Count]:
        is_query, is_right = self.columns["queries"] > 0, self.columns["top1"] > 0
        return [
            Count("Nearest is of its class", is_right, Look.RIGHT),
            Count("Nearest is of another class", is_query & ~is_right, Look.WRONG),
            Count("Alone in its class", ~is_query, Look.IGNORED),
        ]
