"""The rules: which detections link to which objects, their coverage and accuracy, and each picture's tallies."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from evaluation.arrays import Bools, Floats, Ints, harmonic_mean, ratio, sums_by
from evaluation.formats.each_file import THREADS
from evaluation.geometry.neighbours import overlapping_boxes
from evaluation.geometry.runs import offsets_of, slices_of_about
from evaluation.protocols.evaltex import rectangles, sets
from evaluation.protocols.evaltex.layout import Layout, Match, TextScored
from evaluation.protocols.evaltex.overlay import Overlay, Shapes
from evaluation.protocols.evaltex.sets import Sets
from evaluation.tallies import Tallies, Totals

SHAPES_PER_BATCH = 20_000
BINS = tuple(f"{start}-{start + 10}%" for start in range(0, 100, 10))
QUALITIES = ("coverage", "accuracy")
AREAS = ("true_area", "detected_area", "shared_area")

# A hair over a tenth, so that a tenth exactly is no link whatever the rounding.
LINKING_SHARE = 0.1 * (1 + 1e-7)
# A detection in more unions than this has its text measured once, not once for each.
MOST_UNIONS = 16
ROUNDING = 1e-15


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
    areas, count = _picture_areas(overlay, rejected), len(rejected)
    if not count or not len(overlay.detections):
        return np.zeros(count), np.zeros(count), np.zeros(count, np.int64), np.zeros(0, np.int64), areas
    links = _link(overlay)
    rows = links.indices + detections.offsets[pictures.start]
    return _coverage(overlay, links), _accuracy(overlay, links), sets.sizes(links), rows, areas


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


def _link(overlay: Overlay) -> Sets:
    """Each object's detections."""
    objects, detections = sets.pairs(overlay.shared)
    shared, object_areas = overlay.shared.data, overlay.objects.areas[objects]
    iou = shared / (object_areas + overlay.detections.areas[detections] - shared)
    highest = np.zeros(len(overlay.detections))
    np.maximum.at(highest, detections, iou)
    tops = iou == highest[detections]
    firsts = np.full(len(overlay.detections), len(overlay.objects))
    np.minimum.at(firsts, detections[tops], objects[tops])
    is_first = objects == firsts[detections]

    others = np.flatnonzero(~is_first & (shared > LINKING_SHARE * object_areas))
    inside_first = _area_in_both(overlay, objects[others], firsts[detections[others]], detections[others])
    linked = is_first.copy()
    linked[others] = shared[others] - inside_first > LINKING_SHARE * object_areas[others]
    return sets.keep(overlay.shared, linked)


def _coverage(overlay: Overlay, links: Sets) -> Floats:
    areas = overlay.objects.areas
    objects, detections = sets.pairs(links)
    whole = np.zeros(len(areas), dtype=bool)
    whole[objects[sets.lookup(overlay.shared, objects, detections) == areas[objects]]] = True
    partial = np.flatnonzero(~whole)
    covered = areas.copy()
    covered[partial] = overlay.shared_areas(sets.singletons(partial, len(areas)), links[partial])
    return np.clip(ratio(covered, areas), 0, 1)


def _accuracy(overlay: Overlay, links: Sets) -> Floats:
    """Objects with the same detections have the same accuracy, so each union is measured once."""
    unions, union_of_object = sets.distinct(links)
    text_areas = _text_areas(overlay, unions, links.T.tocsr())
    return np.clip(ratio(text_areas, overlay.detections.union_areas(unions)), 0, 1)[union_of_object]


def _picture_areas(overlay: Overlay, rejected: Bools) -> Floats:
    """Three rows: the area of the objects, of the detections and of both, all outside the rejected objects."""
    everything = np.ones_like(rejected)
    ignored = overlay.objects.covered(rejected)
    true = overlay.objects.covered(everything) - ignored
    detected = overlay.covered_with(rejected) - ignored
    either = overlay.covered_with(everything) - ignored
    shared = np.minimum(true + detected - either, np.minimum(true, detected))
    areas = np.array([true, detected, shared])
    # A difference of sums that should be 0 is left with their rounding errors, and two of those have any ratio.
    return np.where(areas > ROUNDING * (either + ignored), areas, 0)


def _area_in_both(overlay: Overlay, objects: Ints, firsts: Ints, detections: Ints) -> Floats:
    """The part of each detection that lies in two objects at once. A mask's objects never overlap."""
    areas = np.zeros(len(objects))
    if overlay.objects.mask:
        return areas
    both = rectangles.intersections(overlay.objects.bounds[objects], overlay.objects.bounds[firsts])
    rows = np.flatnonzero(rectangles.areas(both))
    members = sets.singletons(detections[rows], len(overlay.detections))
    areas[rows] = overlay.detections.areas_under(members, both[rows], np.arange(len(rows)), both[rows])
    return areas


def _text_areas(overlay: Overlay, unions: Sets, objects_of: Sets) -> Floats:
    """area(T ∩ U) for each union U.

    With one detection over a whole page, T is the whole page's text for every union. So a union's widely shared
    detections are its core, which is measured once, and the rest add what they change in a window around them.
    """
    rows, detections = sets.pairs(unions)
    is_wide = np.bincount(detections)[detections] > MOST_UNIONS
    if not is_wide.any():
        return overlay.shared_areas(unions @ objects_of, unions)
    in_core = is_wide | ~np.isin(rows, rows[is_wide])
    cores, core_of_union = sets.distinct(sets.keep(unions, in_core))
    core_texts = cores @ objects_of
    areas = overlay.shared_areas(core_texts, cores)[core_of_union]

    mixed = np.unique(rows[~in_core])
    extras = sets.keep(unions, ~in_core)[mixed]
    extra_texts = extras @ objects_of
    windows = _windows(overlay, extra_texts, extras)
    pictures = overlay.detections.pictures[extras.indices[extras.indptr[:-1]]]
    nearby = _members_in_windows(overlay, core_texts, core_of_union[mixed], windows, pictures)
    with_extras = overlay.shared_areas(nearby + extra_texts, unions[mixed], windows)
    areas[mixed] += with_extras - overlay.shared_areas(nearby, cores[core_of_union[mixed]], windows)
    return areas


def _windows(overlay: Overlay, texts: Sets, unions: Sets) -> Floats:
    """The box around each row's detections, and around the whole regions of its objects."""
    (text_rows, objects), (union_rows, detections) = sets.pairs(texts), sets.pairs(unions)
    boxes = np.concatenate([overlay.objects.region_bounds[objects], overlay.detections.bounds[detections]])
    return rectangles.hulls(boxes, np.concatenate([text_rows, union_rows]), texts.shape[0])


def _members_in_windows(overlay: Overlay, texts: Sets, rows: Ints, windows: Floats, pictures: Ints) -> Sets:
    """For each window, the objects of its row of `texts` whose regions reach into it."""
    objects = overlay.objects
    found = [np.zeros((2, 0), np.int64)]
    for near, members, _ in overlapping_boxes(windows.T, pictures, objects.region_bounds.T, objects.pictures):
        found.append(np.array([near, members]))
    near, members = np.concatenate(found, axis=1)
    belongs = sets.lookup(texts, rows[near], members)
    return sets.from_pairs(near[belongs], members[belongs], (len(windows), len(objects)))
