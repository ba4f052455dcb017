"""The rules: which detections link to which objects, each object's coverage and accuracy, and each picture's areas."""

import numpy as np

from evaluation.arrays import Bools, Floats, Ints, ratio
from evaluation.geometry.neighbours import overlapping_boxes
from evaluation.protocols.evaltex import rectangles, sets
from evaluation.protocols.evaltex.overlay import Overlay
from evaluation.protocols.evaltex.sets import Sets

# A hair over a tenth, so that a tenth exactly is no link whatever the rounding.
LINKING_SHARE = 0.1 * (1 + 1e-7)
# A detection in more unions than this has its text measured once, not once for each.
MOST_UNIONS = 16
ROUNDING = 1e-15


def link(overlay: Overlay) -> Sets:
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


def coverage(overlay: Overlay, links: Sets) -> Floats:
    areas = overlay.objects.areas
    objects, detections = sets.pairs(links)
    whole = np.zeros(len(areas), dtype=bool)
    whole[objects[sets.lookup(overlay.shared, objects, detections) == areas[objects]]] = True
    partial = np.flatnonzero(~whole)
    covered = areas.copy()
    covered[partial] = overlay.shared_areas(sets.singletons(partial, len(areas)), links[partial])
    return np.clip(ratio(covered, areas), 0, 1)


def accuracy(overlay: Overlay, links: Sets) -> Floats:
    """Objects with the same detections have the same accuracy, so each union is measured once."""
    unions, union_of_object = sets.distinct(links)
    text_areas = _text_areas(overlay, unions, links.T.tocsr())
    return np.clip(ratio(text_areas, overlay.detections.union_areas(unions)), 0, 1)[union_of_object]


def picture_areas(overlay: Overlay, rejected: Bools) -> Floats:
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
