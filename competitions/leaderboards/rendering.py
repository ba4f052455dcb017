"""A leaderboard as HTML. It is drawn with Jinja, since Django's templates are several times slower on 1,500 cells."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.urls import reverse
from jinja2 import FileSystemLoader
from markupsafe import Markup

from competitions.catalog.columns import rankings_of
from competitions.catalog.formatting import moment
from competitions.catalog.models import Phase, Subset
from competitions.leaderboards.boards import Board
from competitions.leaderboards.caching import cached
from competitions.leaderboards.comparisons import ticked_entry
from competitions.leaderboards.lookups import BoardRequest
from competitions.leaderboards.models import Score
from competitions.leaderboards.paging import PAGE_SIZE, Address, Page, page_of
from competitions.leaderboards.plots import plots_of
from competitions.leaderboards.rows import SUMMARY_LENGTH, Row, rows_at
from competitions.participants.access import Viewer, board_visibility, public_visibility
from competitions.submissions.facts import answer_text
from competitions.submissions.pdfs import pdf_url
from evaluation.protocol import Metric
from evaluation.reports import templating

MOST_TIED_LEADERS = 50
MOST_BADGES = 4
TEMPLATES = templating.TEMPLATES.overlay(loader=FileSystemLoader(settings.TEMPLATE_FOLDER / "leaderboards"))
TEMPLATES.filters |= {"moment": moment}
TEMPLATES.globals |= {"Address": Address, "pdf_url": pdf_url}


@dataclass(frozen=True)
class Rendered:
    """`version` changes when the HTML does, and so tells nothing of entries that the reader cannot see."""

    html: Markup
    version: str


@dataclass(frozen=True)
class Leaders:
    """A ranking's top performers: more than one in a tie, and none on an empty board."""

    board: Board
    rows: list[Row]


def rendered_board(requested: BoardRequest, address: Address, *, embedded: bool) -> Rendered:
    viewer = requested.viewer
    own_team = viewer.team and viewer.team.pk
    key = ("html", requested.cache_key, address, embedded, own_team, viewer.is_organizer)
    return cached(viewer.competition, key, lambda: _render(requested, address, embedded=embedded, own_team=own_team))


def _render(requested: BoardRequest, address: Address, **context: Any) -> Rendered:
    context |= {
        "requested": requested,
        "phase": requested.phase,
        "board": requested.board,
        "address": address,
        "phase_addresses": {phase: _in_phase(address, phase) for phase in requested.phases},
        "public": requested.phase and public_visibility(requested.phase),
        "here": reverse("leaderboard", args=[requested.viewer.competition.slug, requested.task.slug]),
    }
    if requested.board:
        context |= _board_context(requested, requested.board, address)
    html = TEMPLATES.get_template("board.jinja").render(context)
    return Rendered(Markup(html), hashlib.sha256(html.encode()).hexdigest()[:20])


def _in_phase(address: Address, phase: Phase) -> Address:
    """The reader's choices, but for those that the phase may not offer."""
    offered = [ranking.metric for ranking in rankings_of(phase.task, phase.active_setup)] if phase.active_setup else []
    ranking = address.ranking if address.ranking in offered else ""
    return address.changed(phase=phase.slug, subset="", ranking=ranking, entry="")


def _board_context(requested: BoardRequest, board: Board, address: Address) -> dict[str, Any]:
    page = page_of(requested, address.selection)
    leads = [_lead(sibling, page if sibling is board else None) for sibling in board.siblings]
    top_in = defaultdict(list)
    for lead in leads:
        for row in lead.rows:
            top_in[row.submission_id].append(lead.board.ranking.label)
    # Reversing an address takes as long as drawing a row, so it is done once.
    entry_url = reverse("submission", args=[0]).replace("/0/", "/{}/")
    # For links that leave the page, whose defaults may change: at a reveal, or when the next phase opens.
    shown = {"phase": board.phase.slug, "subset": board.visibility.subset.value, "ranking": board.ranking.metric}
    exact_address = address.changed(**shown, page=address.page, entry="")
    others = [column for column in board.columns if column != board.metric]
    groups = [(group, list(columns)) for group, columns in groupby(others, attrgetter("group"))]
    classes = _column_classes(board, groups)
    is_full = address.is_full and board.visibility.privileged
    stranger = Viewer(AnonymousUser(), requested.viewer.competition)
    in_files = board.visibility if is_full else board_visibility(stranger, board.phase, subset=board.visibility.subset)
    in_confidence = {fact.key for fact in board.fact_fields if fact.organizers_only}
    public_filters = tuple((key, text) for key, text in address.facts if key not in in_confidence)
    public_address = exact_address.changed(view="", facts=public_filters)
    return {
        "page": page,
        "last_page": max(1, -(-page.count // PAGE_SIZE)),
        "leads": leads,
        "top_in": {
            entry: won if len(won) <= MOST_BADGES else [f"{len(won)} rankings"] for entry, won in top_in.items()
        },
        # The ranked column comes first, so that it stays beside the names on any screen.
        "groups": [(board.metric.group, [board.metric]), *groups],
        "column_classes": classes,
        "cell_classes": [(board.columns.index(column), classes[column]) for column in classes],
        "ticked": ticked_entry(requested.viewer, board, address),
        "awaits_intervals": _awaits_intervals(page),
        "subsets": [subset for subset in Subset if board_visibility(requested.viewer, board.phase, subset=subset)],
        "exact_address": exact_address,
        "files_address": (exact_address if is_full else public_address).changed(search="", sort=""),
        "public_address": public_address,
        "chosen_answers": {each.key: answer_text(each.wanted) for each in board.filters},
        "has_files": in_files is not None,
        "plots": plots_of(replace(board, visibility=in_files) if in_files and in_files != board.visibility else board),
        "entry_url": entry_url.format,
        "compare_url": reverse("compare"),
        "site_url": settings.SITE_URL,
        "summary_length": SUMMARY_LENGTH,
    }


def _lead(board: Board, page: Page | None) -> Leaders:
    if page and page.starts_at_top:
        return Leaders(board, [row for row in page.rows if row.rank == 1])
    places = board.top(2)
    if [rank for _, rank in places] == [1, 1]:
        places = board.top(MOST_TIED_LEADERS)
    return Leaders(board, rows_at(board, [(score_id, 1) for score_id, rank in places if rank == 1]))


def _column_classes(board: Board, groups: list[tuple[str, list[Metric]]]) -> dict[Metric, str]:
    others = {column: "opens" if column == columns[0] else "" for _, columns in groups for column in columns}
    return {board.metric: "ranked", **others}


def _awaits_intervals(page: Page) -> bool:
    """A metric with no sound interval has replicates too, which are empty."""
    lacking = [row.score_id for row in page.rows if row.exact_low is None and not row.is_reported]
    return Score.objects.filter(pk__in=lacking, replicates__isnull=True).exists()
