from evaluation.bases.values import ValueTruth
from evaluation.reports.explanation import Explanation
from evaluation.reports.views import LabelPair
from rubric_manuscript_dating.protocol import ScoredYears


class DatingExplanation(Explanation[ValueTruth[int], ScoredYears]):
    noun = "manuscript"

    def preview(self, sample: int) -> LabelPair:
        true, answered = self.truth.values[sample], self.scored.answers[sample]
        return LabelPair(str(true), str(answered or "(no answer)"), is_right=true == answered)
