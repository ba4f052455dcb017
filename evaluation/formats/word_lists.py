"""Words with outlines as any reader lists them, and the limits on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from evaluation.arrays import Bools, Floats, Ints
from evaluation.findings import Findings
from evaluation.formats.rows import Place, report_long_texts, report_rows
from evaluation.geometry.runs import offsets_of
from evaluation.limits import Limits

# No image is this large, and far larger numbers overflow when areas are multiplied.
LARGEST_COORDINATE = 1e9
UNREADABLE = frozenset({"", "###"})


@dataclass(frozen=True)
class ListedWords:
    """Words as a reader found them, image after image. `counts` is by image, and `sizes` counts each word's points."""

    counts: Ints
    texts: list[str]
    confidences: Floats
    sizes: Ints
    points: Floats
    image_place: Place
    # From an image's position, and a word's position in that image.
    place_within: Callable[[int, int], tuple[str, str]]

    def word_place(self, row: int) -> tuple[str, str]:
        offsets = offsets_of(self.counts)
        image = int(np.searchsorted(offsets, row, "right")) - 1
        return self.place_within(image, row - int(offsets[image]))

    def of_images(self, chosen: Bools) -> "ListedWords":
        images, words = np.flatnonzero(chosen).tolist(), np.repeat(chosen, self.counts)
        return ListedWords(
            counts=self.counts[chosen],
            texts=list(compress(self.texts, words.tolist())),
            confidences=self.confidences[words],
            sizes=self.sizes[words],
            points=self.points[np.repeat(words, self.sizes)],
            image_place=lambda image: self.image_place(images[image]),
            place_within=lambda image, word: self.place_within(images[image], word),
        )


def unreadable(texts: Sequence[str]) -> Bools:
    return np.fromiter(map(UNREADABLE.__contains__, texts), bool, len(texts))


def too_many_words(count: int, limits: Limits) -> str:
    return f"found {count:,} words in one image; the limit is {limits.detections_per_image:,}"


def too_many_points(count: int, limits: Limits) -> str:
    return f"found an outline of {count:,} points; the limit is {limits.outline_points:,}"


def report_excesses(listed: ListedWords, limits: Limits, findings: Findings) -> None:
    crowded = np.flatnonzero(listed.counts > limits.detections_per_image)
    report_rows(crowded, listed.image_place, lambda row: too_many_words(listed.counts[row], limits), findings)
    intricate = np.flatnonzero(listed.sizes > limits.outline_points)
    report_rows(intricate, listed.word_place, lambda row: too_many_points(listed.sizes[row], limits), findings)
    report_long_texts(listed.texts, listed.word_place, limits, findings)
    if max(listed.points.max(initial=0), -listed.points.min(initial=0)) > LARGEST_COORDINATE:
        largest = np.maximum.reduceat(np.abs(listed.points).max(axis=1), offsets_of(listed.sizes)[:-1])
        report_rows(
            np.flatnonzero(largest > LARGEST_COORDINATE),
            listed.word_place,
            lambda row: (
                f"found a coordinate of size {largest[row]:g}; expected pixels, up to {LARGEST_COORDINATE:,.0f}"
            ),
            findings,
        )
