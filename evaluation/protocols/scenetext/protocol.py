"""Find words of any shape, and perhaps read them."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, TypeVar

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from evaluation.arrays import Bools, Floats, ratio, sums_by
from evaluation.findings import Findings
from evaluation.formats.files import InputFile
from evaluation.formats.names import SampleIndex, require_distinct
from evaluation.formats.per_image import number_in, pair_files, pair_names
from evaluation.limits import ON_WORDS
from evaluation.matching.matcher import MeasuredMatches, Outcome, match
from evaluation.matching.spotting import Spotting, SpottingTruth, rates
from evaluation.matching.words import Words, checked_words, unreadable
from evaluation.options import Options
from evaluation.protocol import Metric, Part
from evaluation.protocols.scenetext.reading import file_sample, read_upload
from evaluation.tallies import Totals

OTHER_FORMATS = """\
One file for all images works too, in any of these forms:

| Form | Example |
|---|---|
| ArT's JSON | `{{"{role}_img_7": [{{"points": [[10, 10], [90, 10], [50, 30]], {keys}}}]}}` |
| PaddleOCR's lines | `img_7.jpg`, a tab, and the same list |
| The OOV JSON | `[{{"image_id": "img_7", "text": [...]}}]`, with `vertices` for `points` |
"""

SUBMISSION_HELP = """\
Upload a zip with one text file for each image: `res_img_7.txt` is about image 7. Each line is one word, and starts
with 3 or more points in pixels, x before y, in order around it:

```
10,10,50,0,90,10,90,30,50,20,10,30,{end}
```

{note} An empty or missing file means no detections.

"""

TRUTH_HELP = """\
A zip with one text file for each image, named as `gt_img_7.txt`. Each line has 3 or more points and the word's text:

```
10,10,50,0,90,10,90,30,50,20,10,30,PARK
10,50,90,50,90,70,10,70,####1,000
120,10,160,10,160,30,120,30,###
```

`####` before a text keeps it from being read as coordinates. Words that are `###` or marked illegible are don't-care.
MLT's layout, with a script name before each text, works too.

