"""A report's tables, and what its text says of them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from competitions.catalog.models import BoardRows, Mean, Phase, Subset
from competitions.catalog.time_zones import time_text
from competitions.leaderboards.boards import Board
from competitions.leaderboards.exports import csv_file
from competitions.leaderboards.latex import LONGEST_NAME, board_table, marked_name, significant_leads
from competitions.leaderboards.overall import Cell, OverallTable
from competitions.leaderboards.paging import Page
from competitions.leaderboards.rank_ranges import cached_rank_ranges
from competitions.leaderboards.rows import Row, rows_at
from competitions.leaderboards.tabulars import MOST_HEIGHT, Column, Tabular, shortened, tabulars
from competitions.submissions.models import Origin, Submission
from evaluation.findings import counted

MOST_ROWS = 100
LONGEST_TITLE = 80
OVERALL_SIGNS = {
    "M": "missing, and what it counts as",
    "P": "a post-competition entry",
    "I": "imported, and scored here",
    "R": "reported elsewhere, and not checked here",
}


@dataclass(frozen=True)
class CaptionedTable:
    label: str
    caption: str
    tabulars: Iterable[Tabular]
    notes: list[str]

    @cached_property
    def floats(self) -> list[str]:
        """The tabulars, as many together as fit on a page."""
        floats, height = [""], 0.0
        for tabular in self.tabulars:
            if height and height + tabular.height > MOST_HEIGHT:
                floats.append("")
                height = 0
            floats[-1] += tabular.source
            height += tabular.height
        return floats


@dataclass(frozen=True)
class Results:
    """One leaderboard. A phase's first has every column, and its others only the ranked one."""

    board: Board
    label: str
    is_first: bool

    @cached_property
    def page(self) -> Page:
        rows = rows_at(self.board, self.board.standings.places())
        return Page(rows, len(rows), cached_rank_ranges(self.board) or {})

    @property
    def rows(self) -> list[Row]:
        return self.page.rows[:MOST_ROWS]

    @cached_property
    def leads(self) -> set[int]:
        return significant_leads(self.rows)

    @property
    def title(self) -> str:
        phase, division = self.board.phase, self.board.division
        parts = [task_title(phase), phase.title, *([division.label] if division else [])]
        return ", ".join(shortened(part, LONGEST_TITLE) for part in parts)

    @cached_property
    def table(self) -> CaptionedTable:
        page = Page(self.rows, self.page.count, self.page.rank_ranges)
        found, notes = board_table(self.board, page, leads=self.leads, every_column=self.is_first)
        caption = f"{self.title}: ranked by {shortened(self.board.metric.full_label, LONGEST_TITLE)}, in bold."
        return CaptionedTable(self.label, caption + _cut_short(page.count), found, notes)

    @property
    def outcome(self) -> str:
        """Who leads, and whether the lead is real."""
        first, metric = self.rows[0], self.board.metric
        scope = f"In the division “{self.board.division.label}”" if self.board.division else f"By {metric.full_label}"
        if (tied := sum(row.rank == 1 for row in self.page.rows)) > 1:
            return f"{scope}, {tied} rows share the first rank with {first.score_text}."
        sentence = f"{scope}, {marked_name(first)} ranks first with {first.score_text}"
        if len(self.rows) == 1:
            return sentence + "."
        second = self.rows[1]
        verdict = "; the lead is significant" if first.score_id in self.leads else "; the lead is not significant"
        tested = verdict if first.interval and second.interval else ""
        return f"{sentence}, ahead of {marked_name(second)} with {second.score_text}{tested}."

    @property
    def awaits_intervals(self) -> bool:
        waiting = self.board.table.filter(replicates=None).exclude(submission__origin=Origin.REPORTED)
        return not {row.score_id for row in self.rows}.isdisjoint(waiting.values_list("pk", flat=True))


