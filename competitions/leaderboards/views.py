import re
from dataclasses import replace

from csp.decorators import csp_replace
from django.contrib import messages
from django.contrib.auth.models import AnonymousUser
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseNotModified
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.text import slugify
from django.views.decorators.cache import cache_control
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.http import require_safe

from competitions.leaderboards import exports
from competitions.leaderboards.boards import Board
from competitions.leaderboards.caching import cached
from competitions.leaderboards.comparisons import entry_of, is_comparable, own_entries_beside, pair_or_404, way_back
from competitions.leaderboards.lookups import BoardRequest, board_request_or_404
from competitions.leaderboards.paging import Address
from competitions.leaderboards.plots import plot_file, plots_of
from competitions.leaderboards.rendering import rendered_board
from competitions.participants.access import Viewer, board_visibility, viewer_or_404
from competitions.submissions.lookups import submission_or_404

ENTRY_ID = re.compile(r"[0-9]{1,18}")
never_stale = cache_control(private=True, no_cache=True)


@require_safe
@never_stale
def leaderboard(request: HttpRequest, competition: str, task: str) -> HttpResponse:
    return _board_page(request, viewer_or_404(request.user, competition=competition), task, embedded=False)


@require_safe
@never_stale
@xframe_options_exempt
@csp_replace({"frame-ancestors": ["*"]})  # type: ignore[arg-type]
def embed(request: HttpRequest, competition: str, task: str) -> HttpResponse:
    """Any site may frame it, so it shows what a stranger sees, whoever is signed in."""
    return _board_page(request, viewer_or_404(AnonymousUser(), competition=competition), task, embedded=True)


@require_safe
@never_stale
def export(request: HttpRequest, competition: str, task: str, suffix: str) -> FileResponse:
    requested = _download_request(request, competition, task)
    board = requested.board_or_404
    if suffix not in exports.FORMATS:
        raise Http404
    file = exports.export(requested.viewer.competition, board, suffix)
    content_type = exports.FORMATS[suffix].content_type
    return FileResponse(file, content_type=content_type, as_attachment=True, filename=f"{_stem(board)}.{suffix}")


@require_safe
@never_stale
def plot(request: HttpRequest, competition: str, task: str, name: str) -> HttpResponse:
    requested = _download_request(request, competition, task)
    board = requested.board_or_404
    chosen = plots_of(board).get(name)
    if not chosen:
        raise Http404
    dark = request.GET.get("theme") == "dark"
    key = ("plot", requested.cache_key, name, dark)
    drawn = cached(requested.viewer.competition, key, lambda: plot_file(board, chosen, dark=dark))
    disposition = content_disposition_header(as_attachment=True, filename=f"{_stem(board)}-{name}.svg")
    return HttpResponse(drawn, content_type="image/svg+xml", headers={"Content-Disposition": disposition})


@require_safe
@never_stale
def compare(request: HttpRequest) -> HttpResponse:
    """Leads from the entries ticked on a board to their comparison, and from one entry to the choice of a second."""
    picked = list(dict.fromkeys(entry for entry in request.GET.getlist("entry") if ENTRY_ID.fullmatch(entry)))
    address = replace(Address.of(request.GET), entry="")
    if len(picked) == 1:
        return _pick_second(request, int(picked[0]), address)
    if len(picked) != 2:
        return render(request, "leaderboards/pick_two.html", {"picked": len(picked)}, status=400)
    return redirect(reverse("comparison", args=picked, query=address.values))


@require_safe
@never_stale
def comparison(request: HttpRequest, first: int, second: int) -> HttpResponse:
    address = Address.of(request.GET)
    pair = pair_or_404(request.user, first=first, second=second, subset=address.subset)
    comparisons = sorted(pair.comparisons(), key=lambda each: each.ranking.metric != address.ranking)
    context = {"viewer": pair.viewer, "task": pair.first.phase.task, "pair": pair, "comparisons": comparisons}
    context |= {"section": "leaderboard", "board_address": way_back(address, pair.first.phase)}
    return render(request, "leaderboards/comparison.html", context)


def _pick_second(request: HttpRequest, submission: int, address: Address) -> HttpResponse:
    viewer, first = submission_or_404(request.user, submission=submission)
    if not is_comparable(viewer, first, first.phase):
        raise Http404
    back = way_back(address, first.phase)
    context = {"viewer": viewer, "task": first.phase.task, "section": "leaderboard", "board_address": back}
    context |= {"entry": entry_of(viewer, first), "own_entries": own_entries_beside(viewer, first)}
    if board_visibility(viewer, first.phase):
        context["ticked_address"] = replace(back, entry=str(first.pk))
    return render(request, "leaderboards/pick_second.html", context)


def _board_request(viewer: Viewer, task: str, address: Address) -> BoardRequest:
    chosen = {"phase": address.phase, "subset": address.subset, "ranking": address.ranking}
    return board_request_or_404(viewer, task=task, **chosen, division=address.division, facts=address.facts)


def _page_request(viewer: Viewer, task: str, address: Address) -> BoardRequest:
    """With no phase, a page passes over hidden boards. A download does not: its program would not notice."""
    if not address.phase:
        phases = _board_request(viewer, task, Address()).phases
        shown = [phase for phase in phases if phase.has_opened_by(timezone.now()) and board_visibility(viewer, phase)]
        address = replace(address, phase=shown[-1].slug if shown else "")
    return _board_request(viewer, task, address)


def _download_request(request: HttpRequest, competition: str, task: str) -> BoardRequest:
    """Files end up in papers and slides, so they show what the public sees unless an organizer asks for more."""
    viewer, address = viewer_or_404(request.user, competition=competition), Address.of(request.GET)
    if address.is_full and not viewer.is_organizer:
        raise Http404
    return _board_request(viewer if address.is_full else Viewer(AnonymousUser(), viewer.competition), task, address)


def _board_page(request: HttpRequest, viewer: Viewer, task: str, *, embedded: bool) -> HttpResponse:
    address = Address.of(request.GET)
    requested = _page_request(viewer, task, address)
    board = rendered_board(requested, address, embedded=embedded)
    # An open page polls with the version that it shows.
    if request.headers.get("If-None-Match") == f'"{board.version}"':
        return HttpResponseNotModified()

    def whole_page() -> bytes:
        context = {"viewer": requested.viewer, "task": requested.task, "section": "leaderboard", "board": board}
        template = "leaderboards/embed.html" if embedded else "leaderboards/leaderboard.html"
        return render_to_string(template, context, request).encode()

    if embedded or not (request.user.is_authenticated or len(messages.get_messages(request))):
        # Kept for a moment only, since the tabs around the board change with no new revision.
        return HttpResponse(cached(requested.viewer.competition, (request.path, board.version), whole_page, seconds=1))
    return HttpResponse(whole_page())


def _stem(board: Board) -> str:
    task = board.phase.task
    parts = [task.competition.slug, task.slug, board.phase.slug, board.visibility.subset, board.ranking.metric]
    parts += [slugify(board.division.slug.replace(":", " "))] if board.division else []
    parts += ["filtered"] if board.filters else []
    return "-".join([*parts, "full-view"] if board.visibility.privileged else parts)