""" + OTHER_FORMATS.format(role="gt", keys='"transcription": "PARK", "illegibility": false')


class LocalizationOptions(Options, frozen=True):
    iou: Annotated[
        float,
        Meta(ge=0, le=0.99, title="IoU threshold", description="A detection finds a word if their IoU is above this."),
    ] = 0.5


class SpottingOptions(LocalizationOptions, frozen=True):
    case_sensitive: Annotated[
        bool, Meta(title="Case-sensitive", description="Whether a reading must have the true word's letter case.")
    ] = False


class SceneTruth(SpottingTruth, kw_only=True):
    # ArT's pictures are named as its keys are, with the "gt_".
    image_names: list[str]


OptionsT = TypeVar("OptionsT", bound=LocalizationOptions)


class SceneText(Spotting[OptionsT, SceneTruth]):
    truth_help = TRUTH_HELP
    truth_type = SceneTruth
    content_limits = (*ON_WORDS, "total_points", "total_overlaps")
    parts = (Part("Detections", (".txt", ".json")),)
    metrics: tuple[Metric, ...] = (
        Metric("hmean", "H-mean"),
        Metric("precision", "Precision"),
        Metric("recall", "Recall"),
        Metric("tightness", "Tightness"),
        Metric("quality", "Quality"),
    )
    is_spotting: ClassVar[bool] = False

    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> SceneTruth:
        upload = read_upload(files, self.limits, findings, is_truth=True, is_spotting=self.is_spotting)
        names, texts = upload.names, upload.words.texts
        require_distinct(names, upload.words.image_place, findings)
        is_unreadable = unreadable(texts) if self.is_spotting else np.array([text == "###" for text in texts], bool)
        dont_care = upload.illegible | is_unreadable
        if dont_care.all():
            findings.warn("The truth has no scored word, so every score is 0.")
        if "#" in texts and not dont_care.any():
            findings.warn(
                'Words that read "#" are scored. If they are Total-Text\'s illegible words, write them "###".'
            )
        sizes = [(image.image_width or 0, image.image_height or 0) for image in upload.images]
        return SceneTruth(
            samples=names,
            words=checked_words(upload.words, np.arange(len(names)), len(names), self.limits, findings),
            dont_care=dont_care,
            image_names=[image.image_name or str(image.image_id) for image in upload.images],
            image_sizes=np.array(sizes or [(0, 0)] * len(names), np.int64),
        )

    def read_submission(self, files: Sequence[InputFile], truth: SceneTruth | None, findings: Findings) -> Words:
        upload = read_upload(files, self.limits, findings, is_truth=False, is_spotting=self.is_spotting)
        names, listed = upload.names, upload.words
        if self.is_spotting and listed.texts and not any(listed.texts):
            findings.warn("No detection has a text, so none is correct. Is this the file for localization?")
        if truth is None:
            require_distinct(names, listed.image_place, findings)
            return checked_words(listed, np.arange(len(names)), len(names), self.limits, findings)
        index = SampleIndex(truth.samples, truth.dropped_samples)
        if upload.images:
            found = pair_names(names, listed.image_place, index, findings, number_in)
        else:
            found = pair_files(files, index, findings, name=file_sample)
        index.warn_of_missing(found, "count as having no detections", findings)
        return checked_words(listed, found, len(truth.samples), self.limits, findings)

    def match(self, truth: SceneTruth, answers: Words) -> MeasuredMatches:
        return match(truth.words, truth.dont_care, answers, "geometry-first", self.same_text, self.options.iou)

    def tally(self, truth: SceneTruth, answers: Words, matches: MeasuredMatches) -> dict[str, Floats]:
        ious = matches.ious * (matches.detection_outcomes == Outcome.CORRECT)
        return super().tally(truth, answers, matches) | {"iou": sums_by(answers.images, ious, len(truth.samples))}

    def compute(self, totals: Totals) -> dict[str, Floats]:
        values, tightness = rates(totals), ratio(totals["iou"], totals["correct"])
        return values | {"tightness": tightness, "quality": tightness * values["hmean"]}


class TextLocalization(SceneText[LocalizationOptions]):
    title = "Text of any shape: localization"
    submission_help = SUBMISSION_HELP.format(
        end="0.9", note="The last number is an optional confidence. Higher ones are matched first."
    ) + OTHER_FORMATS.format(role="res", keys='"confidence": 0.9')
    options_type = LocalizationOptions


class TextSpotting(SceneText[SpottingOptions]):
    title = "Text of any shape: spotting"
    submission_help = SUBMISSION_HELP.format(
        end="####PARK", note="The `####` is optional. It keeps a text such as `1,000` from being read as a point."
    ) + OTHER_FORMATS.format(role="res", keys='"transcription": "PARK", "confidence": 0.9')
    options_type = SpottingOptions
    explanation = "evaluation.matching.explanation:SpottingExplanation"
    metrics = (*SceneText.metrics, Metric("one_minus_ned", "1 - NED"))
    is_spotting = True

    def same_text(self, true_texts: NDArray[np.object_], readings: NDArray[np.object_]) -> Bools:
        same: Bools = true_texts == readings
        pairs = zip(true_texts[~same], readings[~same], strict=True)
        same[~same] = [self._compared(true_text) == self._compared(reading) for true_text, reading in pairs]
        return same

    def tally(self, truth: SceneTruth, answers: Words, matches: MeasuredMatches) -> dict[str, Floats]:
        # Imported here, so that listing the protocols does not load it.
        from rapidfuzz.distance.Levenshtein import normalized_similarity

        rows = np.flatnonzero(matches.detection_outcomes == Outcome.MISREAD)
        similarities = [
            normalized_similarity(self._compared(truth.words.texts[word]), self._compared(answers.texts[row]))
            for word, row in zip(matches.found_words[rows].tolist(), rows.tolist(), strict=True)
        ]
        return super().tally(truth, answers, matches) | {
            "false_detections": answers.count_by_image(matches.detection_outcomes == Outcome.FALSE),
            "misread_similarity": sums_by(answers.images[rows], similarities, len(truth.samples)),
        }

    def compute(self, totals: Totals) -> dict[str, Floats]:
        """Each scored word is in a pair or has no partner, so with the false detections they are all that counts."""
        similarity = totals["correct"] + totals["misread_similarity"]
        count = totals["words"] + totals["false_detections"]
        return super().compute(totals) | {"one_minus_ned": ratio(similarity, count)}

    def _compared(self, text: str) -> str:
        return text if self.options.case_sensitive else text.casefold()
