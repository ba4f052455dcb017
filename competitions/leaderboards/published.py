"""A competition's results as a signed-out visitor sees them, for its report and its certificates."""

from django.contrib.auth.models import AnonymousUser

from competitions.catalog.columns import rankings_of
from competitions.catalog.models import Competition, Phase
from competitions.leaderboards.boards import Board
from competitions.leaderboards.overall import OverallTable, overall_table
from competitions.participants.access import Viewer, public_visibility


def ranked_phases(competition: Competition) -> list[Phase]:
    phases = Phase.objects.filter(task__competition=competition, is_trial=False)
    return list(
        phases.select_related("task", "setup", "continues__setup").order_by(
            "task__position", "task_id", "position", "pk"
        )
    )


def public_boards(phase: Phase) -> list[Board]:
    """One for each ranking, and then one for each division under the first. None while the board is hidden."""
    visibility, setup = public_visibility(phase), phase.active_setup
    if not (visibility and setup):
        return []
    first = Board(phase, setup, visibility, rankings_of(phase.task, setup)[0])
    return [*first.siblings, *map(first.within, first.divisions)]


def public_overall_tables(competition: Competition) -> list[OverallTable]:
    stranger = Viewer(AnonymousUser(), competition)
    tables = (overall_table(stranger, ranking) for ranking in competition.overall_rankings.all())
    return [table for table in tables if table.rows]
