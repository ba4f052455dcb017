"""The rules on plain sets of pixels."""

from itertools import product

import numpy as np
from scipy import ndimage

from tests.evaluation.protocols.evaltex.files import Word


def pixels(x, y, width, height):
    return set(product(range(x, x + width), range(y, y + height)))


def shapes_of(drawn):
    """Each shape's pixels and region."""
    if not isinstance(drawn, np.ndarray):
        return [(pixels(*box[:4]), Word(*box).region) for box in drawn]
    labels, count = ndimage.label(drawn, np.ones((3, 3)))
    return [({(x, y) for y, x in np.argwhere(labels == label).tolist()}, None) for label in range(1, count + 1)]


def box_around(points):
    xs, ys = zip(*points, strict=True)
    return pixels(min(xs), min(ys), max(xs) - min(xs) + 1, max(ys) - min(ys) + 1)


def linked_objects(detection, objects):
    ious = [len(detection & shape) / max(len(detection | shape), 1) for shape in objects]
    if not any(ious):
        return set()
    first = ious.index(max(ious))
    outside = detection - objects[first]
    return {first} | {number for number, shape in enumerate(objects) if 10 * len(shape & outside) > len(shape)}


def qualities(truth, results):
    """Each object's coverage, accuracy and number of detections, and the number of false detections."""
    shapes = shapes_of(truth)
    objects, regions = [shape for shape, _ in shapes], [region for _, region in shapes]
    links = [(detection, linked_objects(detection, objects)) for detection, _ in shapes_of(results)]
    rows = []
    for number, shape in enumerate(objects):
        own = [(detection, linked) for detection, linked in links if number in linked]
        union = set().union(*(detection for detection, _ in own))
        linked = set().union(*(linked for _, linked in own))
        text = set().union(*(objects[other] for other in linked))
        for region in {regions[other] for other in linked} - {None}:
            text |= box_around(set().union(*(objects[other] for other in linked if regions[other] == region)))
        rows.append((len(shape & union) / len(shape), len(text & union) / len(union), len(own)) if own else (0, 0, 0))
    return np.reshape(rows, (-1, 3)), sum(not linked for _, linked in links)


def areas(truth, results):
    """Of the objects, the detections and both, outside the rejected objects."""
    rejected = [] if isinstance(truth, np.ndarray) else [word for word in truth if Word(*word).rejected]
    true, detected, ignored = (
        set().union(*(shape for shape, _ in shapes_of(drawn))) for drawn in (truth, results, rejected)
    )
    return [len(true - ignored), len(detected - ignored), len(true & detected - ignored)]
