"""Synthetic tables of figures, in the manner of scientific papers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import msgspec
from PIL import ImageDraw
from PIL.Image import Image

from evaluation.protocols.tables.protocol import TableStructure
from evaluation.synthetic.drawing import INK, MARGIN, blank_page, line_box, write
from evaluation.synthetic.files import Files
from evaluation.synthetic.generator import Benchmark, DataGenerator, DemoTask, Method
from evaluation.synthetic.words import misread, sentences

HEADINGS = ("Mean", "Median", "Range", "Total", "Share", "Before", "After", "Change", "Lowest", "Highest")
GROUPS = ("First survey", "Second survey", "Towns", "Villages")
FIGURES = ("{}", "{}.{}", "{} ({}%)", "{}.{} ± 0.{}", "0.0{}")
TEXT_SIZE, ROW_HEIGHT, PADDING = 13, 22, 9


@dataclass(frozen=True)
class Cell:
    text: str
    colspan: int = 1
    rowspan: int = 1
    is_bold: bool = False

    def html(self) -> str:
        spans = {"colspan": self.colspan, "rowspan": self.rowspan}
        attributes = "".join(f' {name}="{span}"' for name, span in spans.items() if span > 1)
        return f"<td{attributes}>{f'<b>{self.text}</b>' if self.is_bold else self.text}</td>"


@dataclass(frozen=True)
class InventedTable:
    head: list[list[Cell]]
    body: list[list[Cell]]

    def html(self) -> str:
        head, body = (
            "".join(f"<tr>{''.join(cell.html() for cell in row)}</tr>" for row in rows)
            for rows in (self.head, self.body)
        )
        return f"<html><body><table>{head and f'<thead>{head}</thead>'}<tbody>{body}</tbody></table></body></html>"


@dataclass
class TableGenerator(DataGenerator[TableStructure, InventedTable, InventedTable]):
    protocol_type = TableStructure
    name_pattern = "table_{number}"
    demo_tasks = (DemoTask(samples=24),)
    benchmarks = (Benchmark(500, "tables", settings={"most_rows": 22, "most_columns": 8}, seconds=5),)

    most_rows: int = 8
    most_columns: int = 5

    def truths(self, count: int) -> list[InventedTable]:
        return [self._table() for _ in range(count)]

    def answers(self, truths: Sequence[InventedTable], method: Method) -> list[InventedTable]:
        return [self._recognized(table, method.error_rate) for table in truths]

    def truth_files(self, truths: Mapping[str, InventedTable]) -> Files:
        return {"truth.json": _json({name: {"html": table.html()} for name, table in truths.items()})}

    def result_files(self, answers: Mapping[str, InventedTable]) -> Files:
        return {"tables.json": _json({name: table.html() for name, table in answers.items()})}

    def picture(self, truth: InventedTable) -> Image:
        rows, widths = truth.head + truth.body, [0] * sum(cell.colspan for cell in truth.head[0])
        placed = []
        for number, row in enumerate(rows):
            # Only first cells span rows, so a short row starts in the second column.
            column = len(widths) - sum(cell.colspan for cell in row)
            for cell in row:
                placed.append((number, column, cell))
                width = line_box(cell.text, (0, 0), TEXT_SIZE)[2] + 2 * PADDING
                for spanned in range(column, column := column + cell.colspan):
                    widths[spanned] = max(widths[spanned], width // cell.colspan)
        lefts = list(accumulate(widths, initial=MARGIN))
        tops = [MARGIN + ROW_HEIGHT * number for number in range(len(rows) + 1)]
        page = blank_page(lefts[-1] + MARGIN, tops[-1] + MARGIN, "white")
        rules = [(lefts[0], lefts[-1], tops[number]) for number in (0, len(truth.head), len(rows))]
        for number, column, cell in placed:
            for shift in range(1 + cell.is_bold):
                write(page, cell.text, (lefts[column] + PADDING + shift, tops[number] + 3), TEXT_SIZE)
            if cell.colspan > 1:
                rules.append((lefts[column] + PADDING, lefts[column + cell.colspan] - PADDING, tops[number + 1]))
        for left, right, height in rules:
            ImageDraw.Draw(page).line((left, height, right, height), INK)
        return page

    def _table(self) -> InventedTable:
        """Half of the tables have merged cells."""
        rows, columns = self.random.integers((3, 3), (self.most_rows + 1, self.most_columns + 1)).tolist()
        headings = [Cell(text, is_bold=True) for text in self.random.choice(HEADINGS, columns - 1, False).tolist()]
        head = [[Cell("Source", is_bold=True), *headings]]
        figures = self.random.choice(FIGURES, columns - 1).tolist()
        body = [
            [Cell(label), *(Cell(figure.format(*self.random.integers(1, 40, 3))) for figure in figures)]
            for label in sentences(rows, self.random, words=int(self.random.integers(1, 5)))
        ]
        if self.random.random() < 0.5:
            spans = [span for span in (2, columns - 3) if span]
            groups = self.random.choice(GROUPS, len(spans), False).tolist()
            above = [Cell(group, colspan=span, is_bold=True) for group, span in zip(groups, spans, strict=True)]
            head = [[Cell("Source", rowspan=2, is_bold=True), *above], headings]
        return InventedTable(head, body)

    def _recognized(self, table: InventedTable, error_rate: float) -> InventedTable:
        head, body = (
            [self._recognized_row(row, error_rate) for row in rows if self.random.random() > error_rate / 5]
            for rows in (table.head, table.body)
        )
        return InventedTable([], head + body) if self.random.random() < error_rate / 2 else InventedTable(head, body)

    def _recognized_row(self, row: list[Cell], error_rate: float) -> list[Cell]:
        cells: list[Cell] = []
        for cell, chance in zip(row, self.random.random(len(row)).tolist(), strict=True):
            if chance > error_rate:
                cells.append(cell)
            elif cell.colspan > 1:
                cells += [replace(cell, colspan=1), *[Cell("")] * (cell.colspan - 1)]
            elif cells and chance < error_rate / 8:
                cells[-1] = replace(cells[-1], text=f"{cells[-1].text} {cell.text}", colspan=cells[-1].colspan + 1)
            else:
                cells.append(replace(cell, text=misread(cell.text, self.random, errors=2)))
        return cells


def _json(tables: Mapping[str, object]) -> bytes:
    return msgspec.json.format(msgspec.json.encode(tables), indent=1) + b"\n"
