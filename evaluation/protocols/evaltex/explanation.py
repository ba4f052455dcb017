"""EvaLTex's result pages."""

from functools import cached_property

import numpy as np

from evaluation.arrays import Floats, Ints, sums_by
from evaluation.protocols.evaltex import scoring
from evaluation.protocols.evaltex.layout import MOST_DRAWN_RUNS, Layout, Match, TextScored, TextTruth
from evaluation.reports import charts
from evaluation.reports.explanation import Explanation
from evaluation.reports.overlays import MOST_PREVIEW_MARKS, Mark, Overlay, box_outline
from evaluation.reports.summaries import Count, count_table
from evaluation.reports.views import Figure, Look, Selection, Verdict, View
from evaluation.votes import Boxes, Votes

# The least coverage and accuracy that is drawn as good. It changes no score.
GOOD = 0.8
LEGEND = {
    Look.RIGHT: f"Cov, Acc ≥ {GOOD}",
    Look.FLAWED: f"Cov or Acc < {GOOD}",
    Look.MISSED: "Missed",
    Look.WRONG: "False",
    Look.IGNORED: "Rejected",
    Look.PLAIN: "Linked",
}
MATCHES = {
    Match.ONE_TO_ONE: "one to one",
    Match.SPLIT: "split",
    Match.MERGE: "merged",
    Match.MANY_TO_MANY: "many to many",
}
OBJECT_KINDS = {
    Match.ONE_TO_ONE: ("One-to-one objects", Look.RIGHT),
    Match.SPLIT: ("Split objects", Look.FLAWED),
    Match.MERGE: ("Merged objects", Look.FLAWED),
    Match.MANY_TO_MANY: ("Many-to-many objects", Look.FLAWED),
    Match.NONE: ("Missed objects", Look.MISSED),
}
# Links that light up on one picture's page. A box over the whole page has one to every object.
MOST_LINKS = 50_000


