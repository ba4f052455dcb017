"""Applies the rules to all pictures, and tallies each."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from evaluation.arrays import Bools, Floats, Ints, harmonic_mean, ratio, sums_by
from evaluation.formats.each_file import THREADS
from evaluation.geometry.runs import offsets_of, slices_of_about
from evaluation.protocols.evaltex import matching, sets
from evaluation.protocols.evaltex.layout import Layout, Match, TextScored
from evaluation.protocols.evaltex.overlay import Overlay, Shapes
from evaluation.tallies import Tallies, Totals

SHAPES_PER_BATCH = 20_000
BINS = tuple(f"{start}-{start + 10}%" for start in range(0, 100, 10))
QUALITIES = ("coverage", "accuracy")
AREAS = ("true_area", "detected_area", "shared_area")


def score(objects: Layout, detections: Layout, split_penalty: bool) -> TextScored:
    with ThreadPoolExecutor(THREADS) as pool:
        batches = list(pool.map(partial(_score_batch, objects, detections), _batches(objects, detections)))
    coverage, accuracy, link_counts, links, areas = (np.hstack(parts) for parts in zip(*batches, strict=True))
    if split_penalty:
        coverage /= 1 + np.log(np.maximum(link_counts, 1))
    coverage[objects.rejected] = accuracy[objects.rejected] = 0
    object_matches, detection_matches = _matches(link_counts, links, objects.rejected, len(detections.bounds))

    found = (link_counts > 0) & ~objects.rejected
    pictures, count = objects.pictures(), len(objects.sizes)
    by_object = {"objects": ~objects.rejected, "found": found, "links": link_counts * found}
    for name, values in zip(QUALITIES, (coverage, accuracy), strict=True):
        # The nudge keeps 0.3 out of the bin that ends there.
        bins = np.minimum(np.floor(values * len(BINS) + 1e-9), len(BINS) - 1)
        by_object |= {name: values} | {f"{name} {label}": found & (bins == bin) for bin, label in enumerate(BINS)}
    columns = {name: sums_by(pictures, values, count) for name, values in by_object.items()}
    columns["false"] = sums_by(detections.pictures(), detection_matches == Match.NONE, count)
    columns |= zip(AREAS, areas, strict=True)
    return TextScored(
        tallies=Tallies(columns),
        detections=detections.for_drawing(),
        coverage=coverage,
        accuracy=accuracy,
        object_matches=object_matches,
        detection_matches=detection_matches,
        link_offsets=offsets_of(link_counts),
        links=links.astype(np.int32),
    )


def metrics(totals: Totals | dict[str, Floats]) -> dict[str, Floats]:
    """Of summed tallies, or of each picture when given the columns themselves."""
    objects, found, coverage, accuracy = (totals[name] for name in ("objects", "found", *QUALITIES))
    claimed = found + totals["false"]
    recall, precision = ratio(coverage, objects), ratio(accuracy, claimed)
    values = {
        "f_score": harmonic_mean(recall, precision),
        "recall": recall,
        "recall_quantity": ratio(found, objects),
        "recall_quality": ratio(coverage, found),
        "precision": precision,
        "precision_quantity": ratio(found, claimed),
        "precision_quality": ratio(accuracy, found),
        "fragmentation": ratio(totals["links"], found),
    }
    # Results that version 1 stored have no areas.
    if AREAS[0] in totals:
        true, detected, shared = (totals[name] for name in AREAS)
        recall, precision = ratio(shared, true), ratio(shared, detected)
        values.update(area_f_score=harmonic_mean(recall, precision), area_recall=recall, area_precision=precision)
    return values


def histograms(totals: Totals) -> dict[str, dict[str, float]]:
    return {f"{name}_histogram": {label: float(totals[f"{name} {label}"]) for label in BINS} for name in QUALITIES}


def _batches(objects: Layout, detections: Layout) -> Iterator[range]:
    """Pictures of boxes are scored many at a time, and a picture with a mask by itself."""
    shapes = np.diff(objects.offsets + detections.offsets)
    masked = objects.masks.keys() | detections.masks.keys()
    cuts = {0, *(block.stop for block in slices_of_about(SHAPES_PER_BATCH, shapes))}
    cuts |= masked | {picture + 1 for picture in masked}
    return (range(start, stop) for start, stop in pairwise(sorted(cuts)))


def _score_batch(objects: Layout, detections: Layout, pictures: range) -> tuple[Floats, Floats, Ints, Ints, Floats]:
    overlay = Overlay(Shapes.of(objects, pictures), Shapes.of(detections, pictures))
    rejected = objects.rejected[objects.offsets[pictures.start] : objects.offsets[pictures.stop]]
    areas, count = matching.picture_areas(overlay, rejected), len(rejected)
    if not count or not len(overlay.detections):
        return np.zeros(count), np.zeros(count), np.zeros(count, np.int64), np.zeros(0, np.int64), areas
    links = matching.link(overlay)
    rows = links.indices + detections.offsets[pictures.start]
    return matching.coverage(overlay, links), matching.accuracy(overlay, links), sets.sizes(links), rows, areas


def _matches(
    link_counts: Ints, links: Ints, rejected: Bools, detection_count: int
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    objects = np.arange(len(link_counts)).repeat(link_counts)
    object_counts = np.bincount(links, minlength=detection_count)
    splits, merges = link_counts > 1, object_counts > 1
    in_merge = sums_by(objects, merges[links], len(link_counts)) > 0
    in_split = sums_by(links, splits[objects], detection_count) > 0
    only_rejected = (object_counts > 0) & (sums_by(links, ~rejected[objects], detection_count) == 0)
    of_objects = _kinds(link_counts > 0, splits, in_merge, rejected)
    return of_objects, _kinds(object_counts > 0, in_split, merges, only_rejected)


def _kinds(linked: Bools, split: Bools, merge: Bools, rejected: Bools) -> NDArray[np.uint8]:
    conditions = [rejected, split & merge, merge, split, linked]
    kinds = [Match.REJECTED, Match.MANY_TO_MANY, Match.MERGE, Match.SPLIT, Match.ONE_TO_ONE]
    return np.select(conditions, kinds, Match.NONE).astype(np.uint8)
