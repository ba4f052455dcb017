import struct

import pytest
from django.core.files.base import ContentFile

from competitions.submissions.models import ProgramRun, Submission
from tests.competitions.cast import browser_of
from tests.competitions.submissions.programs.closed import TRUTH, send, spent, text_file
from tests.competitions.submissions.uploads import upload
from tests.evaluation.programs.building import zipped

# The headers of a Windows program for the i386, and nothing more.
WINDOWS_32 = (b"MZ".ljust(0x3C, b"\0") + struct.pack("<I4sH16xHH", 0x40, b"PE", 0x14C, 0x102, 0x10B)).ljust(512, b"\0")


def change(task, **fields):
    type(task).objects.filter(pk=task.pk).update(**fields)


def test_program_is_queued_with_its_description(cast, task):
    change(task, runtimes=["vision"])
    described = {"environment": "Debian", "resources": "2 GB", "expected_seconds": 12.5, "runtime": "vision"}
    reply = send(cast.participant, **described).json()
    assert (reply["status"], reply["phase"], reply["place_in_queue"]) == ("queued", "test", 1)
    assert reply["program"].items() >= (described | {"cause": None}).items()


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"xp.exe": WINDOWS_32}, "xp.exe: is a 32-bit Windows program, and this site has no wine32"),
        ({"results.txt": TRUTH.encode()}, 'results.txt: found no program in "results.txt"'),
        ({"two.zip": zipped({"a.py": "", "b.py": ""})}, "holds several programs"),
        ({"run.sh": b"true", "model.bin": b"0"}, "Put it and its models in one zip."),
        ({"large.zip": bytes(3 * 2**20)}, "large.zip: cannot be opened as a zip"),
    ],
)
def test_program_that_cannot_run_is_refused_by_name_at_no_cost(cast, task, settings, files, reason):
    settings.PROGRAM_WINE32 = False
    reply = send(cast.participant, files=[ContentFile(content, name=name) for name, content in files.items()])
    assert (reply.status_code, Submission.objects.count(), spent(cast.participant)) == (400, 0, 0)
    assert reason in reply.json()["detail"]


def test_operator_can_say_that_the_worker_has_wine32(cast, task, settings):
    settings.PROGRAM_WINE32 = True
    assert send(cast.participant, files=ContentFile(WINDOWS_32, name="xp.exe")).status_code == 201


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"runtime": "torch"}, "runtime: This task offers: none."),
        ({"expected_seconds": "nan"}, "expected_seconds: Enter a number."),
        ({"kind": "results"}, "This task takes programs only."),
    ],
)
def test_wrong_description_names_its_field(cast, task, fields, reason):
    assert send(cast.participant, **fields).json()["detail"] == reason


def test_task_that_takes_both_runs_only_what_is_called_a_program(cast, task):
    change(task, accepts="both")
    assert send(cast.participant, files=text_file(TRUTH)).json()["program"] is None
    program = send(cast.participant, kind="program").json()
    assert ProgramRun.objects.get().submission_id == program["id"]
    assert upload(cast.participant, kind="program").json()["detail"] == "This task takes result files only."


def test_truth_without_samples_takes_no_program(cast, task):
    task.phases.get(slug="test").setups.update(sample_count=0)
    assert "nothing to run a program on" in send(cast.participant).json()["detail"]


def test_task_page_shows_the_call_and_the_caps_within_the_operators_ceiling(task, settings):
    settings.PROGRAM_CEILINGS = settings.PROGRAM_CEILINGS | {"seconds": 1234}
    change(task, options={"task": 6}, runtimes=["vision"])
    page = browser_of(None).get("/c/signs/closed/").text
    assert " /input/Task6TestImages.txt /output/Task6Result.txt\n" in page
    assert ("<dd>1,234</dd>" in page, "<code>vision</code>" in page, "Eng/1" in page) == (True, True, False)
    change(task, command_line="predict --in {images}")
    assert "predict --in /images\n" in browser_of(None).get("/c/signs/closed/").text


def test_submit_page_takes_a_program(cast, task):
    browser, address = browser_of(cast.participant), "/c/signs/closed/submit/?phase=trial"
    assert 'name="environment"' in browser.get(address).text
    page = browser.post(
        address, {"method": "Mine", "files": text_file("true", "a.sh"), "resources": "<b>"}, follow=True
    )
    assert (ProgramRun.objects.get().submission.phase.slug, "&lt;b&gt;" in page.text) == ("trial", True)
