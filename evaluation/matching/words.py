"""The words of many images as columns, and the checks that hold in every file format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from msgspec import Struct

from evaluation.arrays import Bools, Floats, Ints
from evaluation.findings import Findings, counted
from evaluation.formats.rows import Place, report_long_texts, report_rows
from evaluation.geometry.outlines import Outlines, build_outlines, edge_overlaps
from evaluation.geometry.pixels import require_pixels
from evaluation.geometry.runs import offsets_of
from evaluation.limits import Limits

# No image is this large, and far larger numbers overflow when areas are multiplied.
LARGEST_COORDINATE = 1e9
UNREADABLE = frozenset({"", "###"})
SHOWN_CHARACTERS = 200


class Words(Struct):
    """True or detected words in file order. Those of sample i are the `counts[i]` rows from `starts[i]`."""

    outlines: Outlines
    texts: list[str]
    confidences: Floats
    images: Ints
    starts: Ints
    counts: Ints

    def rows_of(self, sample: int) -> range:
        return range(self.starts[sample], self.starts[sample] + self.counts[sample])

    def count_by_image(self, chosen: Bools) -> Floats:
        return np.bincount(self.images[chosen], minlength=len(self.counts)).astype(np.float64)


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


def shortened(text: str, most: int = SHOWN_CHARACTERS) -> str:
    """As much of a text as results keep and pages show."""
    return text if len(text) <= most else text[:most] + "…"


def all_shortened(texts: list[str]) -> list[str]:
    return list(map(shortened, texts)) if max(map(len, texts), default=0) > SHOWN_CHARACTERS else texts


def checked_words(listed: ListedWords, samples: Ints, sample_count: int, limits: Limits, findings: Findings) -> Words:
    """`samples` gives each listed image's sample, dropped ones included. Refuses if any step has found a problem."""
    if not (scored := samples < sample_count).all():
        listed, samples = listed.of_images(scored), samples[scored]
    _report_excesses(listed, limits, findings)
    findings.refuse_if_any()
    if listed.texts:
        require_pixels(listed.points, listed.word_place(0), findings)
    for count in edge_overlaps(listed.points, listed.sizes):
        findings.add_to_total("total_overlaps", count)
    outlines, crossed = build_outlines(listed.points, listed.sizes)
    if len(crossed):
        first = ", ".join(listed.word_place(int(crossed[0])))
        findings.warn(
            f"Replaced {counted(len(crossed), 'self-crossing outline')} by the convex hull (first: {first}). "
            "List the points in order around the word."
        )
    starts, counts = np.zeros((2, sample_count), dtype=np.int64)
    starts[samples], counts[samples] = offsets_of(listed.counts)[:-1], listed.counts
    return Words(outlines, listed.texts, listed.confidences, np.repeat(samples, listed.counts), starts, counts)


def _report_excesses(listed: ListedWords, limits: Limits, findings: Findings) -> None:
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
