"""COCO's greedy matching, on all images, classes and IoU thresholds at once."""

from typing import NamedTuple

import numpy as np

from evaluation.arrays import Bools, Floats, Ints, narrowed
from evaluation.geometry.runs import expand, groups, slices_of_about
from evaluation.protocols.detection.reading import DetectionTruth, Objects

THRESHOLDS = np.linspace(0.5, 0.95, 10)
PAIRS_A_BLOCK = 30_000


class Pairs(NamedTuple):
    """Detections and true objects of one image and class that reach the lowest threshold, as rows of each.

    They are sorted by image and class, then by the detection's rank among those, then as it prefers the objects.
    """

    detections: Ints
    objects: Ints
    ious: Floats
    ranks: Ints


def find_pairs(truth: DetectionTruth, found: Objects, most: int) -> tuple[Ints, Pairs]:
    """The detections that count, by class, then by falling score, then by image and file order; and their pairs."""
    images = narrowed(found.images)
    ranked = np.lexsort((images, -found.scores, narrowed(found.classes)))
    order = ranked[np.argsort(images[ranked], kind="stable")]
    keys, true_keys = _keys(truth, found)[order], _keys(truth, truth.objects)
    ranks = _places_among_equals(keys)
    does_count = found.images < len(truth.samples)
    does_count[order[ranks >= most]] = False

    by_key = np.argsort(true_keys, kind="stable")
    starts = true_keys[by_key].searchsorted(keys)
    counts = (true_keys[by_key].searchsorted(keys, "right") - starts) * does_count[order]
    blocks = []
    for part in slices_of_about(PAIRS_A_BLOCK, counts):
        places = np.repeat(np.arange(part.start, part.stop), counts[part])
        rows, objects = order[places], by_key[expand(starts[part], counts[part])]
        ious = (_mask_ious if found.masks else _box_ious)(truth, found, rows, objects)
        close = np.flatnonzero(ious >= THRESHOLDS[0])
        # Of objects with equal IoUs, COCO takes the last in the file.
        close = close[np.lexsort((-close, -ious[close], places[close]))]
        blocks.append((rows[close], objects[close], ious[close], ranks[places[close]]))
    return ranked[does_count[ranked]], Pairs(*map(np.concatenate, zip(*blocks, strict=True)))


def match(truth: DetectionTruth, pairs: Pairs, ignored: Bools) -> Bools:
    """Whether each pair is a match, at each threshold.

    Each detection in turn takes the best free object, and an `ignored` one only if it must. A crowd stays free.
    """
    is_new = np.diff(pairs.detections, prepend=-1) != 0
    detections = np.cumsum(is_new) - 1
    order = np.argsort(2 * detections + ignored[pairs.objects], kind="stable")
    matches = pairs.ious[:, None] >= THRESHOLDS
    is_free = np.ones((len(ignored), len(THRESHOLDS)), bool)
    is_looking = np.ones((is_new.sum(), len(THRESHOLDS)), bool)
    # Each step settles the next pair of every image and class, since those never compete with each other.
    for step in groups(_places_among_equals(_keys(truth, truth.objects)[pairs.objects])):
        rows = order[step]
        seekers, objects = detections[rows], pairs.objects[rows]
        matches[rows] = won = matches[rows] & is_looking[seekers] & is_free[objects]
        is_looking[seekers] &= ~won
        is_free[objects] &= ~won | truth.crowds[objects, None]
    return matches


def _keys(truth: DetectionTruth, objects: Objects) -> Ints:
    """One number for each image and class."""
    return objects.images * len(truth.class_names) + objects.classes


def _places_among_equals(sorted_keys: Ints) -> Ints:
    rows = np.arange(len(sorted_keys))
    return rows - np.maximum.accumulate(np.where(np.diff(sorted_keys, prepend=-1) != 0, rows, 0))


def _box_ious(truth: DetectionTruth, found: Objects, rows: Ints, objects: Ints) -> Floats:
    """The operations are those of pycocotools, in its order, so that an IoU on a threshold falls on the same side."""
    x, y, width, height = found.boxes.take(rows, axis=0).T
    true_x, true_y, true_width, true_height = truth.objects.boxes.take(objects, axis=0).T
    across = np.minimum(x + width, true_x + true_width) - np.maximum(x, true_x)
    down = np.minimum(y + height, true_y + true_height) - np.maximum(y, true_y)
    shared, area = np.maximum(across, 0) * np.maximum(down, 0), width * height
    union = np.where(truth.crowds[objects], area, area + true_width * true_height - shared)
    return np.asarray(shared / np.where(union > 0, union, 1))


def _mask_ious(truth: DetectionTruth, found: Objects, rows: Ints, objects: Ints) -> Floats:
    from evaluation.formats.coco_masks import mask_ious  # Boxes alone need no native code.

    ious = np.zeros(len(rows))
    for group in groups(found.images[rows] * len(truth.class_names) + found.classes[rows]):
        true = np.unique(objects[group])
        detected = rows[group[:: len(true)]]
        masks = [found.masks[row] for row in detected], [truth.objects.masks[row] for row in true]
        size = truth.image_sizes[found.images[detected[0]]]
        ious[group] = mask_ious(*masks, truth.crowds[true].tolist(), size).ravel()
    return ious
