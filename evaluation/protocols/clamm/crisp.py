"""CLaMM task 1: one script type for each image."""

import numpy as np

from evaluation.arrays import Floats
from evaluation.labels import labelling
from evaluation.labels.labelling import NO_ANSWER, LabelScored
from evaluation.protocol import Metric
from evaluation.protocols.clamm.base import DISTANCE_METRICS, DISTANCE_RANKINGS, DISTANCES_HELP, Clamm, ClammOptions
from evaluation.protocols.clamm.classes import ClammTruth
from evaluation.protocols.clamm.submission import ClammAnswers
from evaluation.tallies import Tallies, Totals

MOST_CLASS_COLUMNS = 15


class Crisp(Clamm[ClammOptions, LabelScored]):
    title = "CLaMM crisp script classification"
    submission_help = f"""\
**Labels**: a CSV file with each image's class, by name or by its number in this task's list of classes. Check that
list, as the editions of CLaMM numbered the scripts differently. A weight for each class works too.

```
FILENAME,SCRIPT_TYPE
a.tif,1
b.tif,2
```
{DISTANCES_HELP}"""
    truth_help = """\
A CSV file of `FILENAME,SCRIPT_TYPE`, with each class as a number or a name. The editions of CLaMM numbered their
classes differently, so check the numbering in the summary.
"""
    fuzzy = False
    options_type = ClammOptions
    scored_type = LabelScored
    explanation = "evaluation.protocols.clamm.explanation:ClammExplanation"
    metrics = (labelling.ACCURACY, labelling.MEAN_CLASS_ACCURACY, *DISTANCE_METRICS)
    rankings = (labelling.BY_ACCURACY, *DISTANCE_RANKINGS)

    def score(self, truth: ClammTruth, answers: ClammAnswers) -> LabelScored:
        if answers.guesses is None:
            return LabelScored(Tallies({}), truth.codes, np.full(len(truth.codes), NO_ANSWER))
        answered = answers.guesses[:, 0]
        return LabelScored(labelling.tally(truth.classes, truth.codes, answered), truth.codes, answered)

    def label_metrics(self, totals: Totals) -> dict[str, Floats]:
        return labelling.accuracies(totals)

    def breakdowns(self, totals: Totals) -> dict[str, dict[str, float]]:
        return labelling.label_breakdowns(totals) if "correct" in totals else {}

    def breakdown_columns(self, truth: ClammTruth) -> tuple[Metric, ...]:
        names = truth.classes if len(truth.classes) <= MOST_CLASS_COLUMNS else []
        return tuple(Metric(f"accuracy_by_class.{name}", name, "Accuracy by script (%)", decimals=2) for name in names)
