"""The words of many images as columns, with their outlines ready for matching."""

import numpy as np
from msgspec import Struct

from evaluation.arrays import Bools, Floats, Ints
from evaluation.findings import Findings, counted
from evaluation.formats.word_lists import ListedWords, report_excesses
from evaluation.geometry.outlines import Outlines, build_outlines, edge_overlaps
from evaluation.geometry.pixels import require_pixels
from evaluation.geometry.runs import offsets_of
from evaluation.limits import Limits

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


def shortened(text: str, most: int = SHOWN_CHARACTERS) -> str:
    """As much of a text as results keep and pages show."""
    return text if len(text) <= most else text[:most] + "…"


def checked_words(listed: ListedWords, samples: Ints, sample_count: int, limits: Limits, findings: Findings) -> Words:
    """`samples` gives each listed image's sample, dropped ones included. Refuses if any step has found a problem."""
    if not (scored := samples < sample_count).all():
        listed, samples = listed.of_images(scored), samples[scored]
    report_excesses(listed, limits, findings)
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
