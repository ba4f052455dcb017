"""Views of many samples that several protocols show. Those that take `chosen` count no other sample."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from evaluation.arrays import Bools, Floats, Ints, sums_by
from evaluation.geometry.runs import groups
from evaluation.reports import charts
from evaluation.reports.views import Cell, Figure, Look, Matrix, Selection, Table, View

MOST_TABLE_ROWS = 50
MOST_MATRIX_CLASSES = 30
LISTED_CHARACTERS = 10
CURVE_POINTS = 200


class Count(NamedTuple):
    """How often an outcome occurs in each sample. `link` labels the samples that have it, if `label` would not."""

    label: str
    by_sample: Floats | Bools
    look: Look = Look.PLAIN
    link: str = ""
    # The same counts within each subset, for further columns.
    subsets: Sequence[Floats | Bools] = ()

    def selection(self, chosen: Bools) -> Selection:
        return Selection(self.link or self.label, np.flatnonzero((self.by_sample > 0) & chosen))


def count_table(title: str, headings: Sequence[str], counts: Sequence[Count], chosen: Bools, note: str = "") -> Table:
    totals = [int(count.by_sample[chosen].sum()) for count in counts]
    rows = []
    for count, total in zip(counts, totals, strict=True):
        row = [Cell(count.label, selection=count.selection(chosen))]
        row.append(Cell(f"{total:,}", total / max(sum(totals), 1), look=count.look))
        row += [Cell(f"{int(subset[chosen].sum()):,}") for subset in count.subsets]
        rows.append(row + [Cell("–")] * (len(headings) - len(row)))
    return Table(title, headings, rows, note)


def confusions(
    true: Ints, answered: Ints, samples: Ints, chosen: Bools, name: Callable[[int], str], weights: Floats | None = None
) -> View:
    """A confusion matrix or, of many classes, a list. Each row has two classes, a sample and perhaps a count."""
    kept = np.flatnonzero(chosen[samples])
    weights = np.ones(len(true)) if weights is None else weights
    keys = true[kept] * (np.ptp(answered[kept]) + 1 if len(kept) else 1) + answered[kept]
    sizes, classes = sums_by(true[kept], weights[kept], 0), np.unique(true[kept]).tolist()
    distinct, pairs = np.unique(keys, return_inverse=True)
    is_list = len(classes) > MOST_MATRIX_CLASSES or len(distinct) > MOST_MATRIX_CLASSES**2
    if is_list:
        # Of perhaps tens of thousands of pairs, only those that are listed get a cell.
        wrong, counts = np.unique(pairs[true[kept] != answered[kept]]), sums_by(pairs, weights[kept], 0)
        is_listed = np.isin(pairs, wrong[np.argsort(-counts[wrong], kind="stable")[:MOST_TABLE_ROWS]])
        kept, pairs = kept[is_listed], pairs[is_listed]
    cells = {}
    for rows in (kept[group] for group in groups(pairs)):
        pair = int(true[rows[0]]), int(answered[rows[0]])
        cells[pair] = int(weights[rows].sum()), Selection(" → ".join(map(name, pair)), samples[rows])
    if is_list:
        return _commonest("The commonest confusions", [(each.label, count, each) for count, each in cells.values()])
    # The true classes come first, so that right answers lie on the diagonal. Negative codes, as for none, come last.
    columns = classes + sorted({code for _, code in cells} - set(classes), key=lambda code: (code < 0, code))
    shaded = {
        (classes.index(row), columns.index(column)): Cell(
            f"{count:,}", count / max(sizes[row], 1), selection, Look.RIGHT if row == column else Look.WRONG
        )
        for (row, column), (count, selection) in cells.items()
    }
    note = "Rows are the truth, and columns the answers. Choose a number to see where it occurs."
    return Matrix("Confusion matrix", list(map(name, classes)), list(map(name, columns)), shaded, note)


def confused_characters(
    truths: Sequence[str], answers: Sequence[str], chosen: Bools, *, gaps: bool = False
) -> list[View]:
    """With `gaps`, a single character that is dropped or added counts too."""
    found = defaultdict(list)
    for sample in np.flatnonzero(chosen).tolist():
        text, answer = truths[sample], answers[sample]
        # By stretches, so that a long answer is one insertion and not a step for each character.
        for tag, start, stop, answer_start, answer_stop in Levenshtein.opcodes(text, answer).as_list():
            if tag == "equal":
                continue
            if tag == "replace":
                for step in range(stop - start):
                    found[text[start + step], answer[answer_start + step]].append(sample)
            elif gaps and stop - start + answer_stop - answer_start == 1:
                found[text[start:stop], answer[answer_start:answer_stop]].append(sample)
    listed = sorted(found, key=lambda pair: (-len(found[pair]), pair))[:LISTED_CHARACTERS]
    labelled = ((" → ".join(map(_visible, pair)), found[pair]) for pair in listed)
    entries = [(label, len(samples), Selection(f"Reads {label}", np.array(samples))) for label, samples in labelled]
    return [_commonest("The most confused characters", entries)] if entries else []


def precision_recall(title: str, curves: Mapping[str, tuple[Floats, Floats]], note: str = "") -> Figure:
    """`curves` has the precisions and the recalls of each, by name."""
    series = []
    for name, (precision, recall) in curves.items():
        drawn = np.unique(np.linspace(0, len(recall) - 1, min(len(recall), CURVE_POINTS)).round().astype(np.int64))
        series.append(charts.Series(name, list(map(charts.Point, recall[drawn].tolist(), precision[drawn].tolist()))))
    return Figure(charts.lines(title, series, x=charts.Axis("Recall", 0, 1), y=charts.Axis("Precision", 0, 1)), note)


def _commonest(title: str, entries: Sequence[tuple[str, int, Selection]]) -> Table:
    listed = sorted(entries, key=lambda entry: -entry[1])
    rows = [
        (Cell(label, selection=selection), Cell(f"{count:,}", count / max(listed[0][1], 1), look=Look.WRONG))
        for label, count, selection in listed
    ]
    return Table(title, ("Truth → answer", "Times"), rows)


def _visible(character: str) -> str:
    if character in ("", " "):
        return "(space)" if character else "(nothing)"
    return character if character.isprintable() else f"U+{ord(character):04X}"
