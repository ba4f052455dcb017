"""Result pages of object detection: what was found at IoU 0.5, and precision against recall."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from evaluation.arrays import Bools, Floats, Ints, sums_by
from evaluation.curves import Hit, RankedPredictions
from evaluation.formats.coco_contours import mask_contours
from evaluation.protocols.detection.matching import THRESHOLDS
from evaluation.protocols.detection.protocol import IOU_50, IOU_75, NO_OBJECT, RECALL_POINTS, ScoredDetections
from evaluation.protocols.detection.reading import DetectionTruth
from evaluation.reports.charts import PENS
from evaluation.reports.explanation import Explanation
from evaluation.reports.overlays import MOST_PREVIEW_MARKS, Mark, Outline, Overlay, box_outline
from evaluation.reports.summaries import MOST_TABLE_ROWS, Count, count_table, precision_recall
from evaluation.reports.views import Cell, Look, Selection, Table, Verdict, View
from evaluation.votes import Boxes, Votes

# In the order of the viewer's list.
LEGEND = {Look.MISSED: "Missed", Look.WRONG: "False", Look.FLAWED: "Loose", Look.RIGHT: "Found", Look.IGNORED: "Crowd"}
LINKS = {Look.MISSED: "missed objects", Look.WRONG: "false detections", Look.FLAWED: "loose detections"}
IOU_90 = 8
OVERHANG = 1.05
# An image with more run lengths than this is drawn by boxes, so that its page stays quick.
MOST_DRAWN_MASK_BYTES = 300_000


class DetectionExplanation(Explanation[DetectionTruth, ScoredDetections]):
    noun = "image"
    page_size = 24
    loss_note = "It counts missed objects and false detections at IoU 0.5, each method at its own best score threshold."
    solved_loss = 0

    def summary(self) -> list[View]:
        counts = [self._count(look) for look in (Look.RIGHT, Look.FLAWED, Look.MISSED, Look.WRONG)]
        note = "Found is an IoU of 0.75 or more, and loose 0.5 or more. "
        if np.isfinite(self._threshold):
            note += (
                f"Counts and pictures leave out detections with a score below {self._threshold:.4g}, "
                "which gives the best F1. Scores and curves include them."
            )
        outcomes = count_table("What became of the objects", ("Outcome", "Count"), counts, self.chosen, note)
        return [outcomes, *self._curves(), self._class_table()] if len(self._classes) else [outcomes]

    def losses(self) -> Floats:
        return self._counts[Look.MISSED] + self._counts[Look.WRONG]

    def votes(self) -> Votes:
        """An object that most methods give another class is one that the truth lacks."""
        true, found, names = self.truth.objects, self._detections, np.array(self.truth.class_names, dtype=object)

        def as_boxes(images: Ints, classes: Ints, boxes: Floats) -> Boxes:
            return Boxes(
                images, np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]]).T, classes, list(names[classes])
            )

        false, objects = self._outcomes[Look.WRONG], as_boxes(true.images, true.classes, true.boxes)
        strays = as_boxes(found.samples[false], found.classes[false], self.scored.boxes[false].astype(np.float64))
        return Votes(objects.texts, ~self._outcomes[Look.MISSED], np.empty(0, np.int64), [], objects, strays)

    def selections(self) -> list[Selection]:
        with_errors = [self._count(look).selection(self.chosen) for look in LINKS]
        return [*with_errors, self.where("Nothing missed or false", self.losses() == 0)]

    def verdict(self, sample: int) -> Verdict:
        counts = {look: int(self._counts[look][sample]) for look in (Look.RIGHT, Look.FLAWED, Look.MISSED, Look.WRONG)}
        text = ", ".join(f"{count:,} {LEGEND[look].lower()}" for look, count in counts.items() if count)
        if not text:
            return Verdict("Nothing to score", Look.IGNORED)
        return Verdict(text, Look.PLAIN if any(counts[look] for look in LINKS) else Look.RIGHT)

    def preview(self, sample: int) -> Overlay:
        return self._overlay(sample, MOST_PREVIEW_MARKS)

    def details(self, sample: int) -> list[View]:
        return [self._overlay(sample, None)]

    @property
    def _detections(self) -> RankedPredictions:
        return self.scored.tallies.ranked["ap"]

    @cached_property
    def _counted(self) -> Bools:
        """The true objects of the chosen images, without crowds."""
        return self.chosen[self.truth.objects.images] & ~self.truth.crowds

    @cached_property
    def _sizes(self) -> Ints:
        return np.bincount(self.truth.objects.classes[self._counted], minlength=len(self.truth.class_names))

    @cached_property
    def _classes(self) -> Ints:
        """Those that have an object, the commonest first."""
        return np.argsort(-self._sizes, kind="stable")[: np.count_nonzero(self._sizes)]

    @cached_property
    def _threshold(self) -> float:
        """Detectors pad their results with unlikely boxes, which cost no AP but would hide the page."""
        hits = self._detections.hits[IOU_50]
        rows = np.flatnonzero(self.chosen[self._detections.samples] & (hits != Hit.IGNORED))
        rows = rows[np.argsort(-self.scored.scores[rows])]
        scores, found = self.scored.scores[rows], np.cumsum(hits[rows])
        ends = np.flatnonzero(np.diff(scores, append=-np.inf))
        if not found.any():
            return -np.inf
        best = ends[np.argmax(found[ends] / (ends + 1 + self._counted.sum()))]
        return float(scores[best]) if best < ends[-1] else -np.inf

    @cached_property
    def _finders(self) -> Ints:
        """The detection that matches each true object, whatever its score."""
        finders, rows = np.full(len(self.truth.crowds), NO_OBJECT), np.flatnonzero(self._detections.hits[IOU_50] > 0)
        finders[self.scored.partners[rows]] = rows
        return finders

    @cached_property
    def _outcomes(self) -> dict[Look, Bools]:
        """Which detections are false, and which true objects have each of the other outcomes."""
        is_shown = self.scored.scores >= self._threshold
        # The added entries are for NO_OBJECT.
        is_found = np.append(is_shown, False)[self._finders]
        is_close = np.append(self.scored.ious, 0)[self._finders] >= THRESHOLDS[IOU_75]
        return {
            Look.MISSED: ~is_found & ~self.truth.crowds,
            Look.WRONG: is_shown & (self._detections.hits[IOU_50] == Hit.FALSE),
            Look.FLAWED: is_found & ~is_close,
            Look.RIGHT: is_found & is_close,
            Look.IGNORED: self.truth.crowds,
        }

    def _owners(self, look: Look) -> tuple[Ints, Ints]:
        """The image and the class of each row that `_outcomes[look]` is about."""
        if look == Look.WRONG:
            return self._detections.samples, self._detections.classes
        return self.truth.objects.images, self.truth.objects.classes

    @cached_property
    def _counts(self) -> dict[Look, Floats]:
        return {look: sums_by(self._owners(look)[0], rows, len(self.chosen)) for look, rows in self._outcomes.items()}

    def _count(self, look: Look) -> Count:
        return Count(LEGEND[look], self._counts[look], look, f"With {LINKS.get(look, 'found objects')}")

    def _class_table(self) -> Table:
        rows = []
        for code in self._classes[:MOST_TABLE_ROWS].tolist():
            name = self.truth.class_names[code]
            score = self.measures.breakdowns["ap_by_class"][name]
            row = [Cell(name), Cell(f"{score:.4f}"), Cell(f"{self._sizes[code]:,}")]
            for look in (Look.MISSED, Look.WRONG):
                images, classes = self._owners(look)
                images = images[self._outcomes[look] & (classes == code) & self.chosen[images]]
                link = Selection(f"{LEGEND[look]}: {name}", np.unique(images)) if len(images) else None
                row.append(Cell(f"{len(images):,}", selection=link))
            rows.append(row)
        note = f"The {len(rows)} commonest of {len(self._classes):,}." if len(rows) < len(self._classes) else ""
        return Table("By class", ("Class", "AP", "Objects", "Missed", "False"), rows, note)

    def _curves(self) -> list[View]:
        by_iou = {
            f"IoU {THRESHOLDS[level]:.2g}": np.mean([self._precisions(level, code) for code in self._classes], axis=0)
            for level in (IOU_50, IOU_75, IOU_90)
        }
        by_class = {self.truth.class_names[code]: self._precisions(IOU_50, code) for code in self._classes[: len(PENS)]}
        charts = (
            ("Precision and recall", by_iou, "The mean over the classes. AP is the area under such a curve."),
            ("Precision and recall by class", by_class, "The commonest classes, at IoU 0.5."),
        )
        return [
            precision_recall(title, {name: (values, RECALL_POINTS) for name, values in curves.items()}, note)
            for title, curves, note in charts
        ]

    def _precisions(self, level: int, code: int) -> Floats:
        """The best at or beyond each of COCO's recalls."""
        rows = slice(*self._detections.classes.searchsorted((code, code + 1)))
        hits = self._detections.hits[level, rows][self.chosen[self._detections.samples[rows]]]
        found = np.cumsum(hits[hits != Hit.IGNORED])
        best = np.maximum.accumulate(np.append(found / np.arange(1, len(found) + 1), 0)[::-1])[::-1]
        return np.asarray(best[np.searchsorted(found / self._sizes[code], RECALL_POINTS)])

    def _overlay(self, sample: int, most: int | None) -> Overlay:
        """A preview, which has a `most`, is too small to show more than boxes."""
        rows = {look: np.flatnonzero(self._outcomes[look] & (self._owners(look)[0] == sample)) for look in LEGEND}
        shown = [(look, row) for look in LEGEND for row in rows[look][:most].tolist()][:most]
        marks = [self._mark(look, row) for look, row in shown]
        width, height = self.truth.image_sizes[sample].tolist()
        masks = [self._masks(look, row) for look, row in shown] if self.truth.objects.masks and not most else []
        if 0 < sum(len(true) + len(found) for true, found in masks) <= MOST_DRAWN_MASK_BYTES:
            contours = [(mask_contours(true, height), mask_contours(found, height)) for true, found in masks]
            marks = [replace(mark, contours=pair) for mark, pair in zip(marks, contours, strict=True)]
        # Some data sets swap width and height. A size that would cut true objects off gives way to the picture's.
        fits = all(
            mark.truth[4] <= width * OVERHANG and mark.truth[5] <= height * OVERHANG for mark in marks if mark.truth
        )
        return Overlay(LEGEND, marks, (width, height) if fits else (0, 0), sorted({mark.group for mark in marks}))

    def _masks(self, look: Look, row: int) -> tuple[str, str]:
        """The true and the detected one. Either may be empty."""
        if look == Look.WRONG:
            return "", self.scored.masks.get(row, "")
        finder = NO_OBJECT if look == Look.MISSED else int(self._finders[row])
        return self.truth.objects.masks[row], self.scored.masks.get(finder, "")

    def _mark(self, look: Look, row: int) -> Mark:
        name, scored = self.truth.class_names[self._owners(look)[1][row]], self.scored
        if look == Look.WRONG:
            return Mark(look, name, (), _outline(*scored.boxes[row]), f"score {scored.scores[row]:.3g}", name)
        truth, finder = _outline(*self.truth.objects.boxes[row]), self._finders[row]
        if finder == NO_OBJECT:
            note = "has the id 0, which is never found" if self.truth.has_id_0[row] else ""
            return Mark(look, name, truth, (), note, name)
        if look == Look.MISSED:
            return Mark(look, name, truth, (), f"found only with the score {scored.scores[finder]:.3g}", name)
        note = f"score {scored.scores[finder]:.3g}, IoU {scored.ious[finder]:.3f}"
        return Mark(look, name, truth, _outline(*scored.boxes[finder]), note, name)


def _outline(x: float, y: float, width: float, height: float) -> Outline:
    return box_outline(x, y, x + width, y + height)
