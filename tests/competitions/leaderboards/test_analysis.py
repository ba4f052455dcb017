import json

import pytest
from django.core.files.base import ContentFile

from competitions.catalog.storage import local_path
from competitions.jobs.models import Job, Queue
from competitions.workers.tasks import work_once
from tests.competitions.cast import api_of, browser_of, drain, make_phase, truth_file
from tests.competitions.leaderboards.reading import hours, items, use_split_phase

WORD_COUNT = 300


def words_file(right=range(WORD_COUNT)):
    rows = [
        {"text_id": index, "transcription": "word" if index in right else "x", "oov": True}
        for index in range(WORD_COUNT)
    ]
    return [ContentFile(json.dumps(rows).encode(), name="words.json")]


@pytest.fixture
def wide(cast):
    """The cast, on 300 words that are all out of vocabulary."""
    cast.phase = make_phase(cast.task, "wide", truth=words_file(), daily_quota=None, total_quota=None)
    return cast


def versus(user, first, second, **query):
    return api_of(user).get(f"/api/v1/submissions/{first.pk}/versus/{second.pk}", query)


def ranges(user=None):
    return [item["rank_range"] for item in items(user, ranking="oov_crw")]


def test_an_interval_is_as_wide_as_the_binomial_one_and_rounded_for_the_public(wide):
    wide.submit(files=words_file(range(150)))

    public, exact = (items(user, ranking="oov_crw")[0]["interval"] for user in (None, wide.organizer))
    # 50 ± 1.96 * 100 * sqrt(0.25 / 300)
    assert exact == pytest.approx([44.34, 55.66], abs=0.7)
    assert public == [round(end, 2) for end in exact]


def test_every_waiting_upload_is_ranked_before_any_is_analysed(cast):
    cast.queue("1", method="First")
    work_once(Queue.SCORING)
    cast.queue("12", method="Second")
    work_once(Queue.SCORING)

    assert [(item["interval"], item["rank_range"]) for item in items()] == [(None, None)] * 2
    drain()
    assert all(item["interval"] and item["rank_range"] for item in items())


def test_rank_ranges_join_close_entries_and_ignore_those_out_of_sight(wide):
    wide.submit(files=words_file(range(201)), method="Close")
    wide.submit(files=words_file(range(100, 300)), method="Closer")
    wide.submit(files=words_file(range(30)), method="Far")
    wide.submit(files=words_file(), method="Private", visibility="private")
    wide.change_phase(board="frozen", freeze_at=hours(0))
    wide.submit(files=words_file(), method="Late")

    assert ranges() == [[1, 2], [1, 2], [3, 3]]
    assert ranges(wide.organizer) == [[1, 1], [2, 3], [2, 3], [4, 4]]


def test_too_few_samples_give_no_interval_and_no_test(cast):
    use_split_phase(cast)
    first, second = cast.submit("14"), cast.submit("1", method="Other")

    assert [(item["interval"], item["rank_range"]) for item in items()] == [(None, None)] * 2
    verdict = versus(None, first, second).json()["rankings"][0]
    assert (verdict["difference"], verdict["p_value"]) == (50, None)


def test_a_score_stands_when_its_analysis_fails(cast):
    submission = cast.queue()
    work_once(Queue.SCORING)
    local_path(submission.evaluations.get().scored.key).unlink()
    Job.objects.update(faults=1)
    drain()

    assert not Job.objects.exists()
    assert (items()[0]["rank"], items()[0]["interval"]) == (1, None)


def test_a_steady_lead_is_real_and_a_lucky_one_is_not(wide):
    leader = wide.submit(files=words_file(range(200)), method="Leader")
    behind = wide.submit(files=words_file(range(100)), method="Behind")
    level = wide.submit(files=words_file(range(101, 300)), method="Level")

    real, lucky = (versus(None, leader, other).json()["rankings"][1] for other in (behind, level))
    assert (real["ranking"], real["scores"], real["difference"]) == ("oov_crw", [66.67, 33.33], 33.34)
    assert (real["p_value"], real["significant"]) == (0.001, True)
    # A third of the words differ: 33.3 ± 1.96 * 100 * sqrt(2 / 9 / 300)
    assert real["interval"] == pytest.approx([28.0, 38.67], abs=0.7)
    assert not lucky["significant"]
    assert lucky["interval"][0] < 0 < lucky["interval"][1]
    assert versus(wide.organizer, leader, behind).json()["rankings"][1]["difference"] == pytest.approx(100 / 3)


def test_ticking_two_rows_leads_to_their_comparison(cast):
    first, second = cast.submit("12345"), cast.submit("1", by=cast.rival, method="Zebra", visibility="anonymous")

    def page(user):
        return browser_of(user).get("/compare/", {"entry": [first.pk, second.pk]}, follow=True).text

    assert "Reader leads Anonymous method by 66.66 on Balanced" in page(None)
    assert not any(secret in page(None) for secret in ("Zebra", "Rival team", "result/versus"))
    assert f"/submissions/{first.pk}/result/versus/{second.pk}/" in page(cast.organizer)
    assert b"You ticked 0 rows." in browser_of(None).get("/compare/").content


def test_a_comparison_needs_two_readable_entries_on_one_test_set(cast):
    elsewhere = cast.submit(phase=make_phase(cast.task, "other", truth=[truth_file()]))
    use_split_phase(cast)
    shown, private = cast.submit(), cast.submit(by=cast.rival, method="Secret", visibility="private")

    assert versus(cast.participant, shown, private).status_code == 404
    assert versus(cast.rival, shown, private).status_code == 200
    assert versus(cast.rival, shown, private, subset="private").status_code == 404
    assert versus(cast.organizer, shown, elsewhere).status_code == 404
