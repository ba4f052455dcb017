"""A leaderboard as HTML. It is drawn with Jinja, since Django's templates are several times slower on 1,500 cells."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.urls import reverse
from jinja2 import FileSystemLoader
from markupsafe import Markup

from competitions.catalog.formatting import moment
from competitions.catalog.models import Subset
from competitions.leaderboards.boards import Board
from competitions.leaderboards.caching import cached
from competitions.leaderboards.lookups import BoardRequest
from competitions.leaderboards.paging import PAGE_SIZE, Address, Page, page_of
from competitions.leaderboards.plots import plots_of
from competitions.leaderboards.rows import SUMMARY_LENGTH, Row, rows_at
from competitions.participants.access import Viewer, board_visibility, public_visibility
from evaluation.protocol import Metric
from evaluation.reports import templating

MOST_TIED_LEADERS = 50
MOST_BADGES = 4
TEMPLATES = templating.TEMPLATES.overlay(loader=FileSystemLoader(settings.TEMPLATE_FOLDER / "leaderboards"))
TEMPLATES.filters |= {"moment": moment}
TEMPLATES.globals |= {"Address": Address, "zip": zip}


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
        "public": requested.phase and public_visibility(requested.phase),
        "here": reverse("leaderboard", args=[requested.viewer.competition.slug, requested.task.slug]),
    }
    if requested.board:
        context |= _board_context(requested, requested.board, address)
    html = TEMPLATES.get_template("board.jinja").render(context)
    return Rendered(Markup(html), hashlib.sha256(html.encode()).hexdigest()[:20])


def _board_context(requested: BoardRequest, board: Board, address: Address) -> dict[str, Any]:
    page = page_of(board, address.selection)
    leads = [_lead(sibling, page if sibling is board else None) for sibling in board.siblings]
    top_in = defaultdict(list)
    for lead in leads:
        for row in lead.rows:
            top_in[row.submission_id].append(lead.board.ranking.label)
    # Reversing an address takes as long as drawing a row, so it is done once.
    entry_url = reverse("submission", args=[0]).replace("/0/", "/{}/")
    exact_address = Address(board.phase.slug, board.visibility.subset.value, board.ranking.metric)
    is_full = address.is_full and board.visibility.privileged
    stranger = Viewer(AnonymousUser(), requested.viewer.competition)
    in_files = board.visibility if is_full else board_visibility(stranger, board.phase, subset=board.visibility.subset)
    return {
        "page": page,
        "last_page": max(1, -(-page.count // PAGE_SIZE)),
        "leads": leads,
        "top_in": {
            entry: won if len(won) <= MOST_BADGES else [f"{len(won)} rankings"] for entry, won in top_in.items()
        },
        "column_classes": _column_classes(board),
        "subsets": [subset for subset in Subset if board_visibility(requested.viewer, board.phase, subset=subset)],
        "exact_address": exact_address,
        "files_address": exact_address.changed(view="full") if is_full else exact_address,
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
    return Leaders(
        board, rows_at(board, [(score_id, 1) for score_id, rank in board.top(MOST_TIED_LEADERS) if rank == 1])
    )


def _column_classes(board: Board) -> dict[Metric, str]:
    classes = {}
    for _, columns in board.column_groups:
        for column in columns:
            applies = {"opens": column == columns[0], "ranked": column == board.metric}
            classes[column] = " ".join(name for name in applies if applies[name])
    return classes
