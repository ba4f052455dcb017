import io
import json
import zipfile

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from PIL import Image

from competitions.catalog.models import Task
from competitions.submissions.models import Submission
from evaluation import pipeline
from evaluation.formats.files import Source
from evaluation.formats.masks import sample_images
from evaluation.registry import load_protocol, protocol_names
from tests.competitions.cast import browser_of, drain, make_phase, result_file, truth_file
from tests.competitions.submissions.uploads import SUBMIT_PAGE, in_minutes


def sample_names(user, query=""):
    return [row["text_id"] for row in json.loads(browser_of(user).get(f"/c/signs/words/sample/{query}").getvalue())]


def test_form_leads_to_a_page_that_follows_the_queue(cast):
    cast.queue(by=cast.rival)
    browser = browser_of(cast.participant)
    page = browser.post(SUBMIT_PAGE, {"method": "Reader", "files": result_file("1456")}, follow=True)
    [(address, _)] = page.redirect_chain
    assert "number 2 in the queue" in page.text
    assert browser.get(f"{address}progress/").json() == {"status": "queued", "place_in_queue": 2}
    drain()
    assert browser.get(f"{address}progress/").json() == {"status": "scored", "place_in_queue": None}
    assert "66.67" in browser.get(address).text


def test_faulty_field_is_named_and_the_rest_is_kept(cast):
    fields = {"method": "Reader", "files": result_file(), "paper_url": "javascript:x", "authors": "A group"}
    page = browser_of(cast.participant).post(SUBMIT_PAGE, fields)
    assert (page.status_code, Submission.objects.count()) == (422, 0)
    assert "Paper link: Enter a web address" in page.text
    assert 'value="A group"' in page.text


def test_cancel_button_withdraws_a_queued_submission(cast):
    page = browser_of(cast.participant).post(f"/submissions/{cast.queue().pk}/cancel/", follow=True)
    assert "was cancelled" in page.text


@pytest.mark.parametrize(
    ("who", "team_status", "dates", "words"),
    [
        (None, "approved", {}, "Sign in to submit"),
        ("outsider", "approved", {}, "Join the competition to submit"),
        ("participant", "pending", {}, "waiting for approval"),
        ("participant", "declined", {}, "Your team cannot submit"),
        ("participant", "approved", {"opens_at": 60}, "Test has not opened yet"),
        ("participant", "approved", {"closes_at": -60}, "closed at"),
        (None, "approved", {"closes_at": -60}, "Test has closed"),
    ],
)
def test_submit_page_says_what_stands_in_the_way(cast, who, team_status, dates, words):
    cast.team.status = team_status
    cast.team.save()
    cast.change_phase(**{name: in_minutes(minutes) for name, minutes in dates.items()})
    page = browser_of(who and getattr(cast, who)).get(SUBMIT_PAGE).text
    assert (words in page, 'name="method"' in page) == (True, False)


def test_submit_page_makes_a_fixed_number_of_queries(cast):
    def count():
        browser = browser_of(cast.participant)
        with CaptureQueriesContext(connection) as queries:
            browser.get(SUBMIT_PAGE)
        return len(queries)

    other = make_phase(cast.task, "other")
    cast.submit()
    for_one = count()
    for number in range(4):
        cast.submit(method=f"Method {number}", phase=other if number % 2 else None)
    assert count() == for_one


def test_sample_has_real_sorted_names_only_for_those_who_may_see_them(cast):
    phase = make_phase(cast.task, "late", truth=[truth_file({"5": "gate", "2": "Mosman"})], opens_at=in_minutes(60))
    invented = ["img_1", "img_2", "img_3"]
    assert [sample_names(user) for user in (None, cast.outsider)] == [invented, invented]
    assert sample_names(cast.participant, "?phase=late") == invented
    phase.opens_at = None
    phase.save()
    assert sample_names(cast.participant, "?phase=late") == ["2", "5"]


def test_sample_is_accepted_and_knows_no_answer(cast):
    content = browser_of(cast.participant).get("/c/signs/words/sample/").getvalue()
    evaluation = cast.submit(files=[ContentFile(content, name="results.json")]).evaluations.get()
    assert (evaluation.warnings, evaluation.metrics["public"]["balanced_crw"]) == ([], 0)


@pytest.mark.parametrize("name", protocol_names())
def test_task_with_no_phase_yet_shows_its_format_and_a_valid_sample(cast, name, tmp_path):
    Task.objects.create(competition=cast.competition, title="New", slug="new", protocol=name)
    page, sample = (browser_of(None).get(f"/c/signs/new/{tail}") for tail in ("", "sample/"))
    assert "What to submit" in page.text
    assert "have not opened" in browser_of(cast.participant).get("/c/signs/new/submit/").text
    assert ("Download a sample file" in page.text) == (sample.status_code == 200)
    if sample.status_code == 200:
        (tmp_path / sample.filename).write_bytes(sample.getvalue())
        assert pipeline.read_submission(load_protocol(name), [Source.at(tmp_path / sample.filename)], None)[1] == []


def test_task_page_states_only_the_limits_that_its_protocol_applies(cast):
    page = browser_of(None).get(cast.task.get_absolute_url())
    labels = [label for label, _ in page.context["limits"]]
    assert labels == [
        *["Upload size (MB)", "Unpacked size (MB)", "Files unpacked", "Characters a transcription"],
        *["Lines, list entries or XML elements an upload", "Table cells an upload", "Characters of text an upload"],
    ]


def test_mask_task_offers_masks_as_its_sample_and_their_sizes_to_teams(cast):
    task = cast.competition.tasks.create(title="Masks", slug="masks", protocol="evaltex")
    masks = sample_images({"first": (70, 30), "second": (50, 90)}, "#000000", "#ffffff")
    make_phase(task, truth=[ContentFile(content, name=name) for name, content in masks.items()])

    def sizes(user):
        archive = zipfile.ZipFile(io.BytesIO(browser_of(user).get("/c/signs/masks/sample/").getvalue()))
        return {name: Image.open(archive.open(name)).size for name in archive.namelist()}

    assert sizes(cast.participant) == {"first.png": (70, 30), "second.png": (50, 90)}
    assert sizes(None) == dict.fromkeys(["img_1.png", "img_2.png", "img_3.png"], (640, 480))