def task_title(phase: Phase) -> str:
    """A bare number would run into that of a table or a section."""
    return re.sub(r"^(?=\d+[.:)] )", "Task ", phase.task.title)


def scope_of(phase: Phase, results: list[Results]) -> str:
    """What a reader must know of a phase's tables, or why it has none."""
    if not phase.is_revealed and not results:
        return "There are no public results yet."
    if not results:
        return "There are no entries."
    board = results[0].board
    frozen_at = board.visibility.frozen_at and time_text(board.visibility.frozen_at, phase.task.competition)
    sentences = {
        f"Each {phase.task.board_rows}’s best entry counts.": True,
        "Post-competition entries stand beside the competition’s own, marked Original.": bool(phase.continues_id),
        "Scores are on the private split.": board.visibility.subset == Subset.PRIVATE,
        "Of the competition’s entries, only finals count.": board.visibility.subset == Subset.PRIVATE,
        "Scores are on the public split; the private split, which decides, is not revealed yet.": (
            phase.has_split and board.visibility.subset == Subset.PUBLIC
        ),
        f"Entries from {frozen_at} on are hidden until the reveal.": bool(frozen_at),
        "The phase is still open, so these results are provisional.": phase.is_open,
        "Some intervals were still being computed.": any(each.awaits_intervals for each in results),
        board.setup.upgrade_notice: True,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def overall_results(table: OverallTable, label: str) -> tuple[CaptionedTable, bytes]:
    """With all its rows as CSV."""
    ranking, rows = table.ranking, table.rows[:MOST_ROWS]
    later_phases = [board.phase for board in table.boards if board.phase.continues_id]
    later = set(Submission.objects.filter(phase__in=later_phases).values_list("pk", flat=True))

    def marks(cell: Cell) -> list[str]:
        applies = {"P": cell.submission in later, "I": cell.origin == Origin.IMPORTED}
        return [mark for mark, is_so in (applies | {"R": cell.origin == Origin.REPORTED}).items() if is_so]

    def text(cell: Cell) -> str:
        rank = [f"({cell.rank})"] if cell.rank and ranking.mean == Mean.RANK else []
        missing = [] if cell.submission or not (cell.text or rank) else ["M"]
        return " ".join([cell.text, *rank, *marks(cell), *missing])

    names = [shortened(row.name, LONGEST_NAME) + (" (baseline)" if row.baseline else "") for row in rows]
    by_team = ranking.rows == BoardRows.TEAM
    columns = [
        Column("Rank", [str(row.rank or "") for row in rows]),
        Column("Team" if by_team else "Method", names, is_text=True),
        *([] if by_team else [Column("Team", [row.team for row in rows], is_text=True)]),
        Column(ranking.get_mean_display(), [row.mean_text for row in rows], is_bold=True),
        *(
            Column(_task_heading(board), [text(row.cells[task]) for row in rows])
            for task, board in enumerate(table.boards)
        ),
    ]
    signs = {sign for row in rows for cell in row.cells for sign in text(cell).split()}
    notes = ["In brackets is the rank in each task."] if ranking.mean == Mean.RANK else []
    notes += [f"{sign}: {meaning}." for sign, meaning in OVERALL_SIGNS.items() if sign in signs]
    caption = f"{shortened(ranking.title, LONGEST_TITLE)}: ranked by {ranking.get_mean_display().lower()}, in bold."
    file = csv_file(table.csv_header, table.csv_rows())
    return CaptionedTable(label, caption + _cut_short(len(table.rows)), tabulars(columns, repeated=2), notes), file


def _task_heading(board: Board) -> str:
    arrow = "" if board.metric.higher_is_better else " ↓"
    return f"{shortened(task_title(board.phase), LONGEST_TITLE // 2)}: {board.metric.full_label}{arrow}"


def _cut_short(count: int) -> str:
    return f" The first {MOST_ROWS} of {counted(count, 'row')}; the CSV file has them all." if count > MOST_ROWS else ""
