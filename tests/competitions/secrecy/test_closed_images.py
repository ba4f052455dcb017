"""A closed set's pictures reach nobody but organizers, whatever other set they turn up in."""

import io

import numpy as np
import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from PIL import Image, PngImagePlugin

from competitions.catalog.images.closed import request_closed_indexes
from competitions.catalog.models import Competition, ImageIndex, ImageSet, Phase, Task
from competitions.catalog.setups import create_setup
from competitions.jobs.models import Job, Queue
from competitions.organizing.moderation import enter_baseline
from competitions.organizing.rescoring import adopt
from competitions.workers.handlers import images as image_jobs
from competitions.workers.tasks import work_once
from tests.competitions.cast import WORDS, browser_of, drain, make_phase, make_user, truth_file
from tests.competitions.organizing.admin.desk import Desk, text_of
from tests.competitions.submissions.programs.closed import image_set, run, text_file
from tests.evaluation.programs.test_metadata import LABEL, LABELLED

TRUTH = "Eng-a.png | Eng\nHin-b.png | Hin\n"
ANSWER = 'sed "s/$/ | Eng/" "$1" > "$2"\n'


def picture(seed, kind="PNG", mode="L", **options):
    content = io.BytesIO()
    pixels = np.random.default_rng(seed).integers(0, 256, (8, 12), dtype=np.uint8)
    Image.fromarray(pixels).convert(mode).save(content, kind, **options)
    return content.getvalue()


def captioned():
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("Title", "Another caption")
    return picture(1, pnginfo=chunks, compress_level=0)


CLOSED = {"Eng-a.png": picture(1), "Hin-b.png": picture(2)}
COPIES = {"same": picture(1), "captioned": captioned(), "bmp": picture(1, "BMP", "RGB"), "tiff": picture(1, "TIFF")}


def closed_phase(competition, images=CLOSED, **fields):
    task = Task.objects.create(
        competition=competition, title="Closed", slug="closed", protocol="cvsi", accepts="programs"
    )
    return make_phase(task, truth=[text_file(TRUTH)], images=image_set(competition, images), **fields)


def elsewhere(*organizers, **fields):
    competition = Competition.objects.create(title="Elsewhere", slug="elsewhere", **fields)
    competition.organizers.add(*organizers)
    return competition


def open_entry(cast, images):
    """In a task of result files, whose per-sample results are for everyone."""
    cast.change_phase(details="everyone", images=images)
    return cast.submit()


def fetched(user, entry):
    """Which of the first two samples have a picture, a thumbnail and a page that shows one."""
    browser, pages = browser_of(user), [f"/submissions/{entry.pk}/result/samples/{number}/" for number in (0, 1)]
    found = [[browser.get(page + part).status_code == 200 for page in pages] for part in ("picture", "thumbnail")]
    assert found[0] == found[1]
    return found[0]


@pytest.mark.parametrize("copy", COPIES)
@pytest.mark.parametrize("is_own", [True, False])
def test_copy_of_a_closed_picture_is_shown_to_organizers_alone(cast, copy, is_own):
    closed_phase(cast.competition if is_own else elsewhere())
    request_closed_indexes()
    entry = open_entry(cast, image_set(cast.competition, {"more/1.png": COPIES[copy], "2.png": picture(3)}))
    for _ in ("before the open set is indexed", "after"):
        assert fetched(None, entry) == fetched(cast.participant, entry) == [False, True]
        assert fetched(cast.organizer, entry) == [True, True]
        drain()
    gallery = browser_of(None).get(f"/submissions/{entry.pk}/result/samples/").text
    assert ["samples/0/thumbnail" in gallery, "samples/1/thumbnail" in gallery] == [False, True]


def test_no_picture_is_shown_until_the_organizers_closed_sets_are_indexed(cast, monkeypatch):
    monkeypatch.setattr(image_jobs, "TURN_SECONDS", 0)
    entry = open_entry(cast, image_set(cast.competition, {"1.png": picture(2), "2.png": picture(3)}))
    assert (fetched(None, entry), Job.objects.count()) == ([True, True], 0)
    closed_phase(elsewhere(cast.organizer))
    assert fetched(None, entry) == [False, False]
    while not ImageIndex.objects.exists():
        work_once(Queue.SCORING)
    assert (len(ImageIndex.objects.get().digests), fetched(None, entry)) == (8, [False, False])
    drain()
    assert fetched(None, entry) == [False, True]


@pytest.mark.parametrize("published", [False, True])
def test_another_organizers_set_blanks_nothing_and_closes_its_pictures_once_published(cast, published):
    entry = open_entry(cast, image_set(cast.competition, {"1.png": picture(2), "2.png": picture(3)}))
    closed_phase(elsewhere(make_user("other", is_staff=True), published=published))
    request_closed_indexes()
    assert fetched(None, entry)[1]
    drain()
    assert fetched(None, entry) == [not published, True]


def test_indexing_lets_uploads_go_first_and_begins_before_a_rescoring(cast, monkeypatch):
    monkeypatch.setattr(image_jobs, "TURN_SECONDS", 0)
    cast.submit()
    adopt(cast.phase, create_setup(cast.phase, truth_files=[truth_file(WORDS | {"1": "zoo"})]))
    closed_phase(cast.competition)
    request_closed_indexes()
    while not ImageIndex.objects.exists():
        work_once(Queue.SCORING)
    assert not cast.phase.next_setup.evaluations.filter(status="scored").exists()
    upload = cast.queue("12")
    work_once(Queue.SCORING)
    upload.refresh_from_db()
    assert (upload.status, ImageIndex.objects.get().is_complete) == ("scored", False)


