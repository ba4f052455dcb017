"""Average precision and recall of boxes or masks, as pycocotools computes them."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from evaluation.arrays import Bools, Floats, Ints, sums_by
from evaluation.curves import Hit, RankedPredictions
from evaluation.findings import Findings, first_few
from evaluation.formats.files import InputFile
from evaluation.geometry.runs import groups
from evaluation.limits import Limits, total
from evaluation.options import Options
from evaluation.protocol import Metric, Part, Protocol, Ranking, Scored
from evaluation.protocols.detection.matching import THRESHOLDS, Pairs, find_pairs, match
from evaluation.protocols.detection.reading import DetectionTruth, Objects, read_submission, read_truth
from evaluation.sample_truths import SampleTruth
from evaluation.tallies import Grouping, Tallies, Totals

SUBMISSION_HELP = """\
Upload COCO's results: a JSON list with one entry for each detection, bare or zipped.

```json
[
  {"image_id": 17, "category_id": 1, "bbox": [40, 60, 320, 90.5], "score": 0.98}
]
```

- `image_id` is the image's id or its file name. An image that you leave out has no detections.
- `category_id` is the id of one of the task's categories.
- `bbox` is `[x, y, width, height]` in pixels, from the top left corner.
- Where the task scores masks, give `segmentation`: COCO's run lengths, or polygons as `[[x1, y1, x2, y2, ...]]`.
"""

TRUTH_HELP = """\
One JSON file in COCO's format:

```json
{"images": [{"id": 17, "file_name": "17.png", "width": 1025, "height": 1025}],
 "categories": [{"id": 1, "name": "Text"}],
 "annotations": [{"image_id": 17, "category_id": 1, "bbox": [40, 60, 320, 90], "area": 28800, "iscrowd": 0}]}
```

