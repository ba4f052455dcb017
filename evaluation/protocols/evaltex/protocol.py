"""The `evaltex` protocol."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta

from evaluation.arrays import Bools, Floats
from evaluation.findings import Findings
from evaluation.formats import masks
from evaluation.formats.files import InputFile
from evaluation.options import Options
from evaluation.protocol import Metric, Part, Protocol, Ranking
from evaluation.protocols.evaltex import reading, scoring, writing
from evaluation.protocols.evaltex.boxes import EvaLTexLimits
from evaluation.protocols.evaltex.layout import Layout, TextScored, TextTruth
from evaluation.sample_truths import SampleTruth
from evaluation.tallies import Totals

SUBMISSION_HELP = """\
Send boxes or masks, as files or in a zip. Coordinates are pixels from the top left corner.

**XML**, in one file or in one for each image. The ICDAR 2003 and DetEval layout works too.

```xml
<dataset>
  <image name="img_1.jpg">
    <object x="32" y="48" width="210" height="40"/>
  </image>
</dataset>
```

**ICDAR 2013 text**: `res_img_1.txt` has a line `left, top, right, bottom` for each box. Corners are inclusive.

**Masks**: `img_1.png` has the size of the picture and shows text in white on black. Each connected white area is
one detection. Where the truth is masks, a registered team's sample file has each at its size.

An image that is left out counts as one with no detection.
"""

TRUTH_HELP = """\
Send boxes or masks, as files or in a zip. Participants may answer in either form.

**XML.** A detection that joins the words of one `region` loses nothing for the gaps between them. A rejected object
is not scored, and a detection of it is not false. The ICDAR 2003 and DetEval layout works too.

```xml
<dataset>
  <image name="img_1.jpg">
    <size width="800" height="600"/>
    <region id="1">
      <object x="32" y="48" width="90" height="40" text="OLD"/>
      <object x="134" y="48" width="108" height="40" text="TOWN"/>
    </region>
    <object x="500" y="320" width="30" height="8" reject="true"/>
  </image>
</dataset>
```

**ICDAR 2013 text**: `gt_img_1.txt` has a line `left, top, right, bottom, "text"` for each word. Corners are
inclusive, and the text `###` rejects a word.

**Masks**: `img_1.png` shows text in white on black. Each connected white area is one object.
"""


class EvaLTexOptions(Options, frozen=True):
    split_penalty: Annotated[
        bool,
        Meta(
            title="Split penalty",
            description="Whether text found in several pieces has its coverage divided by 1 + ln(number of pieces).",
        ),
    ] = False


class EvaLTex(Protocol[EvaLTexOptions, TextTruth, Layout, TextScored]):
    title = "EvaLTex text localization"
    version = 2
    submission_help = SUBMISSION_HELP
    truth_help = TRUTH_HELP
    options_type = EvaLTexOptions
    truth_type = TextTruth
    limits_type = EvaLTexLimits
    limits: EvaLTexLimits
    content_limits = (
        *("detections_per_image", "transcription_characters", "mask_megapixels", "total_records", "total_detections"),
        *("total_characters", "total_overlaps", "total_megapixels", "total_mask_pieces"),
    )
    scored_type = TextScored
    explanation = "evaluation.protocols.evaltex.explanation:EvaLTexExplanation"
    parts = (Part("Boxes or masks", (".xml", ".txt", *masks.SUFFIXES)),)
    metrics = (
        Metric("f_score", "F-score"),
        Metric("recall", "Global", "Recall"),
        Metric("recall_quantity", "Quantity", "Recall"),
        Metric("recall_quality", "Quality", "Recall"),
        Metric("precision", "Global", "Precision"),
        Metric("precision_quantity", "Quantity", "Precision"),
        Metric("precision_quality", "Quality", "Precision"),
        Metric("fragmentation", "Fragmentation", decimals=2, higher_is_better=False, can_rank=False),
        Metric("area_f_score", "F-score", "Area"),
        Metric("area_recall", "Recall", "Area", on_leaderboard=False),
        Metric("area_precision", "Precision", "Area", on_leaderboard=False),
    )
    rankings = (Ranking("f_score", "F-score"), Ranking("area_f_score", "Area F-score"))

    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> TextTruth:
        return reading.read_truth(files, self.limits, findings)

    def read_submission(self, files: Sequence[InputFile], truth: TextTruth | None, findings: Findings) -> Layout:
        return reading.read_detections(files, truth, self.limits, findings)

    def score(self, truth: TextTruth, answers: Layout) -> TextScored:
        return scoring.score(truth.objects, answers, self.options.split_penalty)

    def compute(self, totals: Totals) -> dict[str, Floats]:
        return scoring.metrics(totals)

    def breakdowns(self, totals: Totals) -> dict[str, dict[str, float]]:
        return scoring.histograms(totals)

    def summarize(self, truth: TextTruth) -> dict[str, int | str]:
        objects = truth.objects
        return {
            "Images": len(truth.samples),
            "Images given as masks": len(objects.masks),
            "Images with no object": int((np.diff(objects.offsets) == 0).sum()),
            "Scored objects": int((~objects.rejected).sum()),
            "Rejected objects": int(objects.rejected.sum()),
            "Regions of several objects": int((np.bincount(objects.regions) > 1).sum()),
        }

    def sample_truths(self, truth: TextTruth) -> list[SampleTruth]:
        objects = truth.objects
        spans = map(objects.rows, range(len(truth.samples)))
        return [SampleTruth.of_objects(objects.texts[rows], objects.bounds[rows]) for rows in spans]

    def sample_files_for(self, truth: TextTruth) -> dict[str, bytes]:
        if len(truth.objects.masks) < len(truth.samples):
            return super().sample_files_for(truth)
        sizes = {truth.samples[sample]: (mask.width, mask.height) for sample, mask in truth.objects.masks.items()}
        return masks.sample_images(sizes, "#000000", "#ffffff")

    def sample_files_like(self, truth: TextTruth, samples: Sequence[str]) -> dict[str, bytes]:
        if len(truth.objects.masks) < len(truth.samples):
            return self.sample_files(samples)
        return masks.sample_images(dict.fromkeys(samples, (640, 480)), "#000000", "#ffffff")

    def report_files(self, truth: TextTruth, scored: TextScored, chosen: Bools) -> Iterator[tuple[str, bytes]]:
        return writing.report_files(truth, scored, chosen)
