import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks.inputs.entries import fill_phase
from competitions.jobs.models import Job, Queue
from competitions.leaderboards import rank_ranges
from competitions.leaderboards.boards import Board
from competitions.leaderboards.models import Replicates
from competitions.organizing import moderation
from competitions.participants.access import BoardVisibility
from competitions.submissions.models import Method, Submission
from competitions.workers.tasks import work_once
from evaluation.statistics import RESAMPLES, compare
from tests.competitions.cast import api_of, drain, make_phase
from tests.competitions.leaderboards.reading import hours, items, use_split_phase

RANGED = rank_ranges.RANGED_ROWS


def fill(cast, count, *, seed=0, **options):
    """Some entries are steady and some erratic, so that a far row can be closer to a tie than a near one."""
    fill_phase(cast.phase, count, seed=seed, **options)
    generator = np.random.default_rng(seed)
    added = list(Replicates.objects.filter(score__submission__in=Submission.objects.order_by("-pk")[:count]))
    for stored in Replicates.objects.filter(pk__in=[each.pk for each in added]).select_related("score"):
        spread = generator.choice([0.02, 0.05, 0.3])
        stored.values = rank_ranges.packed(generator.normal(-stored.score.sort_key, spread, RESAMPLES))
        stored.save()


def shown(user=None, **query):
    return [item["rank_range"] for item in items(user, limit=RANGED, **query)]


def pair_by_pair(user=None, subset="public"):
    rows = items(user, limit=1000, subset=subset)
    stored = Replicates.objects.filter(score__ranking="balanced_crw", score__subset=subset)
    values = {entry: np.frombuffer(found) for entry, found in stored.values_list("score__submission", "values")}
    ranges = []
    for row in rows[:RANGED]:
        leads = [other["rank"] - row["rank"] for other in rows]
        others = zip([values[other["submission"]] for other in rows], leads, strict=True)
        real = [lead for other, lead in others if compare(values[row["submission"]], other, lead).significant]
        ranges.append([1 + sum(lead < 0 for lead in real), len(rows) - sum(lead > 0 for lead in real)])
    return ranges


def test_range_agrees_with_the_comparison_with_every_row_of_125(cast):
    fill(cast, 125)
    rows, api = items(limit=125), api_of(None)
    row = rows[34]
    route = f"/api/v1/submissions/{row['submission']}/versus/{{}}"
    verdicts = [api.get(route.format(other["submission"])).json()["rankings"][0] for other in rows]
    real = [verdict["difference"] for verdict in verdicts if verdict["significant"]]

    assert row["rank_range"] == [1 + sum(lead < 0 for lead in real), 125 - sum(lead > 0 for lead in real)]
    assert shown() == pair_by_pair()
    assert {item["rank_range"] for item in rows[RANGED:]} == {None}


@pytest.mark.parametrize("board_rows", ["method", "team"])
def test_ranges_follow_rows_that_join_and_leave(cast, board_rows, monkeypatch):
    monkeypatch.setattr(rank_ranges, "RANGED_ROWS", 4)
    monkeypatch.setitem(globals(), "RANGED", 4)
    cast.task.board_rows = board_rows
    cast.task.save()
    fill(cast, 60, entries_per_method=2)

    def entry(place):
        return Submission.objects.get(pk=items()[place]["submission"])

    def show(method, visibility):
        method.visibility = visibility
        method.save()

    changes = [
        lambda: fill(cast, 12, seed=1),
        lambda: moderation.disqualify(entry(0), reason="Copied", actor=cast.organizer),
        lambda: moderation.disqualify(entry(-1).team, reason="Copied", actor=cast.organizer),
        lambda: show(entry(-1).method, "private"),
        lambda: show(entry(5).method, "anonymous"),
        lambda: show(Method.objects.get(visibility="private"), "public"),
        lambda: cast.change_phase(board="frozen", freeze_at=hours(-24 * 20)),
    ]
    for change in changes:
        shown()
        change()
        assert shown() == pair_by_pair()
    assert shown(cast.organizer) == pair_by_pair(cast.organizer) != shown()


def test_long_board_is_left_to_one_job_and_never_shows_outdated_ranges(cast, monkeypatch):
    monkeypatch.setattr(rank_ranges, "MOST_ROWS_FOR_A_PAGE", 5)
    use_split_phase(cast)
    fill(cast, 30)

    def ranges():
        return shown() + shown(cast.organizer, subset="private")

    for _ in range(2):
        assert set(ranges()) == {None}
        assert Job.objects.count() == 1
        drain()
        assert ranges() == pair_by_pair() + pair_by_pair(cast.organizer, "private")
        last = Submission.objects.get(pk=items()[-1]["submission"])
        moderation.disqualify(last.team, reason="Copied", actor=cast.organizer)


def test_new_row_that_does_not_lead_is_tested_against_the_leaders_alone(cast, monkeypatch):
    monkeypatch.setattr(rank_ranges, "ROWS_PER_READ", 5)
    monkeypatch.setattr(rank_ranges, "RANGED_ROWS", 4)

    def reads_for_a_new_row(method):
        cast.queue("", method=method)
        with CaptureQueriesContext(connection) as made:
            drain()
        return sum('"leaderboards_replicates"."values" AS' in query["sql"] for query in made)

    fill(cast, 10)
    reads_for_a_new_row("First")
    few = reads_for_a_new_row("Second")
    fill(cast, 60, seed=1)
    assert reads_for_a_new_row("Third") > few == reads_for_a_new_row("Fourth")


def test_many_analyses_share_one_job_whose_result_no_page_works_out_again(cast, monkeypatch):
    monkeypatch.setattr(rank_ranges, "MOST_ROWS_FOR_A_PAGE", 0)
    for right in ("1", "12", "123"):
        cast.queue(right, method=right)
    kinds = []
    while job := Job.objects.order_by("priority", "pk").first():
        kinds.append(job.kind)
        work_once(Queue.SCORING)

    assert kinds == ["score"] * 3 + ["analyse"] * 3 + ["rank_ranges"]
    assert shown() == pair_by_pair()


@pytest.mark.parametrize("board_rows", ["method", "team"])
def test_database_and_ranking_agree_on_the_version_of_a_board_with_later_entries(cast, board_rows):
    cast.task.board_rows = board_rows
    cast.task.save()
    later = make_phase(cast.task, "later", continues=cast.phase)
    for phase in (cast.phase, later):
        fill_phase(phase, 16, entries_per_method=2)
    Method.objects.filter(name__endswith="1").update(visibility="anonymous")
    board = Board(later, cast.phase.setup, BoardVisibility("public"), cast.phase.setup.rankings[0])

    assert board.version == board.standings.version
    assert board.version.row_count == {"method": 16, "team": 6}[board_rows]
