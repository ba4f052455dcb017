"""Result pages of `binarization`: which text pixels were found, missed and invented."""

from functools import partial

from evaluation.arrays import Floats
from evaluation.bases.files import FileScored, FileTruth
from evaluation.protocols.binarization.protocol import Binarization
from evaluation.reports.explanation import Explanation
from evaluation.reports.images import ImageDifference
from evaluation.reports.summaries import Count, count_table
from evaluation.reports.views import Cell, Look, Table, Verdict, View


class BinarizationExplanation(Explanation[FileTruth, FileScored]):
    noun = "page"
    page_size = 24
    protocol: Binarization

    def summary(self) -> list[View]:
        counts = [
            Count("Text that was found", self.columns["found"], Look.RIGHT),
            Count("Text that was missed", self.columns["missed"], Look.MISSED),
            Count("Background taken for text", self.columns["false"], Look.WRONG),
        ]
        note = "These are summed over the pages, while each score is a mean of the pages' own scores."
        return [count_table("Pixels", ("Outcome", "Pixels"), counts, self.chosen, note), *super().summary()]

    def orders(self) -> dict[str, Floats]:
        return {
            "Lowest recall": self.columns["recall"],
            "Lowest precision": self.columns["precision"],
            "Highest DRD": -self.columns["drd"],
        }

    def verdict(self, sample: int) -> Verdict | None:
        return super().verdict(sample) if sample in self.scored.files else Verdict("No answer", Look.MISSED)

    def preview(self, sample: int) -> ImageDifference:
        truth = partial(self.protocol.true_content, self.truth, sample)
        answer = partial(self.protocol.given_content, self.scored, sample)
        return ImageDifference(self.truth.sizes[sample], truth, answer)

    def details(self, sample: int) -> list[View]:
        rows = [
            (Cell(each.label), Cell(each.formatted(values[sample]))) for each, values in self.sample_metrics.items()
        ]
        return [self.preview(sample), Table("On this page alone", ("Metric", "Value"), rows)]