def test_closed_picture_that_is_put_into_an_indexed_folder_stays_closed(cast, settings, tmp_path):
    settings.IMPORT_FOLDERS = [tmp_path]
    for name, seed in [("1.png", 3), ("2.png", 4)]:
        (tmp_path / name).write_bytes(picture(seed))
    closed_phase(cast.competition)
    request_closed_indexes()
    entry = open_entry(cast, ImageSet.objects.create(competition=cast.competition, folder=str(tmp_path)))
    assert fetched(None, entry) == [True, True]
    drain()
    (tmp_path / "1.png").write_bytes(picture(1))
    assert fetched(None, entry) == [False, True]


def test_of_a_shared_set_the_samples_of_the_closed_phase_are_closed(cast):
    closed = closed_phase(cast.competition, CLOSED | {"1.png": picture(3), "2.png": picture(4)})
    request_closed_indexes()
    entry = open_entry(cast, closed.images)
    assert fetched(None, entry) == [True, True]
    adopt(closed, create_setup(closed, truth_files=[text_file(TRUTH + "1.png | Ben\n")]))
    assert fetched(None, entry) == [False, False]
    drain()
    assert fetched(None, entry) == [False, True]


@pytest.mark.parametrize("is_own", [True, False])
def test_closed_set_that_cannot_be_read_stops_its_own_competition_alone(cast, is_own):
    closed = closed_phase(cast.competition if is_own else elsewhere())
    ImageSet.objects.filter(pk=closed.images_id).update(archive=None, folder="/nowhere")
    request_closed_indexes()
    entry = open_entry(cast, image_set(cast.competition, {"1.png": picture(3), "2.png": picture(4)}))
    assert fetched(None, entry) == [not is_own] * 2


@pytest.mark.parametrize("is_later", [False, True])
def test_baseline_on_a_closed_set_shows_its_samples_to_organizers_alone(cast, is_later):
    phase = closed_phase(cast.competition, details="everyone", closes_at="2020-01-01T00:00Z")
    if is_later:
        phase = make_phase(phase.task, "later", continues=phase, details="everyone")
    files = [ContentFile(TRUTH.encode(), name="result.txt")]
    entry = enter_baseline(Phase.objects.get(pk=phase.pk), method="Base", files=files, details={}, actor=cast.organizer)
    drain()
    for page in ["", "samples/", "samples/0/", "samples/0/picture", "samples/0/thumbnail", f"versus/{entry.pk}/"]:
        address = f"/submissions/{entry.pk}/result/{page}"
        statuses = [browser_of(user).get(address).status_code for user in (None, cast.participant, cast.organizer)]
        assert statuses == [404, 404, 200]


def test_check_of_a_picture_loads_no_digests_from_the_database_again(cast):
    closed_phase(cast.competition)
    request_closed_indexes()
    entry = open_entry(cast, image_set(cast.competition, {"1.png": picture(3), "2.png": picture(4)}))
    fetched(None, entry)
    drain()
    fetched(None, entry)
    with CaptureQueriesContext(connection) as queries:
        fetched(None, entry)
    assert not [query for query in queries if '"digests"' in query["sql"]]


@pytest.mark.parametrize("kind", ["jpeg", "png", "gif", "webp", "tiff"])
def test_browsers_get_no_metadata(cast, kind):
    entry = open_entry(cast, image_set(cast.competition, {"1.png": LABELLED[kind]}))
    for part in ("picture", "thumbnail"):
        reply = browser_of(None).get(f"/submissions/{entry.pk}/result/samples/0/{part}")
        assert (reply.status_code, LABEL.encode() in reply.content, b"iCCP" in reply.content) == (200, False, False)


@pytest.mark.stack
@pytest.mark.parametrize("is_own", [True, False])
def test_trial_waits_while_it_has_a_copy_of_a_closed_picture(cast, is_own):
    closed = closed_phase(cast.competition if is_own else elsewhere())
    task = closed.task if is_own else closed_phase(cast.competition, dict.fromkeys(CLOSED, picture(9))).task
    images = image_set(cast.competition, {"x.bmp": COPIES["bmp"], "y.png": picture(3)})
    trial = make_phase(task, "trial", truth=[text_file("x | Tam\ny | Tel\n")], images=images, is_trial=True)
    assert run(cast.participant, ANSWER, phase="trial")["status"] == "queued"
    whose = "of Closed: Test" if is_own else "that this site keeps closed"
    assert Job.objects.get().note == f"Closed: Trial would give away inputs {whose}. Give the trial inputs of its own."
    adopt(trial, create_setup(trial, truth_files=[text_file("y | Tel\n")]))
    assert run(cast.participant, ANSWER, phase="trial")["status"] == "scored"


@pytest.mark.stack
def test_program_waits_for_an_image_of_an_unknown_format_and_the_report_names_it(cast):
    closed = closed_phase(cast.competition, CLOSED | {"Eng-a.png": picture(1, "TGA")})
    report = run(cast.participant, ANSWER)
    assert (report["status"], report["program"]["spent_quota"], "Eng-a" in str(report)) == ("queued", False, False)
    assert 'The file "Eng-a.png" is in none of the accepted formats' in Job.objects.get().note
    desk = Desk(cast.organizer)
    desk.open(closed.images, "report")
    drain()
    assert "1 file cannot be read as an image" in text_of(desk.open(closed.images, "report"))
