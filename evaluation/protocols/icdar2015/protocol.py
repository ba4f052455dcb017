"""Incidental scene text, as ICDAR 2015 scored it."""

from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from evaluation.arrays import Bools
from evaluation.findings import Findings
from evaluation.formats.files import InputFile
from evaluation.formats.per_image import match_files, truth_samples
from evaluation.matching.spotting import Spotting, SpottingTruth
from evaluation.matching.words import Words, checked_words, unreadable
from evaluation.options import Options
from evaluation.protocol import Part
from evaluation.protocols.icdar2015.lines import LineFormat, read_quads

OPTIONAL_AT_ENDS = frozenset("!?.:,*\"()·[]/'")
TRUTH_LINES = LineFormat(confidence=False, transcription=True, script=True)

SUBMISSION_HELP = """\
Upload a zip with one text file for each image: `res_img_7.txt` is about image 7. Each line is one word, and starts
with its four corners in pixels, in order around it:

```
{example}
```

Give confidences only if the task asks for them, each straight after the eighth coordinate. An empty or missing file
means no detections.
"""

TRUTH_HELP = """\
A zip with one text file for each image, named as `gt_img_7.txt`. Each line has a word's four corners and its text:

```
10,10,90,10,90,30,10,30,PARK
120,10,160,10,160,30,120,30,###
```

Words that are empty or `###` are don't-care. MLT's layout, with a script name before each text, works too.
"""


class IcdarOptions(Options, frozen=True):
    confidences: Annotated[
        bool,
        Meta(
            title="Confidences",
            description="Whether each result line has a confidence after its 8 coordinates. Higher ones match first.",
        ),
    ] = False


class Localization(Spotting[IcdarOptions, SpottingTruth]):
    title = "ICDAR 2015: text localization"
    version = 2
    submission_help = SUBMISSION_HELP.format(example="10,10,90,10,90,30,10,30")
    truth_help = TRUTH_HELP
    options_type = IcdarOptions
    parts = (Part("Detections", (".txt",)),)
    transcribed: ClassVar[bool] = False

    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> SpottingTruth:
        names = truth_samples(files, findings)
        listed = read_quads(files, TRUTH_LINES, self.limits, findings)
        dont_care = unreadable(listed.texts)
        if dont_care.all():
            findings.warn("The truth has no scored word, so every score is 0.")
        return SpottingTruth(
            samples=names,
            words=checked_words(listed, np.arange(len(names)), len(names), self.limits, findings),
            dont_care=dont_care,
            image_sizes=np.zeros((len(names), 2), dtype=np.int64),
        )

    def read_submission(self, files: Sequence[InputFile], truth: SpottingTruth | None, findings: Findings) -> Words:
        samples, dropped = (truth.samples, truth.dropped_samples) if truth else (None, [])
        found = match_files(files, samples, "count as having no detections", findings, dropped)
        listed = read_quads(files, LineFormat(self.options.confidences, self.transcribed), self.limits, findings)
        return checked_words(listed, found, len(samples or files), self.limits, findings)


class EndToEnd(Localization):
    title = "ICDAR 2015: end-to-end recognition"
    submission_help = SUBMISSION_HELP.format(
        example='10,10,90,10,90,30,10,30,PARK\n10,40,90,40,90,60,10,60,"1,000"'
    ) + ("\nThe transcription comes last, and its letter case does not matter. It may hold commas.\n")
    explanation = "evaluation.matching.explanation:SpottingExplanation"
    transcribed = True

    def same_text(self, true_texts: NDArray[np.object_], readings: NDArray[np.object_]) -> Bools:
        same: Bools = true_texts == readings
        same[~same] = list(map(_reads_as, true_texts[~same], readings[~same]))
        return same


def _reads_as(true_text: str, reading: str) -> bool:
    word = true_text.upper()
    start = int(word[0] in OPTIONAL_AT_ENDS)
    stop = len(word) - (word[-1] in OPTIONAL_AT_ENDS)
    return reading.upper() in (word, word[start:], word[:stop], word[start:stop])
