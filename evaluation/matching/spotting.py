"""The base of the protocols that find words in images, and score them by precision, recall and H-mean."""

from typing import ClassVar, TypeVar

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from evaluation.arrays import Bools, Floats, Ints, harmonic_mean, ratio
from evaluation.limits import ON_WORDS
from evaluation.matching.matcher import Matches, MeasuredMatches, Outcome, match
from evaluation.matching.words import Words, all_shortened, unreadable
from evaluation.protocol import Metric, OptionsT, Protocol, Ranking, Scored, Truth
from evaluation.sample_truths import SampleTruth
from evaluation.tallies import Tallies, Totals

RATES = {"precision": "Precision", "recall": "Recall", "hmean": "H-mean"}


class SpottingTruth(Truth, kw_only=True):
    """`image_sizes` has each image's width and height, or 0 where they are unknown."""

    words: Words
    dont_care: Bools
    image_sizes: Ints


class SpottingScored(Scored):
    detections: Words
    matches: Matches


TruthT = TypeVar("TruthT", bound=SpottingTruth)


def rates(totals: Totals, prefix: str = "") -> dict[str, Floats]:
    correct = totals[f"{prefix}correct"]
    # Subsets share one false-positive count: a stray detection belongs to none of them.
    precision = ratio(correct, correct + totals["false_positives"])
    recall = ratio(correct, totals[f"{prefix}words"])
    values = (precision, recall, harmonic_mean(precision, recall))
    return {prefix + key: value for key, value in zip(RATES, values, strict=True)}


def rate_metrics(prefix: str = "", group: str = "") -> tuple[Metric, ...]:
    return tuple(Metric(prefix + key, label, group) for key, label in RATES.items())


class Spotting(Protocol[OptionsT, TruthT, Words, SpottingScored]):
    """A subclass reads the files. To score transcriptions too, it overrides `same_text` and `explanation`."""

    truth_type: ClassVar[type[Truth]] = SpottingTruth
    scored_type = SpottingScored
    content_limits: ClassVar[tuple[str, ...]] = ON_WORDS
    explanation = "evaluation.matching.explanation:LocalizationExplanation"
    metrics = rate_metrics()
    rankings: tuple[Ranking, ...] = (Ranking("hmean", "H-mean"),)

    def match(self, truth: TruthT, answers: Words) -> MeasuredMatches:
        return match(truth.words, truth.dont_care, answers, "geometry-first", self.same_text)

    def same_text(self, true_texts: NDArray[np.object_], readings: NDArray[np.object_]) -> Bools:
        return np.ones(len(readings), dtype=bool)

    def subsets(self, truth: TruthT) -> dict[str, Bools]:
        """The words that each set of rates is about, by the prefix of their keys."""
        return {"": ~truth.dont_care}

    def tally(self, truth: TruthT, answers: Words, matches: MeasuredMatches) -> dict[str, Floats]:
        """Columns with a row for each image."""
        columns = {"false_positives": answers.count_by_image(matches.false_positives)}
        correct = np.equal(matches.word_outcomes, Outcome.CORRECT)
        for prefix, chosen in self.subsets(truth).items():
            columns[f"{prefix}words"] = truth.words.count_by_image(chosen)
            columns[f"{prefix}correct"] = truth.words.count_by_image(chosen & correct)
        return columns

    def score(self, truth: TruthT, answers: Words) -> SpottingScored:
        matches = self.match(truth, answers)
        outcomes = Matches(matches.word_outcomes, matches.detection_outcomes, matches.found_words)
        kept = replace(answers, outlines=answers.outlines.for_drawing(), texts=all_shortened(answers.texts))
        return SpottingScored(Tallies(self.tally(truth, answers, matches)), kept, outcomes)

    def compute(self, totals: Totals) -> dict[str, Floats]:
        return rates(totals)

    def summarize(self, truth: TruthT) -> dict[str, int | str]:
        ignored, scored = int(truth.dont_care.sum()), int((~truth.dont_care).sum())
        return {"Images": len(truth.samples), "Scored words": scored, "Don't-care words": ignored}

    def correct(self, truth: TruthT, sample: int, word: int, value: str) -> None:
        rows = truth.words.rows_of(sample)
        if not (1 <= word <= len(rows) and value):
            raise ValueError(f"expected a text, and a word from 1 to {len(rows)}")
        self.replace_text(truth, rows[word - 1], value)

    def replace_text(self, truth: TruthT, row: int, value: str) -> None:
        was_unreadable, is_unreadable = unreadable([truth.words.texts[row], value])
        truth.words.texts[row] = value
        truth.dont_care[row] = is_unreadable or (truth.dont_care[row] and not was_unreadable)

    def sample_truths(self, truth: TruthT) -> list[SampleTruth]:
        words = truth.words
        spans = map(slice, words.starts.tolist(), (words.starts + words.counts).tolist())
        return [SampleTruth.of_objects(words.texts[rows], words.outlines.boxes.T[rows]) for rows in spans]
