"""TEDS, the tree-edit-distance-based similarity of PubTabNet, and a variant that caps the gain from padding."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

from evaluation.arrays import Floats, ratio
from evaluation.bases.values import ValueProtocol, ValueTruth
from evaluation.findings import Findings, counted, first_few
from evaluation.formats.table_pairs import PairFormat, Pairs
from evaluation.limits import MEGABYTE, Limits, total
from evaluation.options import Options
from evaluation.protocol import Metric, Ranking, Scored
from evaluation.protocols.tables.distance import Comparison
from evaluation.protocols.tables.trees import Annotation, Tree, check_attributes, read_tree
from evaluation.tallies import Tallies, Totals

COLUMNS = ("tables", "merged", "answered", "teds_capped", "teds", "teds_structure")
NO_TABLE = "Found no <table> in {count}: {names}. Those score 0, and so does a table in Markdown or LaTeX."
PADDED = (
    "Found line breaks or spaces around the cells' text in {count}: {names}. "
    "White space in a cell counts as its text, so save the HTML without indenting or padding it."
)


class TableLimits(Limits, frozen=True):
    table_characters: Annotated[int, Meta(ge=1, title="Characters of HTML a table")] = 500_000
    table_nodes: Annotated[int, Meta(ge=1, title="Nodes a table, each counted by its depth")] = 15_000
    # Tables without text compress very well.
    total_nodes: Annotated[int, total("table nodes (counted by depth)", bytes_for_whole=MEGABYTE)] = 20_000_000


class ScoredTables(Scored):
    answers: list[str]


class TableStructure(ValueProtocol[Options, ValueTruth[str], str, ScoredTables]):
    title = "Table recognition (TEDS)"
    submission_help = """\
Send the HTML of each table, as JSON keyed by the image's name, or as an `.html` file named after each image.

```json
{"table_1.png": "<table><tr><td colspan=\\"2\\"><b>Dose</b></td></tr></table>"}
```

The first `table` counts, and `th` is `td`. Elements such as `thead` and `tbody` are compared too, and so are the tags
and the white space inside a cell. An answer with no table scores 0. Capped TEDS is the official TEDS, except that
an answer's tags inside cells enlarge the divisor only up to the truth's number.
"""
    truth_help = """\
The HTML of each table: JSON keyed by the image's name (of a string, or of an object with `html`), an `.html` file for
each image, or PubTabNet's JSON Lines.
"""
    value_format = PairFormat(
        ("html",),
        expected="a name and its HTML, or an .html file for each table",
        blanks=True,
        nested=True,
        is_value=lambda cell: "<table" in cell,
    )
    file_suffixes = (".html", ".htm")
    missing_answers = "score 0"
    limits: TableLimits
    limits_type = TableLimits
    scored_type = ScoredTables
    explanation = "evaluation.protocols.tables.explanation:TableExplanation"
    metrics = (
        Metric("teds_capped", "Capped TEDS"),
        Metric("teds", "TEDS", group="Official"),
        Metric("teds_structure", "TEDS of structure", group="Official"),
    )
    rankings = (Ranking("teds_capped", "Capped TEDS"),)

    def parse(self, given: Any) -> str:
        try:
            return given if isinstance(given, str) else msgspec.convert(given, Annotation).html()
        except msgspec.ValidationError:
            raise ValueError('expected HTML as one string, or "structure" and "cells" with their "tokens"') from None

    def make_truth(self, pairs: Pairs, findings: Findings) -> ValueTruth[str]:
        for row, tree in self._checked_trees(pairs, findings):
            if not tree.cells:
                findings.problem(*pairs.place(row), "found no <table> with a cell; expected the HTML of a table")
        return super().make_truth(pairs, findings)

    def check_answers(self, pairs: Pairs, findings: Findings) -> None:
        empty = [pairs.names[row] for row, tree in self._checked_trees(pairs, findings) if not tree.nodes]
        _warn(NO_TABLE, empty, findings)

    def score(self, truth: ValueTruth[str], answers: list[str]) -> ScoredTables:
        rows = [_tally(read_tree(true), read_tree(answer)) for true, answer in zip(truth.values, answers, strict=True)]
        columns = {key: np.array([row.get(key, 0) for row in rows], dtype=float) for key in COLUMNS}
        return ScoredTables(Tallies(columns), answers)

    def compute(self, totals: Totals) -> dict[str, Floats]:
        return {metric.key: ratio(totals[metric.key], totals["tables"]) for metric in self.metrics}

    def summarize(self, truth: ValueTruth[str]) -> dict[str, int | str]:
        return super().summarize(truth) | {"Cells": sum(len(read_tree(html).cells) for html in truth.values)}

    def labels(self, truth: ValueTruth[str]) -> Sequence[str]:
        """The trees, so that a table is known however its HTML is written."""
        return [msgspec.json.encode(read_tree(html).nodes).decode() for html in truth.values]

    def _checked_trees(self, pairs: Pairs, findings: Findings) -> Iterator[tuple[int, Tree]]:
        """The rows that are sound. The others are reported."""
        padded = []
        for row, html in enumerate(pairs.values):
            try:
                self._check_limit("table_characters", len(html), "characters of HTML")
                check_attributes(html)
                tree = read_tree(html)
                findings.add_to_total("total_nodes", tree.nested_size, pairs.files[row])
                self._check_limit("table_nodes", tree.nested_size, "nodes, each counted by its depth in the table")
            except ValueError as error:
                findings.problem(*pairs.place(row), str(error))
                continue
            if _is_padded(tree):
                padded.append(pairs.names[row])
            yield row, tree
        _warn(PADDED, padded, findings)

    def _check_limit(self, key: str, amount: int, unit: str) -> None:
        if amount > (limit := getattr(self.limits, key)):
            raise ValueError(f"found {amount:,} {unit}; the limit is {limit:,} ({key})")


def _warn(warning: str, names: Sequence[str], findings: Findings) -> None:
    if names:
        findings.warn(warning.format(count=counted(len(names), "sample"), names=first_few(names)))


def _is_padded(tree: Tree) -> bool:
    """Real truth has spaces around some cells' text, so those tell only if all cells have them."""
    texts = ["".join(cell.tokens) for cell in tree.cells if cell.tokens]
    is_indented = any(text.startswith("\n") or text.rstrip(" \t").endswith("\n") for text in texts)
    return is_indented or {text[0] + text[-1] for text in texts} == {"  "}


def _tally(truth: Tree, answer: Tree) -> dict[str, float]:
    tally: dict[str, float] = {"tables": 1, "merged": any(cell.label != ("td", 1, 1) for cell in truth.cells)}
    if not answer.nodes:
        return tally
    distance = Comparison(truth.nodes, answer.nodes).distance()
    structure_distance = Comparison(truth.nodes, answer.nodes, with_content=False).distance()
    # The divisors leave `table` itself out.
    true_elements, nodes = len(truth.nodes) - 1 + truth.inner_tags, len(answer.nodes) - 1
    official = max(true_elements, nodes + answer.inner_tags)
    capped = max(true_elements, nodes + min(answer.inner_tags, truth.inner_tags))
    return tally | {
        "answered": 1,
        "teds_capped": 1 - distance / capped,
        "teds": 1 - distance / official,
        "teds_structure": 1 - structure_distance / official,
    }
