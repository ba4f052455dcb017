from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta

from evaluation.findings import Findings, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.table import SUFFIXES
from evaluation.labels.labelling import NO_ANSWER, LabelProtocol, LabelScored, accuracy_by, tally
from evaluation.options import Options
from evaluation.protocol import Invocation, Metric, Part
from evaluation.protocols.cvsi import reading
from evaluation.protocols.cvsi.reading import CODES, SCRIPTS, TASKS, CvsiAnswers, CvsiTruth
from evaluation.tallies import Grouping, Totals


class CvsiOptions(Options, frozen=True):
    task: Annotated[
        Literal[0, 1, 2, 3, 4, 5, 6],
        Meta(title="Task", description="Sets the scripts, and the command and file names for programs. 0: not set."),
    ] = 0
    scripts: Annotated[
        tuple[str, ...],
        Meta(title="Scripts", description="The codes that can be right. By default, those of the task, or all 15."),
    ] = ()

    def __post_init__(self) -> None:
        for script in self.scripts:
            if script.lower() not in CODES:
                raise ValueError(f"{quoted(script)} is not a script; expected some of: {', '.join(SCRIPTS)}")

    def stated(self) -> dict[str, Any]:
        return {"scripts": ", ".join(self.allowed_scripts())}

    def allowed_scripts(self) -> tuple[str, ...]:
        named = tuple(SCRIPTS[CODES[script.lower()]] for script in self.scripts)
        return named or (TASKS[self.task].scripts if self.task else SCRIPTS)


class Cvsi(LabelProtocol[CvsiOptions, CvsiTruth, CvsiAnswers, LabelScored]):
    title = "CVSI video script identification"
    version = 3
    submission_help = f"""\
A text file with one line for each image, in any order. Folders before the image's name are optional.

```
D:\\CVSI\\Test1.jpg | Eng
Test2.jpg | Ben
```

The codes are {", ".join(SCRIPTS)}. In a task with triplets, send one file for all of them, or one for each with the
triplet in its name, such as `EngHinBen.txt`.
"""
    truth_help = """\
A text file of `<sample> | <script>` lines. For tasks 1 and 2, one file for each triplet, named like `EngHinBen.txt`.
An image may be in several of them.
"""
    options_type = CvsiOptions
    truth_type = CvsiTruth
    explanation = "evaluation.protocols.cvsi.explanation:CvsiExplanation"
    parts = (Part("Scripts", SUFFIXES),)

    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> CvsiTruth:
        return reading.read_truth(files, self.options.allowed_scripts(), findings)

    def read_submission(self, files: Sequence[InputFile], truth: CvsiTruth | None, findings: Findings) -> CvsiAnswers:
        return reading.read_answers(files, truth, self.options.allowed_scripts(), findings)

    def score(self, truth: CvsiTruth, answers: CvsiAnswers) -> LabelScored:
        triplets = truth.triplets or {"": np.arange(len(truth.samples))}
        for_all = answers.get("", np.full(len(truth.samples), NO_ANSWER))
        by_triplet = []
        for triplet, members in triplets.items():
            own = answers.get(triplet, for_all)[members]
            by_triplet.append(np.where(own == NO_ANSWER, for_all[members], own))
        samples, answered = np.concatenate(list(triplets.values())), np.concatenate(by_triplet)
        groups = np.repeat(np.arange(len(by_triplet)), list(map(len, by_triplet)))
        tallies = tally(truth.classes, truth.codes[samples], answered)
        tallies.samples = samples
        tallies.groupings["triplet"] = Grouping(list(triplets), groups)
        return LabelScored(tallies, answered)

    def breakdowns(self, totals: Totals) -> dict[str, dict[str, float]]:
        has_triplets = any(totals.names("triplet"))
        by_group = {"accuracy_by_group": accuracy_by(totals, "triplet")} if has_triplets else {}
        return by_group | super().breakdowns(totals)

    def breakdown_columns(self, truth: CvsiTruth) -> tuple[Metric, ...]:
        return tuple(
            Metric(f"accuracy_by_group.{triplet}", triplet, "Accuracy by triplet (%)", decimals=2)
            for triplet in truth.triplets
        )

    def correct(self, truth: CvsiTruth, sample: int, word: int, value: str) -> None:
        triplets = [reading.scripts_of(name) for name, members in truth.triplets.items() if sample in members]
        if value not in frozenset(self.options.allowed_scripts()).intersection(*triplets):
            raise ValueError(f"{quoted(value)} is not a script of its task or triplet; set the sample aside instead")
        super().correct(truth, sample, word, value)

    def summarize(self, truth: CvsiTruth) -> dict[str, int | str]:
        sizes = dict(zip(SCRIPTS, np.bincount(truth.codes, minlength=len(SCRIPTS)).tolist(), strict=True))
        return {
            "Samples": len(truth.samples),
            **{f"Script {script}": size for script, size in sizes.items() if size},
            **{f"Triplet {triplet}": len(members) for triplet, members in truth.triplets.items()},
        }

    def invocations(self, truth: CvsiTruth) -> list[Invocation]:
        number = self._task_number(truth)
        names = (f"Task{number}TestImages.txt", f"Task{number}Result.txt")
        arguments = ("{list}", "{result}")
        if not truth.triplets:
            return [Invocation(TASKS[number].command, arguments, *names)]
        return [
            Invocation(f"Classify{triplet}", arguments, *names, samples=tuple(members.tolist()))
            for triplet, members in truth.triplets.items()
        ]

    def _task_number(self, truth: CvsiTruth) -> int:
        if self.options.task:
            return self.options.task
        if truth.triplets:
            return 1 if any("Hin" in triplet for triplet in truth.triplets) else 2
        scripts = set(self.options.allowed_scripts())
        return next((number for number in (3, 4, 5) if scripts == set(TASKS[number].scripts)), 6)
