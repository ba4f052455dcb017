"""A whole board as a file, in which names stay text."""

import csv
import io
from collections.abc import Callable
from typing import NamedTuple

from competitions.leaderboards.boards import Board
from competitions.leaderboards.items import as_json
from competitions.leaderboards.paging import Page
from competitions.leaderboards.rank_ranges import rank_ranges
from competitions.leaderboards.rows import Row, all_rows

FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
LATEX_ESCAPES = str.maketrans(
    {
        **{special: "\\" + special for special in "&%$#_{}"},
        **dict.fromkeys(map(chr, [*range(32), 127]), " "),
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


class Format(NamedTuple):
    content_type: str
    write: Callable[[Board, Page], bytes]


def export(board: Board, suffix: str) -> bytes:
    """`suffix` is a key of FORMATS."""
    rows = all_rows(board)
    return FORMATS[suffix].write(board, Page(rows, len(rows), rank_ranges(board)))


def spreadsheet_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return "'" + text if text.lstrip().startswith(FORMULA_STARTS) else text


def _as_csv(board: Board, page: Page) -> bytes:
    keys = [column.key for column in board.all_columns]
    uncertainty = ["interval_low", "interval_high", "best_rank", "worst_rank"]
    header = ["rank", "method", "team", *keys, *uncertainty, "submission", "submitted_at", "baseline", "original"]
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(map(spreadsheet_text, header))
    for row in page.rows:
        names = spreadsheet_text(row.names.method), spreadsheet_text(row.names.team)
        values = map(row.metrics(board.all_columns).get, keys)
        spreads = *(row.interval or ("", "")), *page.rank_ranges.get(row.score_id, ("", ""))
        entry = row.submission_id, row.received_at.isoformat(timespec="seconds"), row.names.is_baseline, row.is_original
        writer.writerow([row.rank, *names, *values, *spreads, *entry])
    # Without the byte order mark, Excel misreads names that are not ASCII.
    return text.getvalue().encode("utf-8-sig")


def _as_latex(board: Board, page: Page) -> bytes:
    groups = [rf"\multicolumn{{{len(columns)}}}{{c}}{{{_latex(group)}}}" for group, columns in board.column_groups]
    lines = [
        rf"\begin{{tabular}}{{rll{'r' * len(board.columns)}}}",
        r"\hline",
        *([_latex_line(["", "", "", *groups])] if any(column.group for column in board.columns) else []),
        _latex_line(["Rank", "Method", "Team", *(_latex(column.label) for column in board.columns)]),
        r"\hline",
        *map(_latex_row, page.rows),
        r"\hline",
        "\\end{tabular}\n",
    ]
    return "\n".join(lines).encode()


def _latex_row(row: Row) -> str:
    cells = [cell or "--" for cell in row.cells()]
    return _latex_line([str(row.rank), _latex(row.names.method), _latex(row.names.team), *cells])


def _latex_line(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _latex(text: str) -> str:
    return text.translate(LATEX_ESCAPES)


FORMATS = {
    "csv": Format("text/csv; charset=utf-8", _as_csv),
    "json": Format("application/json", as_json),
    "tex": Format("application/x-tex; charset=utf-8", _as_latex),
}
