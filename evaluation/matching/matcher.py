"""Decides which detection found which word."""

from collections.abc import Callable
from enum import IntEnum
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from evaluation.arrays import Bools, Floats, Ints, ratio, sums_by
from evaluation.geometry.middles import middle_boxes
from evaluation.geometry.neighbours import overlapping_boxes
from evaluation.geometry.overlap import shared_areas
from evaluation.matching.words import Words

# Shares are rounded to this many decimals, so that rounding errors neither tip exactly one half nor break a tie.
DECIMALS = 9
NO_WORD = -1
# A detection sprawls if its box has the area of this many words of its image.
SPRAWL = 16

Strategy = Literal["text-first", "geometry-first"]
# Takes true and detected transcriptions, as arrays of equal length.
SameText = Callable[[NDArray[np.object_], NDArray[np.object_]], Bools]


class Outcome(IntEnum):
    """A misread detection is a false positive and a misread word is not recalled: the name is for result pages."""

    CORRECT = 0
    MISREAD = 1
    MISSED = 2
    FALSE = 3
    DONT_CARE = 4


class Matches(Struct):
    """An `Outcome` for each word and each detection, and the word that each detection found or misread."""

    word_outcomes: NDArray[np.int8]
    detection_outcomes: NDArray[np.int8]
    found_words: NDArray[np.int32]

    @property
    def false_positives(self) -> Bools:
        return np.isin(self.detection_outcomes, (Outcome.MISREAD, Outcome.FALSE))


class MeasuredMatches(Matches):
    """With each detection's IoU with its word, or 0. Results are stored without these."""

    ious: Floats


def match(
    words: Words, dont_care: Bools, detections: Words, strategy: Strategy, same_text: SameText, min_iou: float = 0.5
) -> MeasuredMatches:
    word, detection, share = _close_pairs(words, dont_care, detections, min_iou)
    excused = np.zeros(len(detections.texts), dtype=bool)
    excused[detection[dont_care[word]]] = True
    scored = ~dont_care[word]
    word, detection, iou = word[scored], detection[scored], share[scored]
    right = same_text(_as_array(words.texts)[word], _as_array(detections.texts)[detection])
    doubt = -detections.confidences[detection]

    if strategy == "text-first":
        priority = (doubt, detection, -iou, word)
        taken = _take_in_turn(word, detection, right, priority)
        spent_words, spent_detections = np.zeros_like(dont_care), excused.copy()
        spent_words[word[taken]] = spent_detections[detection[taken]] = True
        taken |= _take_in_turn(word, detection, ~spent_words[word] & ~spent_detections[detection], priority)
    else:
        taken = _take_in_turn(word, detection, ~excused[detection], (word, doubt, detection))

    matches = MeasuredMatches(
        word_outcomes=np.where(dont_care, Outcome.DONT_CARE, Outcome.MISSED).astype(np.int8),
        detection_outcomes=np.where(excused, Outcome.DONT_CARE, Outcome.FALSE).astype(np.int8),
        found_words=np.full(len(excused), NO_WORD, dtype=np.int32),
        ious=np.zeros(len(excused)),
    )
    outcomes = np.where(right[taken], Outcome.CORRECT, Outcome.MISREAD)
    matches.word_outcomes[word[taken]] = matches.detection_outcomes[detection[taken]] = outcomes
    matches.found_words[detection[taken]] = word[taken]
    matches.ious[detection[taken]] = iou[taken]
    return matches


def _as_array(texts: list[str]) -> NDArray[np.object_]:
    return np.fromiter(texts, dtype=object, count=len(texts))


def _close_pairs(words: Words, dont_care: Bools, detections: Words, min_iou: float) -> tuple[Ints, Ints, Floats]:
    """The pairs that share over `min_iou` of their union or, on a don't-care word, over half of the detection."""
    thresholds = np.where(dont_care, 0.5, min_iou)
    word_areas, detection_areas = words.outlines.areas, detections.outlines.areas

    def share(word: Ints, detection: Ints, shared: Floats) -> Floats:
        own = detection_areas[detection]
        whole = np.where(dont_care[word], own, own + word_areas[word] - shared)
        return np.divide(shared, whole, out=np.zeros(len(word)), where=whole > 0).round(DECIMALS)

    candidates = [np.empty((2, 0), dtype=np.int64)]
    rows, boxes, sprawling = _search_boxes(words, detections, min(min_iou, 0.5))
    for word, row, box_overlap in overlapping_boxes(words.outlines.boxes, words.images, boxes, detections.images[rows]):
        detection = rows[row]
        box_overlap[sprawling[row]] = np.inf
        at_most = np.minimum(box_overlap, np.minimum(word_areas[word], detection_areas[detection]))
        possible = share(word, detection, at_most) > thresholds[word]
        candidates.append(np.stack((word[possible], detection[possible])))
    word, detection = np.concatenate(candidates, axis=1)
    shares = share(word, detection, shared_areas(words.outlines, word, detections.outlines, detection))
    close = shares > thresholds[word]
    return word[close], detection[close], shares[close]


def _search_boxes(words: Words, detections: Words, least_share: float) -> tuple[Ints, Floats, Bools]:
    """The detections that could match, where their words must reach, and which of those boxes are only middles.

    The box of a page-wide or long slanted detection overlaps every word, but a word that holds over half of its
    area reaches its middle.
    """
    word_areas, areas = words.outlines.areas, detections.outlines.areas
    largest = np.zeros(len(words.counts))
    np.maximum.at(largest, words.images, word_areas)
    rows = np.flatnonzero((areas > 0) & (areas * least_share < largest[detections.images]))
    left, top, right, bottom = boxes = detections.outlines.boxes.take(rows, axis=1)
    usual = ratio(sums_by(words.images, word_areas, len(words.counts)), words.counts)
    sprawling = ((right - left) * (bottom - top) > SPRAWL * usual[detections.images[rows]]) & (least_share == 0.5)
    boxes[:, sprawling] = middle_boxes(detections.outlines, rows[sprawling])
    return rows, boxes, sprawling


def _take_in_turn(word: Ints, detection: Ints, allowed: Bools, priority: tuple[Ints | Floats, ...]) -> Bools:
    """Goes through the allowed pairs by rising priority keys, and takes each whose two sides are still free."""
    pairs = np.flatnonzero(allowed)
    rivals = np.bincount(word[pairs])[word[pairs]] + np.bincount(detection[pairs])[detection[pairs]] - 2
    taken = np.zeros_like(allowed)
    taken[pairs[rivals == 0]] = True
    # Few pairs have rivals, and only those need a loop.
    pairs = pairs[rivals > 0]
    pairs = pairs[np.lexsort([key[pairs] for key in reversed(priority)])]
    spent_words, spent_detections = set(), set()
    for pair, its_word, its_detection in zip(
        pairs.tolist(), word[pairs].tolist(), detection[pairs].tolist(), strict=True
    ):
        if its_word not in spent_words and its_detection not in spent_detections:
            spent_words.add(its_word)
            spent_detections.add(its_detection)
            taken[pair] = True
    return taken
