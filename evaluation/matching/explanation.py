"""Result pages of the protocols that spot words in pictures."""

from functools import cached_property
from math import ceil
from typing import Any

import numpy as np

from evaluation.arrays import Bools, Floats, Ints, harmonic_mean, ratio
from evaluation.matching.matcher import NO_WORD, Outcome
from evaluation.matching.spotting import Spotting, SpottingScored, SpottingTruth
from evaluation.matching.words import Words, shortened
from evaluation.reports.explanation import Explanation
from evaluation.reports.overlays import MOST_PREVIEW_MARKS, Mark, Outline, Overlay
from evaluation.reports.summaries import Count, count_table, precision_recall
from evaluation.reports.views import Look, Selection, Verdict, View
from evaluation.votes import Boxes, Votes

# In the order of the viewer's list.
LOOKS = {
    Outcome.MISREAD: Look.FLAWED,
    Outcome.MISSED: Look.MISSED,
    Outcome.FALSE: Look.WRONG,
    Outcome.CORRECT: Look.RIGHT,
    Outcome.DONT_CARE: Look.IGNORED,
}
PLACES = {int(outcome): place for place, outcome in enumerate(LOOKS)}
NAMES = {
    Outcome.CORRECT: "Correct",
    Outcome.MISREAD: "Misread",
    Outcome.MISSED: "Missed",
    Outcome.FALSE: "False",
    Outcome.DONT_CARE: "Don't-care",
}
ERRORS = {Outcome.MISREAD: "misread words", Outcome.MISSED: "missed words", Outcome.FALSE: "false detections"}
NO_DETECTION = -1
# The outlines of one picture share about this many points. Past that, they are drawn with fewer than they have.
PREVIEW_POINTS, VIEWER_POINTS = 5_000, 100_000
FEWEST_POINTS = 8


