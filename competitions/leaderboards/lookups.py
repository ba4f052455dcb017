"""From a leaderboard's URL to the board that its reader may see."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from django.http import Http404
from django.shortcuts import get_object_or_404
from django.utils import timezone

from competitions.catalog.columns import rankings_of
from competitions.catalog.models import Competition, Phase, Subset, Task
from competitions.leaderboards.boards import Board
from competitions.leaderboards.caching import cached, cached_latest
from competitions.leaderboards.divisions import division_or_404, filter_or_404
from competitions.leaderboards.standings import Standings
from competitions.participants.access import Viewer, board_visibility, phase_or_404, phases_of


@dataclass(frozen=True)
class BoardRequest:
    viewer: Viewer
    task: Task
    phases: list[Phase]
    # None where the task has no ranked phase.
    phase: Phase | None
    # None where the viewer may not see the phase's board.
    board: Board | None

    @property
    def board_or_404(self) -> Board:
        if not self.board:
            raise Http404
        return self.board

    def load_standings(self) -> Standings:
        """The board's, which its pages, searches and orders share until the competition changes."""
        board = self.board_or_404
        seen = board.visibility.subset, board.visibility.privileged
        view = "standings", board.phase.pk, board.ranking.metric, board.division, seen
        vars(board)["standings"] = cached_latest(self.viewer.competition, view, self.cache_key, lambda: board.standings)
        return board.standings

    @property
    def is_frozen(self) -> bool:
        frozen_at = self.board and self.board.visibility.frozen_at
        return bool(frozen_at and frozen_at <= timezone.now())

    @property
    def cache_key(self) -> tuple[object, ...]:
        """Visibility and phase states change with the clock: at a freeze, a reveal, an opening or a deadline."""
        board = self.board
        shown = board and (board.visibility, board.ranking.metric, board.division, board.filters)
        states = [(phase.is_revealed, phase.is_open) for phase in self.phases]
        return self.task.pk, self.phase and self.phase.pk, shown, states, self.is_frozen


def board_request_or_404(
    viewer: Viewer,
    *,
    task: str,
    phase: str | None,
    subset: str | None,
    ranking: str | None,
    division: str | None = None,
    facts: Iterable[tuple[str, str]] = (),
) -> BoardRequest:
    """With a warm cache, it makes no query for a signed-out reader."""
    found, phases = cached(viewer.competition, ("phases", task), lambda: _ranked_phases(viewer.competition, task))
    if subset and subset not in Subset.values:
        raise Http404
    if not (phases or phase):
        return BoardRequest(viewer, found, phases, None, None)
    chosen = phase_or_404(phases, phase)
    visibility = board_visibility(viewer, chosen, subset=Subset(subset) if subset else None)
    if not (visibility and chosen.active_setup):
        return BoardRequest(viewer, found, phases, chosen, None)
    for offered in rankings_of(found, chosen.active_setup):
        if not ranking or offered.metric == ranking:
            board = Board(chosen, chosen.active_setup, visibility, offered)
            if division or facts:
                board = _narrowed(viewer.competition, board, division, facts)
            return BoardRequest(viewer, found, phases, chosen, board)
    raise Http404


def _narrowed(competition: Competition, board: Board, division: str | None, facts: Iterable[tuple[str, str]]) -> Board:
    fields = cached(competition, ("fact fields", board.visibility.privileged), lambda: board.fact_fields)
    filters = tuple(filter_or_404(fields, key, text) for key, text in facts)
    return replace(board, division=division_or_404(fields, division) if division else None, filters=filters)


def _ranked_phases(competition: Competition, slug: str) -> tuple[Task, list[Phase]]:
    task = get_object_or_404(competition.tasks, slug=slug)
    return task, [phase for phase in phases_of(task) if not phase.is_trial]