class EvaLTexExplanation(Explanation[TextTruth, TextScored]):
    noun = "image"
    page_size = 24

    def summary(self) -> list[View]:
        note = "A split object has several detections. A merged one shares its detection with other objects."
        return [
            count_table("How objects and detections link", ("Kind", "Count"), self._counts, self.chosen, note),
            self._quality_histogram("coverage", "Cov", "How much of each found object is covered."),
            self._quality_histogram("accuracy", "Acc", "How much of what covers each found object is text."),
        ]

    def losses(self) -> Floats:
        """What the image lacks of full recall and of full precision, in objects."""
        sums = self.columns
        return sums["objects"] - sums["coverage"] + sums["found"] - sums["accuracy"] + sums["false"]

    def votes(self) -> Votes:
        """In a mask, the box around each connected area stands for it."""
        true, found = self.truth.objects, self.scored.detections
        false = np.flatnonzero(self.scored.detection_matches == Match.NONE)
        objects = Boxes(true.pictures(), true.bounds.T, np.zeros_like(true.regions), true.texts)
        texts = [found.texts[row] for row in false.tolist()]
        strays = Boxes(found.pictures()[false], found.bounds[false].T, np.zeros_like(false), texts)
        return Votes(true.texts, self.scored.object_matches != Match.NONE, np.empty(0, np.int64), [], objects, strays)

    def orders(self) -> dict[str, Floats]:
        return {"Lowest F-score": self._f_scores}

    def selections(self) -> list[Selection]:
        return [count.selection(self.chosen) for count in self._counts]

    def verdict(self, sample: int) -> Verdict:
        if np.isnan(self._f_scores[sample]):
            return Verdict("Nothing to score", Look.IGNORED)
        objects, found, false = (int(self.columns[name][sample]) for name in ("objects", "found", "false"))
        return Verdict(f"F {self._f_scores[sample]:.2f}, found {found:,} of {objects:,}, {false:,} false")

    def preview(self, sample: int) -> Overlay:
        objects, detections = self._rows(sample)
        is_false = self.scored.detection_matches[detections.start : detections.stop] == Match.NONE
        false = (detections.start + np.flatnonzero(is_false)).tolist()
        marks = [self._object_mark(row, [], []) for row in objects[:MOST_PREVIEW_MARKS]]
        return self._overlay(sample, marks + [self._detection_mark(row, [], []) for row in false[:MOST_PREVIEW_MARKS]])

    def details(self, sample: int) -> list[View]:
        scored, (objects, detections) = self.scored, self._rows(sample)
        partners: list[list[int]] = [[] for _ in range(len(objects) + len(detections))]
        links_each = max(MOST_LINKS // max(len(objects), 1), 1)
        for position, row in enumerate(objects):
            for link in scored.links[scored.link_offsets[row] : scored.link_offsets[row + 1]][:links_each].tolist():
                other = len(objects) + link - detections.start
                partners[position].append(other)
                partners[other].append(position)
        pixels = _pixels(self.truth.objects, sample) + _pixels(scored.detections, sample)
        makers = [(self._object_mark, row) for row in objects] + [(self._detection_mark, row) for row in detections]
        marks = [make(row, partners[position], pixels[position]) for position, (make, row) in enumerate(makers)]
        return [self._overlay(sample, marks)]

    @cached_property
    def _f_scores(self) -> Floats:
        is_scored = self.columns["objects"] + self.columns["false"] > 0
        return np.where(is_scored, scoring.metrics(self.columns)["f_score"], np.nan)

    @cached_property
    def _counts(self) -> list[Count]:
        pictures, matches = self.truth.objects.pictures(), self.scored.object_matches
        counts = [
            (label, sums_by(pictures, matches == match, len(self.chosen)), look)
            for match, (label, look) in OBJECT_KINDS.items()
        ]
        counts.append(("False detections", self.columns["false"], Look.WRONG))
        return [Count(label, by_image, look, f"With {label.lower()}") for label, by_image, look in counts]

    def _quality_histogram(self, quality: str, symbol: str, note: str) -> Figure:
        bins = self.measures.breakdowns[f"{quality}_histogram"]
        starts = [label.partition("-")[0] for label in bins]
        axis = charts.Axis("Objects", is_whole=True)
        title, heights = f"{quality.capitalize()} ({symbol})", {"Objects": list(bins.values())}
        return Figure(charts.bars(title, starts, dict(heights), x=f"{symbol} (%), from", y=axis), note)

    def _rows(self, sample: int) -> tuple[range, range]:
        objects, detections = self.truth.objects.rows(sample), self.scored.detections.rows(sample)
        return range(objects.start, objects.stop), range(detections.start, detections.stop)

    def _overlay(self, sample: int, marks: list[Mark]) -> Overlay:
        stated: Ints = self.truth.objects.sizes[sample]
        width, height = (stated if stated.all() else self.scored.detections.sizes[sample]).tolist()
        return Overlay(LEGEND, marks, (width, height))

    def _object_mark(self, row: int, partners: list[int], pixels: list[list[int]]) -> Mark:
        objects, match = self.truth.objects, Match(self.scored.object_matches[row])
        coverage, accuracy = self.scored.coverage[row], self.scored.accuracy[row]
        label = objects.texts[row]
        if match in MATCHES:
            look = Look.RIGHT if round(min(coverage, accuracy), 9) >= GOOD else Look.FLAWED
            label = f"{label} Cov {coverage:.2f} Acc {accuracy:.2f}".lstrip()
        else:
            look = Look.MISSED if match == Match.NONE else Look.IGNORED
        outline = box_outline(*objects.bounds[row].tolist())
        label, note = label or f"Object {_number(objects, row)}", MATCHES.get(match, "")
        return Mark(look, label, outline, note=note, partners=partners, pixels=pixels, true_label=objects.texts[row])

    def _detection_mark(self, row: int, partners: list[int], pixels: list[list[int]]) -> Mark:
        match = Match(self.scored.detection_matches[row])
        look = {Match.NONE: Look.WRONG, Match.REJECTED: Look.IGNORED}.get(match, Look.PLAIN)
        outline = box_outline(*self.scored.detections.bounds[row].tolist())
        label = f"Detection {_number(self.scored.detections, row)}"
        return Mark(look, label, (), outline, MATCHES.get(match, ""), partners=partners, pixels=pixels)


def _number(layout: Layout, row: int) -> int:
    """Its id in the picture's local report."""
    return row - int(layout.offsets[np.searchsorted(layout.offsets, row, "right") - 1]) + 1


def _pixels(layout: Layout, sample: int) -> list[list[list[int]]]:
    """The runs of each shape of a picture. A box has none."""
    rows, mask = layout.rows(sample), layout.masks.get(sample)
    runs: list[list[list[int]]] = [[] for _ in range(rows.stop - rows.start)]
    if mask and len(mask.owners) <= MOST_DRAWN_RUNS:
        boxes = mask.boxes().astype(np.int64).tolist()
        for owner, (left, top, right, _) in zip(mask.owners.tolist(), boxes, strict=True):
            runs[owner].append([left, top, right - left])
    return runs
