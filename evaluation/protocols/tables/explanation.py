"""Draws both tables from their trees, so that submitted HTML reaches a page only as text."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from evaluation.bases.values import ValueTruth
from evaluation.matching.words import shortened
from evaluation.protocols.tables.distance import Comparison
from evaluation.protocols.tables.protocol import ScoredTables
from evaluation.protocols.tables.trees import Node, read_tree
from evaluation.reports.explanation import Explanation
from evaluation.reports.summaries import Count, count_table
from evaluation.reports.views import Cell, Grid, Look, Selection, View

MOST_CELL_CHARACTERS = 500
# A browser takes long to lay out very many rows and columns.
MOST_SPAN = 50
MOST_AREA = 5_000
LISTED_TAGS = 5
SECTIONS = ("thead", "tbody", "tfoot", "table")
MEANINGS = {
    Look.FLAWED: "Cells with other content",
    Look.MISSED: "Cells that are missing or merged differently",
    Look.WRONG: "Cells that are extra or merged differently",
}


class TableExplanation(Explanation[ValueTruth[str], ScoredTables]):
    noun = "table"
    solved_loss = -1
    page_size = 24

    def summary(self) -> list[View]:
        is_answered, has_structure, is_exact = (
            self.columns[key] == 1 for key in ("answered", "teds_structure", "teds")
        )
        outcomes = {
            "Exactly right": (is_exact, Look.RIGHT),
            "Right structure, other content": (has_structure & ~is_exact, Look.FLAWED),
            "Other structure": (is_answered & ~has_structure, Look.WRONG),
            "No table": (~is_answered, Look.MISSED),
        }
        is_merged = self.columns["merged"] == 1
        counts = [
            Count(label, marked, look, subsets=(marked & ~is_merged, marked & is_merged))
            for label, (marked, look) in outcomes.items()
        ]
        headings, note = ("Outcome", "Tables", "Simple", "Complex"), "A complex table has merged cells in its truth."
        return [count_table("Tables by outcome", headings, counts, self.chosen, note), *super().summary()]

    def selections(self) -> list[Selection]:
        is_merged = self.columns["merged"] == 1
        return [self.where("Simple tables", ~is_merged), self.where("Complex tables", is_merged)]

    def details(self, sample: int) -> list[View]:
        html = self.scored.answers[sample]
        truth, answer = read_tree(self.truth.values[sample]).nodes, read_tree(html).nodes
        matches = Comparison(truth, answer).matches() if answer else {}
        true_grid = _grid("Truth", truth, {true: answer[given] for true, given in matches.items()}, Look.MISSED)
        if not answer:
            sent = [[Cell(shortened(html, MOST_CELL_CHARACTERS))]] if html else []
            return [true_grid, Grid("Answer", (), sent, "It holds no table." if html else "None was given.")]
        return [true_grid, _grid("Answer", answer, {given: truth[true] for true, given in matches.items()}, Look.WRONG)]


def _grid(title: str, nodes: Sequence[Node], partners: Mapping[int, Node], unmatched: Look) -> Grid:
    """`partners` has the node of the other table that each is matched to."""
    looks = [unmatched] * len(nodes)
    for place, partner in partners.items():
        if partner.label == nodes[place].label:
            looks[place] = Look.PLAIN if partner.tokens == nodes[place].tokens else Look.FLAWED
    rows = [
        [_cell(nodes[place], looks[place], rows_left=len(section) - number) for place in row]
        for section in _sections(nodes)
        for number, row in enumerate(section)
    ]
    others = Counter(
        node.tag for node, look in zip(nodes, looks, strict=True) if look == unmatched and node.tag != "td"
    )
    drawn = _within_area(rows)
    cut = [] if drawn == rows else ["The table is too large to draw whole."]
    return Grid(title, (), drawn, " ".join(_legend(rows, others) + cut))


def _sections(nodes: Sequence[Node]) -> Iterator[list[list[int]]]:
    """The rows of the head, of the body and so on, each as the places of its cells."""
    row_starts = {place - node.size + 1 for place, node in enumerate(nodes) if node.tag == "tr"}
    rows: list[list[int]] = []
    is_open = False
    for place, node in enumerate(nodes):
        # HTML allows cells outside any row, and they get one here.
        if place in row_starts or (node.tag == "td" and not is_open):
            rows.append([])
            is_open = True
        if node.tag == "td":
            rows[-1].append(place)
        elif node.tag == "tr":
            is_open = False
        elif node.tag in SECTIONS:
            yield rows
            rows, is_open = [], False


def _cell(node: Node, look: Look, rows_left: int) -> Cell:
    """Inner tags are shown only where they may be what differs. As in a browser, a span ends with its section."""
    tokens = (token for token in node.tokens if look == Look.FLAWED or len(token) == 1)
    text = shortened("".join(tokens), MOST_CELL_CHARACTERS)
    rowspan, colspan = (min(max(span, 1), MOST_SPAN) for span in (min(node.rowspan, rows_left), node.colspan))
    if (rowspan, colspan) != (node.rowspan, node.colspan):
        text += f" (rowspan {node.rowspan:,}, colspan {node.colspan:,})"
    return Cell(text, look=look, rowspan=rowspan, colspan=colspan)


def _within_area(rows: Sequence[Sequence[Cell]]) -> list[list[Cell]]:
    drawn: list[list[Cell]] = []
    area = 0
    for row in rows:
        drawn.append([])
        for cell in row:
            if (area := area + cell.rowspan * cell.colspan) > MOST_AREA:
                return drawn
            drawn[-1].append(cell)
    return drawn


def _legend(rows: Sequence[Sequence[Cell]], others: Counter[str]) -> list[str]:
    looks = Counter(cell.look for row in rows for cell in row)
    notes = [f"{look.symbol} {meaning}: {looks[look]:,}." for look, meaning in MEANINGS.items() if looks[look]]
    if others:
        tags = [f"{count:,} <{tag}>" for tag, count in others.most_common(LISTED_TAGS)]
        notes.append(f"Other elements with no match: {', '.join(tags)}{', …' if len(others) > LISTED_TAGS else '.'}")
    return notes
