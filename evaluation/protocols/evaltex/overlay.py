"""Areas that objects and detections share. This is the only place that asks whether a shape is a box or a mask."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evaluation.arrays import Bools, Floats, Ints, sums_by
from evaluation.geometry.neighbours import overlapping_boxes, overlapping_pairs
from evaluation.geometry.runs import groups, slices_of_about
from evaluation.protocols.evaltex import rectangles, sets
from evaluation.protocols.evaltex.layout import Layout
from evaluation.protocols.evaltex.runs import Runs
from evaluation.protocols.evaltex.sets import Sets

MEMBERS_PER_BLOCK = 200_000
FEW_BOXES = 500
TILE = 128


@dataclass(frozen=True)
class Shapes:
    """The boxes of several pictures, or the components of one mask."""

    bounds: Floats
    pictures: Ints
    regions: Ints
    mask: Runs | None
    picture_count: int

    @classmethod
    def of(cls, layout: Layout, pictures: range) -> "Shapes":
        offsets = layout.offsets[pictures.start : pictures.stop + 1]
        rows = slice(offsets[0], offsets[-1])
        owners = np.arange(len(pictures)).repeat(np.diff(offsets))
        regions = layout.regions[rows] - rows.start
        return cls(layout.bounds[rows], owners, regions, layout.masks.get(pictures.start), len(pictures))

    def __len__(self) -> int:
        return len(self.bounds)

    @cached_property
    def areas(self) -> Floats:
        if self.mask:
            return sums_by(self.mask.owners, self.mask.lengths, len(self))
        return rectangles.areas(self.bounds)

    @cached_property
    def region_bounds(self) -> Floats:
        """For each shape, the box around its whole region."""
        return rectangles.hulls(self.bounds, self.regions, len(self))[self.regions]

    def union_areas(self, members: Sets) -> Floats:
        rows, shapes = sets.pairs(members)
        if self.mask:
            return sums_by(rows, self.areas[shapes], members.shape[0])
        return rectangles.union_areas(self.bounds[shapes], rows, members.shape[0])

    def covered(self, chosen: Bools) -> Floats:
        """By picture, the area of the union of the chosen shapes."""
        shape = (self.picture_count, len(self))
        return self.union_areas(sets.from_pairs(self.pictures[chosen], np.flatnonzero(chosen), shape))

    def hulls(self, members: Sets) -> Floats:
        rows, shapes = sets.pairs(members)
        return rectangles.hulls(self.bounds[shapes], rows, members.shape[0])

    def boxes_by_region(self, members: Sets) -> tuple[Floats, Ints]:
        """One box around those members of a set that share a region, and the set that each box belongs to."""
        rows, shapes = sets.pairs(members)
        keys, region_sets = np.unique(rows * len(self) + self.regions[shapes], return_inverse=True)
        return rectangles.hulls(self.bounds[shapes], region_sets, len(keys)), keys // max(len(self), 1)

    def areas_under(self, members: Sets, boxes: Floats, box_sets: Ints, windows: Floats) -> Floats:
        """For each set, the area that lies in one of its members, in one of its boxes, and in its window."""
        count = members.shape[0]
        boxes = rectangles.intersections(boxes, windows[box_sets])
        if self.mask:
            return _mask_areas_under(self.mask, members, boxes, box_sets)
        rows, shapes = sets.pairs(members)
        own = rectangles.intersections(self.bounds[shapes], windows[rows])
        either = rectangles.union_areas(np.concatenate([own, boxes]), np.concatenate([rows, box_sets]), count)
        return rectangles.union_areas(own, rows, count) - either + rectangles.union_areas(boxes, box_sets, count)


class Overlay:
    def __init__(self, objects: Shapes, detections: Shapes) -> None:
        self.objects = objects
        self.detections = detections

    @cached_property
    def shared(self) -> Sets:
        """The area that each object (a row) shares with each detection (a column). There must be some of both."""
        rows, columns, areas = (np.concatenate(parts) for parts in zip(*self._overlaps(), strict=True))
        return sets.from_pairs(rows, columns, (len(self.objects), len(self.detections)), areas)

    def covered_with(self, chosen: Bools) -> Floats:
        """By picture, the area of the union of all detections and the chosen objects."""
        objects, detections = self.objects, self.detections
        if not objects.mask and not detections.mask:
            boxes = np.concatenate([objects.bounds[chosen], detections.bounds])
            pictures = np.concatenate([objects.pictures[chosen], detections.pictures])
            return rectangles.union_areas(boxes, pictures, objects.picture_count)
        both = objects.covered(chosen) + detections.covered(np.ones(len(detections), dtype=bool))
        return both - self._shared_with_mask(chosen) if chosen.any() and len(detections) else both

    def shared_areas(self, texts: Sets, unions: Sets, windows: Floats | None = None) -> Floats:
        """For each row, the area shared by a set of objects, with regions filled in, and a set of detections.

        What lies outside a row's window may be left out, and is left out alike on each call.
        """
        objects, detections = self.objects, self.detections
        if objects.mask and detections.mask:
            return self._summed(texts, unions)
        no_overlaps = (bool(objects.mask) | (sets.sizes(texts) <= 1)) & (
            bool(detections.mask) | (sets.sizes(unions) <= 1)
        )
        summable = no_overlaps & (windows is None)
        areas = np.zeros(texts.shape[0])
        areas[summable] = self._summed(texts[summable], unions[summable])
        others = np.flatnonzero(~summable)
        for block in slices_of_about(MEMBERS_PER_BLOCK, (sets.sizes(texts) + sets.sizes(unions))[others]):
            rows = others[block]
            areas[rows] = self._measured(texts[rows], unions[rows], None if windows is None else windows[rows])
        return areas

    def _shared_with_mask(self, chosen: Bools) -> float:
        """In one picture. Of a mask's objects, all are chosen or none."""
        objects, detections = self.objects, self.detections
        if objects.mask and not detections.mask:
            return _mask_area_under_all(objects.mask, detections.bounds, self.shared.sum(axis=0))
        if detections.mask and not objects.mask:
            return _mask_area_under_all(detections.mask, objects.bounds[chosen], self.shared.sum(axis=1)[chosen])
        return float(self.shared.sum())

    def _overlaps(self) -> Iterable[tuple[Ints, Ints, Floats]]:
        objects, detections = self.objects, self.detections
        if objects.mask and detections.mask:
            yield objects.mask.shared_with(detections.mask)
        elif objects.mask:
            yield from ((owners, rows, areas) for rows, owners, areas in _boxes_on_mask(detections, objects.mask))
        elif detections.mask:
            yield from _boxes_on_mask(objects, detections.mask)
        else:
            yield from overlapping_boxes(objects.bounds.T, objects.pictures, detections.bounds.T, detections.pictures)

    def _summed(self, texts: Sets, unions: Sets) -> Floats:
        """Where no two members of a set overlap, the shared area is a sum over pairs."""
        count = texts.shape[0]
        rows, objects = sets.pairs(texts)
        # Walk whichever is shorter: the object's overlaps, or the row's detections.
        by_object = sets.sizes(self.shared)[objects] <= sets.sizes(unions)[rows]
        overlaps = self.shared[objects[by_object]]
        entries, detections = sets.pairs(overlaps)
        owners = rows[by_object][entries]
        areas = sums_by(owners, overlaps.data * sets.lookup(unions, owners, detections), count)
        rows, objects = rows[~by_object], objects[~by_object]
        entries, detections = sets.pairs(unions[rows])
        return areas + sums_by(rows[entries], sets.lookup(self.shared, objects[entries], detections), count)

    def _measured(self, texts: Sets, unions: Sets, windows: Floats | None) -> Floats:
        objects, detections = self.objects, self.detections
        common = rectangles.intersections(objects.hulls(texts), detections.hulls(unions))
        windows = common if windows is None else rectangles.intersections(common, windows)
        if objects.mask:
            rows, members = sets.pairs(unions)
            return objects.areas_under(texts, detections.bounds[members], rows, windows)
        return detections.areas_under(unions, *objects.boxes_by_region(texts), windows)


