"""CVSI's result pages."""

from evaluation.labels.explanation import ScriptExplanation
from evaluation.labels.labelling import LabelScored
from evaluation.reports.views import Cell, Table, View


class CvsiExplanation(ScriptExplanation[LabelScored]):
    def summary(self) -> list[View]:
        by_triplet = [self.accuracy_table("triplet", "triplet")] if self._has_triplets else []
        return [*super().summary(), *by_triplet]

    def details(self, sample: int) -> list[View]:
        triplets = self.scored.tallies.groupings["triplet"]
        rows = [
            (Cell(triplets.names[triplets.codes[row]]), Cell(self.name(int(self.answered[row]))))
            for row in self.rows_of(sample).tolist()
        ]
        by_triplet = [Table("In each triplet", ("Triplet", "Answer"), rows)] if self._has_triplets else []
        return [self.preview(sample), *by_triplet]

    @property
    def _has_triplets(self) -> bool:
        return any(self.scored.tallies.groupings["triplet"].names)
