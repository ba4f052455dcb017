"""What the word-spotting protocols share: their truth, their scored form, and precision, recall and H-mean."""

import numpy as np
from msgspec.structs import replace

from evaluation.arrays import Bools, Floats, Ints, harmonic_mean, ratio
from evaluation.matching.matcher import Matches, Outcome
from evaluation.matching.words import Words, shortened
from evaluation.protocol import Metric, Scored, Truth
from evaluation.sample_truths import SampleTruth
from evaluation.tallies import Tallies, Totals

RATES = {"precision": "Precision", "recall": "Recall", "hmean": "H-mean"}


class SpottingTruth(Truth, kw_only=True):
    """`image_sizes` has each image's width and height, and `image_names` its file name: 0 and "" where unknown."""

    words: Words
    dont_care: Bools
    oov: Bools
    image_names: list[str]
    image_sizes: Ints

    def by_sample(self) -> list[SampleTruth]:
        words = self.words
        spans = map(slice, words.starts.tolist(), (words.starts + words.counts).tolist())
        return [SampleTruth.of_objects(words.texts[rows], words.outlines.boxes.T[rows]) for rows in spans]

    def summary(self) -> dict[str, int | str]:
        dont_care = int(self.dont_care.sum())
        return {
            "Images": len(self.samples),
            "Scored words": len(self.dont_care) - dont_care,
            "Don't-care words": dont_care,
        }


class SpottingScored(Scored):
    detections: Words
    matches: Matches


def tally(truth: SpottingTruth, detections: Words, matches: Matches, subsets: dict[str, Bools]) -> SpottingScored:
    """`subsets` picks the words that each set of rates is about, by the prefix of their keys."""
    columns = {"false_positives": detections.count_by_image(matches.false_positives)}
    correct = np.equal(matches.word_outcomes, Outcome.CORRECT)
    for prefix, chosen in subsets.items():
        columns[f"{prefix}words"] = truth.words.count_by_image(chosen)
        columns[f"{prefix}correct"] = truth.words.count_by_image(chosen & correct)
    kept = replace(detections, outlines=detections.outlines.for_drawing(), texts=list(map(shortened, detections.texts)))
    return SpottingScored(Tallies(columns), kept, matches)


def rates(totals: Totals, prefix: str = "") -> dict[str, Floats]:
    correct = totals[f"{prefix}correct"]
    # Subsets share one false-positive count: a stray detection belongs to none of them.
    precision = ratio(correct, correct + totals["false_positives"])
    recall = ratio(correct, totals[f"{prefix}words"])
    values = (precision, recall, harmonic_mean(precision, recall))
    return {prefix + key: value for key, value in zip(RATES, values, strict=True)}


def rate_metrics(prefix: str = "", group: str = "") -> tuple[Metric, ...]:
    return tuple(Metric(prefix + key, label, group) for key, label in RATES.items())