class SpottingExplanation(Explanation[SpottingTruth, SpottingScored]):
    protocol: Spotting[Any, Any]
    noun = "image"
    page_size = 24
    outcomes = tuple(NAMES)
    solved_loss = 0

    @cached_property
    def subsets(self) -> dict[str, Bools]:
        """Kinds of true word that get their own counts, curves and filters."""
        return {}

    def summary(self) -> list[View]:
        note = "A missed word lowers recall, and a false detection lowers precision."
        if Outcome.MISREAD in self.outcomes:
            note += " A misread word was found but has the wrong text, and lowers both."
        headings, counts = ("Outcome", "All", *self.subsets), list(map(self._count, self.outcomes))
        return [count_table("What became of the words", headings, counts, self.chosen, note), *self._curves()]

    def losses(self) -> Floats:
        """Scores pool the words of all images, so the image with the most errors costs the most."""
        return self._counts[Outcome.MISREAD] + self._counts[Outcome.MISSED] + self._counts[Outcome.FALSE]

    def votes(self) -> Votes:
        words, found, matches = self.truth.words, self.scored.detections, self.scored.matches
        # Where letter case does not count, methods that differ only in it agree.
        same = self.protocol.same_text(np.array(["A", "A"], object), np.array(["a", "b"], object))
        ignores_case = same.tolist() == [True, False]
        misread, false = (
            np.flatnonzero(matches.detection_outcomes == each) for each in (Outcome.MISREAD, Outcome.FALSE)
        )
        readings = {row: found.texts[row].upper() if ignores_case else found.texts[row] for row in misread.tolist()}
        misread = misread[np.array(list(map(bool, readings.values())), bool)]
        corners = [
            extreme.reduceat(found.outlines.points, found.outlines.offsets[:-1]) for extreme in (np.minimum, np.maximum)
        ]
        texts = [found.texts[row] for row in false.tolist()]
        return Votes(
            truths=words.texts,
            right=matches.word_outcomes == Outcome.CORRECT,
            wrong=matches.found_words[misread].astype(np.int64),
            answers=list(filter(None, readings.values())),
            objects=Boxes(words.images, words.outlines.boxes, np.zeros_like(words.images), words.texts),
            strays=Boxes(found.images[false], np.hstack(corners)[false].T, np.zeros_like(false), texts),
        )

    def orders(self) -> dict[str, Floats]:
        correct, misread, missed, false = (self._counts[outcome] for outcome in (Outcome.CORRECT, *ERRORS))
        shapes = 2 * (correct + misread) + missed + false
        return {"Lowest H-mean": np.where(shapes > 0, ratio(2 * correct, shapes), np.nan)}

    def selections(self) -> list[Selection]:
        selections = [self._count(outcome).selection(self.chosen) for outcome in ERRORS]
        words, wrong = self.truth.words, self.scored.matches.word_outcomes != Outcome.CORRECT
        for name, members in self.subsets.items():
            selections.append(self.where(f"With errors on {name} words", words.count_by_image(members & wrong) > 0))
        return [*selections, self.where("Without errors", self.losses() == 0)]

    def verdict(self, sample: int) -> Verdict:
        counts = {outcome: int(self._counts[outcome][sample]) for outcome in (Outcome.CORRECT, *ERRORS)}
        text = ", ".join(f"{count:,} {NAMES[outcome].lower()}" for outcome, count in counts.items() if count)
        if not text:
            return Verdict("Nothing to score", Look.IGNORED)
        return Verdict(text, Look.PLAIN if any(counts[outcome] for outcome in ERRORS) else Look.RIGHT)

    def preview(self, sample: int) -> Overlay:
        return self._overlay(sample, MOST_PREVIEW_MARKS, PREVIEW_POINTS)

    def details(self, sample: int) -> list[View]:
        return [self._overlay(sample, None, VIEWER_POINTS)]

    @cached_property
    def _counts(self) -> dict[Outcome, Floats]:
        """By image. A false detection has no word, so it alone is counted among the detections."""
        matches = self.scored.matches
        counts = {outcome: self.truth.words.count_by_image(matches.word_outcomes == outcome) for outcome in Outcome}
        counts[Outcome.FALSE] = self.scored.detections.count_by_image(matches.detection_outcomes == Outcome.FALSE)
        return counts

    @cached_property
    def _has_confidences(self) -> bool:
        detections = self.scored.detections
        return bool(detections.confidences[self.chosen[detections.images]].any())

    def _count(self, outcome: Outcome) -> Count:
        words = self.scored.matches.word_outcomes == outcome
        subsets = [] if outcome in (Outcome.FALSE, Outcome.DONT_CARE) else list(self.subsets.values())
        by_subset = [self.truth.words.count_by_image(words & members) for members in subsets]
        link = f"With {ERRORS.get(outcome, NAMES[outcome].lower() + ' words')}"
        return Count(NAMES[outcome], self._counts[outcome], LOOKS[outcome], link, by_subset)

    def _curves(self) -> list[View]:
        """Matching goes by falling confidence, so dropping the least confident detections changes no other match."""
        detections, matches = self.scored.detections, self.scored.matches
        rows = np.flatnonzero(self.chosen[detections.images] & (matches.detection_outcomes != Outcome.DONT_CARE))
        rows = rows[np.argsort(-detections.confidences[rows], kind="stable")]
        confidences = detections.confidences[rows]
        ends = np.flatnonzero(np.diff(confidences, append=-np.inf))
        if len(ends) < 2:
            return []
        subsets = {"All": ~self.truth.dont_care, **self.subsets}
        curves = {name: self._curve(rows, ends, members) for name, members in subsets.items()}
        hmeans = harmonic_mean(*curves["All"])
        # The last of equals, which drops the fewest.
        best = len(hmeans) - 1 - int(hmeans[::-1].argmax())
        note = "No confidence threshold would raise the H-mean over all words."
        if best < len(ends) - 1:
            note = (
                f"Dropping detections with a confidence below {confidences[ends[best]]:g} would raise the H-mean "
                f"over all words from {hmeans[-1]:.4f} to {hmeans[best]:.4f}."
            )
        drawn = {name: curve for name, curve in curves.items() if name == "All" or curve[1].any()}
        return [precision_recall("Precision and recall by confidence", drawn, note)]

    def _curve(self, rows: Ints, ends: Ints, members: Bools) -> tuple[Floats, Floats]:
        """Precision and recall of the detections up to each end."""
        matches = self.scored.matches
        is_correct = matches.detection_outcomes[rows] == Outcome.CORRECT
        is_hit = is_correct.copy()
        is_hit[is_correct] = members[matches.found_words[rows[is_correct]]]
        hits, false_positives = is_hit.cumsum()[ends], (~is_correct).cumsum()[ends]
        words = np.count_nonzero(members & self.chosen[self.truth.words.images])
        return ratio(hits, hits + false_positives), ratio(hits, words)

    def _overlay(self, sample: int, most: int | None, points: int) -> Overlay:
        matches, words, detections = self.scored.matches, self.truth.words.rows_of(sample), self.scored.detections
        rows = detections.rows_of(sample)
        found = dict(zip(rows, matches.found_words[rows].tolist(), strict=True))
        finders = {word: detection for detection, word in found.items()}
        entries = [
            (outcome, word, finders.get(word, NO_DETECTION))
            for word, outcome in zip(words, matches.word_outcomes[words].tolist(), strict=True)
        ]
        entries += [(int(matches.detection_outcomes[row]), NO_WORD, row) for row in rows if found[row] == NO_WORD]
        entries.sort(key=lambda entry: PLACES[entry[0]])
        legend = {LOOKS[outcome]: NAMES[outcome] for outcome in self.outcomes}
        width, height = self.truth.image_sizes[sample].tolist()
        shown = entries[:most]
        points_each = max(points // max(len(shown), 1), FEWEST_POINTS)
        marks = [self._mark(*entry, points_each) for entry in shown]
        return Overlay(legend, marks, (width, height), list(self.subsets))

    def _mark(self, outcome: Outcome, word: int, detection: int, most_points: int) -> Mark:
        words, detections = self.truth.words, self.scored.detections
        has_word, has_detection = word != NO_WORD, detection != NO_DETECTION
        true_text = shortened(words.texts[word]) if has_word else ""
        reading = shortened(detections.texts[detection]) if has_detection else ""
        is_confident = has_detection and self._has_confidences
        label = f"{true_text} → {reading or '(empty)'}" if outcome == Outcome.MISREAD else true_text or reading
        return Mark(
            LOOKS[outcome],
            label or ("Word" if has_word else "Detection"),
            truth=_drawn(words, word, most_points) if has_word else (),
            detection=_drawn(detections, detection, most_points) if has_detection else (),
            note=f"confidence {detections.confidences[detection]:.4g}" if is_confident else "",
            group=next((name for name, members in self.subsets.items() if has_word and members[word]), ""),
            true_label=true_text,
        )


class LocalizationExplanation(SpottingExplanation):
    outcomes = tuple(outcome for outcome in NAMES if outcome != Outcome.MISREAD)


def _drawn(words: Words, row: int, most_points: int) -> Outline:
    points = words.outlines.outline(row)
    return list(points[:: ceil(len(points) / most_points)].ravel().tolist())