Masks need each annotation's `segmentation`. The ids in `categories` are public, so list all that a method may answer.
Annotations need no `id`. If they have one, number them from 1: as in pycocotools, the id 0 is never found.
"""

# Both ends belong to a range.
AREAS = {"ap": (0, np.inf), "ap_small": (0, 32**2), "ap_medium": (32**2, 96**2), "ap_large": (96**2, np.inf)}
RECALL_POINTS = np.linspace(0, 1, 101)
# Positions in THRESHOLDS.
IOU_50, IOU_75 = 0, 5
NO_OBJECT = -1
# Every result page loads the masks that are kept for drawing.
MOST_KEPT_MASK_BYTES = 20_000_000


class DetectionOptions(Options, frozen=True):
    shape: Annotated[Literal["box", "mask"], Meta(title="Shape", description="Whose overlap is measured.")] = "box"
    max_detections: Annotated[
        int,
        Meta(ge=1, title="Detections that count", description="The highest scored, for each image and class."),
    ] = 100


class DetectionLimits(Limits, frozen=True):
    total_outline_pixels: Annotated[int, total("pixels along the outlines of masks")] = 400_000_000


class ScoredDetections(Scored):
    """They follow the rows of `tallies.ranked["ap"]`. Partners and IoUs are those of the matches at IoU 0.5.

    `masks` has those of the highest scored detections, by row.
    """

    boxes: NDArray[np.float32]
    scores: Floats
    partners: Ints
    ious: NDArray[np.float32]
    masks: dict[int, str]


class ObjectDetection(Protocol[DetectionOptions, DetectionTruth, Objects, ScoredDetections]):
    title = "Object detection (COCO)"
    version = 3
    submission_help = SUBMISSION_HELP
    truth_help = TRUTH_HELP
    options_type = DetectionOptions
    limits_type = DetectionLimits
    truth_type = DetectionTruth
    scored_type = ScoredDetections
    content_limits = ("detections_per_image", "mask_megapixels", "total_records", "total_detections")
    explanation = "evaluation.protocols.detection.explanation:DetectionExplanation"
    parts = (Part("Detections", (".json",)),)
    metrics = (
        Metric("ap", "AP"),
        Metric("ap50", "IoU 0.5", "AP at"),
        Metric("ap75", "IoU 0.75", "AP at"),
        *(Metric(f"ap_{size}", size.title(), "AP by size") for size in ("small", "medium", "large")),
        Metric("ar1", "Top 1", "AR", on_leaderboard=False),
        Metric("ar10", "Top 10", "AR", on_leaderboard=False),
        Metric("ar100", "All", "AR", on_leaderboard=False),
    )
    rankings = (Ranking("ap", "Average precision"),)

    def read_truth(self, files: Sequence[InputFile], findings: Findings) -> DetectionTruth:
        return read_truth(files, self.options.shape == "mask", self.limits, findings)

    def read_submission(self, files: Sequence[InputFile], truth: DetectionTruth | None, findings: Findings) -> Objects:
        return read_submission(files, truth, self.options.shape == "mask", self.limits, findings)

    def score(self, truth: DetectionTruth, answers: Objects) -> ScoredDetections:
        rows, pairs = find_pairs(truth, answers, self.options.max_detections)
        images, classes, areas = answers.images[rows], answers.classes[rows], answers.areas[rows]
        positions = np.zeros(len(answers.scores), np.int64)
        positions[rows] = np.arange(len(rows))
        pairs = pairs._replace(detections=positions[pairs.detections])
        columns, ranked, matches = {}, {}, {}
        for key, (low, high) in AREAS.items():
            ignored = truth.crowds | (truth.objects.areas < low) | (truth.objects.areas > high)
            columns[key], matches[key] = (~ignored).astype(np.float64), match(truth, pairs, ignored)
            matches[key][(truth.has_id_0 & ~ignored)[pairs.objects]] = False
            hits = _hits(pairs, matches[key], ignored, in_range=(areas >= low) & (areas <= high))
            kept = np.arange(len(rows)) if key == "ap" else np.flatnonzero(hits.max(axis=0) > Hit.IGNORED)
            # The rows are ranked already, and COCO lets no two share a rank.
            ranks, hits = np.arange(len(kept)), hits.take(kept, axis=1)
            ranked[key] = RankedPredictions(len(truth.class_names), images[kept], classes[kept], ranks, hits)
        shares = matches["ap"].mean(axis=1) * ~truth.crowds[pairs.objects]
        for key, most in {"ar1": 1, "ar10": 10, "ar100": self.options.max_detections}.items():
            columns[key] = sums_by(pairs.objects, shares * (pairs.ranks < most), len(truth.crowds))
        by_class = {"class": Grouping(truth.class_names, truth.objects.classes)}
        tallies = Tallies(columns, by_class, truth.objects.images, ranked)

        partners, ious, found = np.full(len(rows), NO_OBJECT), np.zeros(len(rows), np.float32), matches["ap"][:, IOU_50]
        partners[pairs.detections[found]], ious[pairs.detections[found]] = pairs.objects[found], pairs.ious[found]
        boxes = answers.boxes.astype(np.float32).take(rows, axis=0)
        return ScoredDetections(tallies, boxes, answers.scores[rows], partners, ious, _kept_masks(answers, rows))

    def compute(self, totals: Totals) -> dict[str, Floats]:
        """Each `ap` column counts the true objects of its range, and each `ar` column those that were found."""
        values = {}
        if any(map(totals.wants, ("ap", "ap50", "ap75"))):
            by_threshold = _class_mean(_average_precisions(totals, "ap"))
            values = {"ap50": by_threshold[..., IOU_50], "ap75": by_threshold[..., IOU_75]}
            values["ap"] = by_threshold.mean(axis=-1)
        for key in filter(totals.wants, ("ap_small", "ap_medium", "ap_large")):
            values[key] = _class_mean(_average_precisions(totals, key)).mean(axis=-1)
        for key in filter(totals.wants, ("ar1", "ar10", "ar100")):
            values[key] = _class_mean(totals.by("class", key) / totals.by("class", "ap"))
        return values

    def breakdowns(self, totals: Totals) -> dict[str, dict[str, float]]:
        by_class = _average_precisions(totals, "ap").mean(axis=0).tolist()
        return {"ap_by_class": dict(zip(totals.names("class"), by_class, strict=True))}

    def summarize(self, truth: DetectionTruth) -> dict[str, int | str]:
        counts = np.bincount(truth.objects.classes[~truth.crowds], minlength=len(truth.class_names)).tolist()
        classes = zip(truth.category_ids, truth.class_names, counts, strict=True)
        return {
            "Images": len(truth.samples),
            "Objects": sum(counts),
            "Crowds": int(truth.crowds.sum()),
            "Categories": first_few([f"{code} {name}: {count:,}" for code, name, count in classes], 100),
        }

    def sample_truths(self, truth: DetectionTruth) -> list[SampleTruth]:
        objects, found = truth.objects, [SampleTruth("")] * len(truth.samples)
        corners = np.hstack([objects.boxes[:, :2], objects.boxes[:, :2] + objects.boxes[:, 2:]])
        for rows in groups(objects.images):
            names = [truth.class_names[code] for code in objects.classes[rows]]
            found[objects.images[rows[0]]] = SampleTruth.of_objects(names, corners[rows])
        return found

    def sample_files_for(self, truth: DetectionTruth) -> dict[str, bytes]:
        from evaluation.protocols.detection.synthetic import LayoutGenerator  # Scoring alone needs no generator.

        return LayoutGenerator(self).sample_files(sorted(truth.samples), truth.category_ids[0])


def _hits(pairs: Pairs, matches: Bools, ignored: Bools, in_range: Bools) -> NDArray[np.int8]:
    """For each threshold and detection. One with no match is false only within the range of areas."""
    hits = np.tile(np.where(in_range, Hit.FALSE, Hit.IGNORED).astype(np.int8), (len(THRESHOLDS), 1))
    outcomes = np.where(ignored[pairs.objects], Hit.IGNORED, Hit.TRUE)
    for row, matched in zip(hits, map(np.flatnonzero, matches.T), strict=True):
        row[pairs.detections[matched]] = outcomes[matched]
    return hits


def _kept_masks(answers: Objects, rows: Ints) -> dict[int, str]:
    if not answers.masks:
        return {}
    order = np.argsort(-answers.scores[rows], kind="stable")
    masks = [answers.masks[row] for row in rows[order].tolist()]
    fits = np.cumsum(list(map(len, masks))) <= MOST_KEPT_MASK_BYTES
    return dict(zip(order[fits].tolist(), masks, strict=False))


def _average_precisions(totals: Totals, key: str) -> Floats:
    return totals.curves(key).average_precision(totals.by("class", key), RECALL_POINTS)


def _class_mean(values: Floats) -> Floats:
    """Over the classes that have a true object."""
    return np.asarray(np.nansum(values, axis=-1) / np.isfinite(values).sum(axis=-1))
