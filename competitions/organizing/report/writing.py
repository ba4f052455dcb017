"""A report as a zip: report.tex, report.bib, the figures and the numbers."""

import textwrap
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import IO, Any, NamedTuple
from urllib.parse import quote
from zipfile import ZIP_DEFLATED, ZipFile

import regex
from django.conf import settings
from django.utils import timezone
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from competitions.catalog.citations import website_entry
from competitions.catalog.latex import latex_text
from competitions.catalog.models import Competition, Phase
from competitions.catalog.sql import snapshot
from competitions.catalog.time_zones import time_text
from competitions.leaderboards.exports import FORMATS, csv_file
from competitions.leaderboards.plots import INTERVAL_ROWS, contrast
from competitions.leaderboards.published import public_boards, public_overall_tables, ranked_phases
from competitions.leaderboards.rank_ranges import rank_ranges
from competitions.leaderboards.tabulars import Column, note, shortened, tabulars
from competitions.organizing.report import participation
from competitions.organizing.report.results import (
    LONGEST_TITLE,
    CaptionedTable,
    Results,
    overall_results,
    scope_of,
    task_title,
)
from evaluation import statistics
from evaluation.findings import counted

METHOD_FIELDS = ("name", "authors", "description", "paper_url", "code_url")
# pdfLaTeX has no font for these, and how they are read depends on a language that a name does not tell.
HAN = regex.compile(r"\p{Han}")
# A plot of fewer rows says nothing that the table does not.
FEWEST_PLOTTED = 2
# Gives the phases back one by one, and may show how far the named step has come.
Tracker = Callable[[list[Phase], str], Iterable[Phase]]


class Latex(str):
    """Source. The templates escape everything else."""


class Figure(NamedTuple):
    name: str
    caption: str


@dataclass
class Section:
    phase: Phase
    scope: str
    results: list[Results]
    figures: list[Figure] = field(default_factory=list)


def _paragraph(text: str) -> Latex:
    """On short lines, since TeX cannot read a very long one. It ignores a space after a command."""
    source = latex_text(text).replace("\\allowbreak{}", "\\allowbreak ")
    return Latex(textwrap.fill(source, 110, break_long_words=False, break_on_hyphens=False))