def _mask_areas_under(mask: Runs, members: Sets, boxes: Floats, box_sets: Ints) -> Floats:
    """Boxes that do not overlap meet each run once, so a set's boxes are cut apart first.

    That work may grow with the square of their number. So a large set is taken tile by tile, and in a tile that is
    still crowded, the parts of runs are joined instead.
    """
    is_large = np.bincount(box_sets)[box_sets] > FEW_BOXES
    on_mask = rectangles.intersections(boxes[is_large], np.array([[0.0, 0.0, mask.width, mask.height]]))
    tiled, rows, tiles = rectangles.tiled(on_mask, TILE)
    count = members.shape[0]
    keys = np.concatenate([box_sets[~is_large], tiles * count + box_sets[is_large][rows]])
    keys, box_groups = np.unique(keys, return_inverse=True)
    boxes, group_sets = np.concatenate([boxes[~is_large], tiled]), keys % count

    def pieces_under(boxes: Floats, box_groups: Ints) -> Iterable[tuple[Floats, Ints]]:
        for rows, owners, pieces in mask.inside(boxes):
            own_sets = group_sets[box_groups[rows]]
            belongs = sets.lookup(members, own_sets, owners)
            yield pieces[belongs], own_sets[belongs]

    areas = np.zeros(count)
    few = np.bincount(box_groups)[box_groups] <= FEW_BOXES
    for apart in rectangles.disjoint(boxes[few], box_groups[few]):
        for pieces, piece_sets in pieces_under(*apart):
            areas += sums_by(piece_sets, rectangles.areas(pieces), count)
    crowded_boxes, crowded_groups = boxes[~few], box_groups[~few]
    for rows in groups(crowded_groups):
        found = zip(*pieces_under(crowded_boxes[rows], crowded_groups[rows]), strict=True)
        pieces, piece_sets = map(np.concatenate, found)
        areas += rectangles.union_areas(pieces, piece_sets, count)
    return areas


def _mask_area_under_all(mask: Runs, boxes: Floats, under_each: NDArray[Any]) -> float:
    """Only the boxes that overlap another need measuring again."""
    overlaps = np.zeros(len(boxes), dtype=bool)
    for one, other in overlapping_pairs(boxes.T, np.zeros(len(boxes), np.int64)):
        overlaps[one] = overlaps[other] = True
    area = under_each[~overlaps].sum()
    if overlaps.any():
        everything = sets.from_pairs(np.zeros(mask.count, np.int64), np.arange(mask.count), (1, mask.count))
        area += _mask_areas_under(mask, everything, boxes[overlaps], np.zeros(overlaps.sum(), np.int64))[0]
    return float(area)


def _boxes_on_mask(boxes: Shapes, mask: Runs) -> Iterable[tuple[Ints, Ints, Floats]]:
    for rows, owners, pieces in mask.inside(boxes.bounds):
        summed = sets.from_pairs(rows, owners, (len(boxes), mask.count), rectangles.areas(pieces))
        yield *sets.pairs(summed), summed.data
