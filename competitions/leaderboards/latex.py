"""A board as a LaTeX table, for its export and for the competition's report."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from competitions.leaderboards.boards import FULL_VIEW, Board
from competitions.leaderboards.models import Replicates
from competitions.leaderboards.paging import Page
from competitions.leaderboards.rank_ranges import unpacked
from competitions.leaderboards.rows import Row
from competitions.leaderboards.tabulars import Column, Tabular, note, shortened, tabulars
from competitions.submissions.models import Origin
from evaluation import statistics
from evaluation.protocol import Metric

TESTED_ROWS = 100
LONGEST_NAME, LONGEST_ANSWER = 140, 60
MARKS = {
    "baseline": "Baseline: entered by the organizers.",
    "Original": "Original: entered during the competition.",
    "post-competition": "Post-competition: entered after it.",
    "imported": "Imported: made elsewhere, and scored here.",
    "reported": "Reported: published elsewhere, and not checked here.",
}


def latex_chunks(board: Board, pages: Iterable[Page]) -> Iterator[bytes]:
    if board.visibility.privileged:
        yield (note(f"{FULL_VIEW}. † Anonymous to others.") + "\\smallskip\n").encode()
    division = f" in the division “{board.division.label}”" if board.division else ""
    notes = {f"Ranked by {board.metric.full_label} (in bold){division}.": None}
    if board.filters:
        notes["Only the rows that pass a filter are shown."] = None
    for index, page in enumerate(pages):
        found, page_notes = board_table(board, page, leads=set() if index else significant_leads(page.rows))
        yield "".join(tabular.source for tabular in found).encode()
        notes |= dict.fromkeys(page_notes)
    yield note(" ".join(notes)).encode()


def board_table(
    board: Board, page: Page, *, leads: set[int], every_column: bool = True
) -> tuple[list[Tabular], list[str]]:
    """The tabulars, and a sentence on each sign in them. The ranked column comes first, and then its group."""
    rows, metric = page.rows, board.metric
    cells = [row.cells() for row in rows]
    scores = {
        column: Column(heading(column), [texts[index] for texts in cells], column.group, is_bold=column == metric)
        for index, column in enumerate(board.columns)
        if every_column or column == metric
    }
    ranked = scores.pop(metric)
    ranked.starred = {index for index, row in enumerate(rows) if row.score_id in leads}
    intervals = [_interval(row) for row in rows]
    ranges = [_range(page.rank_ranges.get(row.score_id)) for row in rows]
    facts = board.fact_columns if every_column else []
    answers = [row.fact_cells() for row in rows] if facts else []
    columns = [
        Column("Rank", [str(row.rank) for row in rows]),
        Column("Method", [marked_name(row) for row in rows], is_text=True),
        Column("Team", [row.names.team for row in rows], is_text=True),
        ranked,
        *([Column("95% CI", intervals, metric.group)] if any(intervals) else []),
        *([Column("Rank range", ranges, metric.group)] if any(ranges) else []),
        *(scores[column] for column in sorted(scores, key=lambda column: column.group != metric.group)),
        *(
            Column(fact.label, [shortened(texts[index], LONGEST_ANSWER) for texts in answers], is_text=True)
            for index, fact in enumerate(facts)
        ),
    ]
    used = {mark for row in rows for mark in marks_of(row)}
    level = f"p ≤ {statistics.LEVEL}"
    tested = f", among the first {TESTED_ROWS} rows" if len(rows) > TESTED_ROWS else ""
    notes = {
        "With ↓, lower is better.": not all(column.higher_is_better for column in (metric, *scores)),
        "CI: bootstrap confidence interval.": any(intervals),
        "Rank range: the ranks that the test set cannot tell apart.": any(ranges),
        f"An asterisk marks a significant lead over the next row with an interval ({level}{tested}).": bool(leads),
        **{sentence: mark in used for mark, sentence in MARKS.items()},
    }
    return list(tabulars(columns, repeated=2)), [sentence for sentence, applies in notes.items() if applies]


def significant_leads(rows: list[Row]) -> set[int]:
    """The score ids of the rows that are significantly ahead of the next one with an interval."""
    tested = [row for row in rows[:TESTED_ROWS] if row.interval]
    stored = Replicates.objects.filter(score__in=[row.score_id for row in tested]).values_list("score", "values")
    replicates = {score_id: unpacked(values) for score_id, values in stored if values}
    return {
        row.score_id
        for row, below in pairwise(row for row in tested if row.score_id in replicates)
        # By rank, since hidden digits put no entry ahead.
        if statistics.compare(replicates[row.score_id], replicates[below.score_id], below.rank - row.rank).significant
    }


def heading(column: Metric) -> str:
    return column.label if column.higher_is_better else f"{column.label} ↓"


def marks_of(row: Row) -> list[str]:
    marks = ["baseline"] if row.names.is_baseline else []
    if row.board.phase.continues_id:
        marks.append("Original" if row.is_original else "post-competition")
    return marks if row.origin == Origin.UPLOADED else [*marks, row.origin]


def marked_name(row: Row, length: int = LONGEST_NAME) -> str:
    name, marks = shortened(row.names.method, length), ", ".join(marks_of(row))
    return ("† " if row.is_unmasked else "") + (f"{name} ({marks})" if marks else name)


def _interval(row: Row) -> str:
    return f"[{', '.join(map(row.board.metric.formatted, row.interval))}]" if row.interval else ""


def _range(ranks: tuple[int, int] | None) -> str:
    return "–".join(map(str, dict.fromkeys(ranks or ())))