TEMPLATES = Environment(
    loader=FileSystemLoader(settings.TEMPLATE_FOLDER / "report"),
    block_start_string="<%",
    block_end_string="%>",
    variable_start_string="<<",
    variable_end_string=">>",
    comment_start_string="<#",
    comment_end_string="#>",
    finalize=lambda value: value if isinstance(value, Latex) else latex_text(str(value)),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters |= {
    "source": Latex,
    "note": lambda text: Latex(note(text)),
    "url": lambda url: Latex(quote(url, safe=":/?#&=%+,;@")),
    "paragraph": _paragraph,
    "counted": counted,
    "task_title": task_title,
    "shortened": shortened,
}


def write_report(competition: Competition, target: IO[bytes], tracked: Tracker = lambda phases, step: phases) -> None:
    # Rank ranges may write to the cache, which the read-only snapshot forbids.
    for phase in tracked(ranked_phases(competition), "Comparing the entries"):
        for board in public_boards(phase):
            rank_ranges(board)
    with snapshot(), ZipFile(target, "w", ZIP_DEFLATED) as archive:
        context = _contents(Competition.objects.get(pk=competition.pk), archive, tracked)
        for name in ("report.tex", "report.bib"):
            archive.writestr(name, TEMPLATES.get_template(f"{name}.jinja").render(context))


def _contents(competition: Competition, archive: ZipFile, tracked: Tracker) -> dict[str, Any]:
    """What the templates need. The files that they refer to are written on the way."""
    phases = tracked(ranked_phases(competition), "Drawing tables and figures")
    sections = [section for phase in phases if (section := _section(phase, archive))]
    overall = []
    for table in public_overall_tables(competition):
        drawn, file = overall_results(table, f"overall:{table.ranking.pk}")
        archive.writestr(f"data/overall-{table.ranking.slug}.csv", file)
        is_provisional = any(board.phase.is_open or not board.phase.is_revealed for board in table.boards)
        overall.append({"title": table.ranking.title, "rule": table.rule, "table": drawn, "open": is_provisional})
    rows = [row for section in sections for results in section.results for row in results.rows]
    methods = participation.described_methods(rows)
    described = list(map(_method_row, methods))
    archive.writestr("data/methods.csv", csv_file(["team", "affiliation", *METHOD_FIELDS], described))
    people = competition.named_organizers
    return {
        "competition": competition,
        "people": people,
        "institutes": list(dict.fromkeys(person.affiliation for person in people if person.affiliation)),
        "website": Latex(website_entry(competition, latex_text)),
        "written_at": time_text(timezone.now(), competition),
        "resamples": f"{statistics.RESAMPLES:,}",
        "level": statistics.LEVEL,
        "sections": sections,
        "overall": overall,
        "methods": methods,
        "has_han": any(HAN.search(text) for texts in described for text in texts),
        "has_anonymous": any(row.is_anonymous for row in rows),
        **_participation([section.phase for section in sections if section.results], archive),
    }


def _section(phase: Phase, archive: ZipFile) -> Section | None:
    """None for a phase that has not begun, or a post-competition one that has added nothing."""
    boards = public_boards(phase)
    found = (Results(board, f"board:{phase.pk}:{index}", index == 0) for index, board in enumerate(boards))
    results = [each for each in found if each.rows]
    if all(row.is_original for each in results for row in each.page.rows) and (
        phase.continues_id or not phase.has_opened_by(timezone.now())
    ):
        return None
    stem = f"{phase.task.slug}/{phase.slug}"
    for each in results:
        division = f"-division-{boards[0].divisions.index(each.board.division) + 1}" if each.board.division else ""
        name = f"data/{stem}/{quote(each.board.ranking.metric, safe='')}{division}.csv"
        archive.writestr(name, b"".join(FORMATS["csv"].chunks(each.board, [each.page])))
    is_plotted = results and len(results[0].rows) >= FEWEST_PLOTTED
    return Section(phase, scope_of(phase, results), results, _figures(results[0], stem, archive) if is_plotted else [])


def _figures(results: Results, stem: str, archive: ZipFile) -> list[Figure]:
    # Matplotlib takes longer to load than the rest of the site.
    from competitions.organizing.report import figures

    rows, metric = results.rows[:INTERVAL_ROWS], results.board.metric
    label = partial(shortened, length=LONGEST_TITLE)
    intervals = ", with 95% confidence intervals" if any(row.interval for row in rows) else ""
    found = [Figure(f"{stem}-scores", f"{results.title}: the leading scores{intervals}.")]
    archive.writestr(f"figures/{found[0].name}.pdf", figures.intervals(rows, metric))
    if pair := contrast(results.board):
        upward, across = pair
        values = ((row.value(across), row.value(upward), row.rank) for row in rows)
        if points := [(x, y, rank) for x, y, rank in values if x is not None and y is not None]:
            caption = f"{results.title}: {label(upward.full_label)} against {label(across.full_label)}"
            found.append(Figure(f"{stem}-contrast", f"{caption} for the leading rows, each with its rank."))
            archive.writestr(f"figures/{found[1].name}.pdf", figures.scatter(points, across, upward))
    return found


def _participation(phases: list[Phase], archive: ZipFile) -> dict[str, Any]:
    from competitions.organizing.report import figures

    by_phase = [participation.entries_of(phase) for phase in phases]
    entries = [entry for each in by_phase for entry in each]
    names = [*(f"{task_title(phase)}, {phase.title}" for phase in phases), "All"]
    counts = [participation.counts_of(each) for each in (*by_phase, entries)]
    rows = ([name, *row] for name, row in zip(names, counts, strict=True))
    archive.writestr("data/participation.csv", csv_file(["Task and phase", *participation.COUNTS], rows))
    if by_day := Counter(entry.day for entry in entries):
        archive.writestr("data/entries-by-day.csv", csv_file(["day", "entries"], sorted(by_day.items())))
        archive.writestr("figures/entries.pdf", figures.entries_over_time(by_day))
    columns = [Column(label, [f"{row[at]:,}" for row in counts]) for at, label in enumerate(participation.COUNTS)]
    found = tabulars([Column("Task and phase", names, is_text=True), *columns], repeated=1)
    caption = "Participation. Baselines, imported entries and reported scores are not counted."
    later = sum(len(each) for phase, each in zip(phases, by_phase, strict=True) if phase.continues_id)
    return {"counts": counts[-1], "later": later, "participation": CaptionedTable("participation", caption, found, [])}


def _method_row(described: participation.Described) -> list[str]:
    method = described.method
    return [method.team.name, method.team.affiliation, *(getattr(method, name) for name in METHOD_FIELDS)]
