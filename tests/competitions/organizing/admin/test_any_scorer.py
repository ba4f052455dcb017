"""A task with an organizer's own command, from its set-up to what participants see. These use the real sandbox."""

import os
import re
import time
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from competitions.catalog import examples
from competitions.catalog.models import Competition, Phase, StoredFile, Task
from competitions.jobs.models import Job
from competitions.leaderboards.models import Score
from competitions.organizing.deleting import delete
from competitions.submissions.models import Evaluation
from tests.competitions.cast import api_of, browser_of, drain
from tests.competitions.organizing.admin.desk import text_of
from tests.competitions.submissions.programs.closed import image_set, run
from tests.evaluation.protocols.outside.building import OPTIONS, SCORER, table

pytestmark = pytest.mark.stack
TASK = "/api/v1/competitions/signs/tasks/closed"
PUBLIC = {f"word_{number}": text for number, text in enumerate(["salt", "rope", "wool", "teas", "iron", "flax"])}
PRIVATE = {"word_8": "zinc", "word_9": "jute"}
TRUTH = PUBLIC | PRIVATE


def file_of(texts, name="words.csv"):
    return ContentFile(table(texts).encode(), name=name)


def add_phase(cast, desk, **changes):
    options = {f"option__{key}": each if isinstance(each, str) else "\n".join(each) for key, each in OPTIONS.items()}
    form = desk.open("/admin/catalog/task/add/", competition=cast.competition.pk, protocol="script")
    fields = {"title": "Closed", "option__scorer": ContentFile(SCORER, name="scorer.zip"), **options, **changes}
    desk.send(desk.send(form, **fields), title="Test")
    phases = Phase.objects.filter(task__slug="closed")
    phases.update(daily_quota=None, total_quota=None, details="owners")
    return phases.get()


def give_truth(desk, phase, *, split=False, **changes):
    listed = {"split": "list", "private_list": ContentFile("\n".join(PRIVATE).encode(), name="private.txt")}
    fields = {"truth": file_of(TRUTH), "example": file_of(TRUTH, "example.csv"), **(listed if split else {})}
    return text_of(desk.fill(phase, "truth", **fields | changes))


def upload(cast, texts):
    api = api_of(cast.participant)
    sent = api.post(f"{TASK}/submissions", {"method": "Reader", "files": file_of(texts)}).json()
    drain()
    return api.get(f"/api/v1/submissions/{sent['id']}").json()


def test_the_example_proves_the_scorer_names_the_samples_and_suggests_columns(cast, desk):
    phase = add_phase(cast, desk, option__columns="", option__formulas="")
    files = StoredFile.objects.count()
    assert "Choose among accuracy = 1, text.cer = 0" in give_truth(desk, phase)
    desk.fill(phase.task, option__columns="accuracy:Accuracy:higher")
    assert "give an example submission" in give_truth(desk, phase, example=None)
    assert "the scorer fails on it: word_0 is in capitals" in give_truth(desk, phase, example=file_of({"word_0": "A"}))
    assert 'each column needs a formula: "accuracy"' in give_truth(desk, phase, split=True)
    assert StoredFile.objects.count() == files
    summary = give_truth(desk, phase)
    assert 'Samples 8: "word_0"' in summary
    assert "The example's Accuracy 1.0000 Further columns to choose from text.cer = 0" in summary
    assert "the scorer fails on it" in text_of(desk.fill(phase.task, option__command="python missing.py"))
    delete(Task.objects.get(slug="closed"), competition_id=cast.competition.pk)
    assert StoredFile.objects.count() == files - 1


def test_a_competition_is_not_published_until_its_scorer_has_worked(cast, desk):
    Competition.objects.update(published=False)
    phase = add_phase(cast, desk)
    assert "has not been tried" in text_of(desk.post(cast.competition, "publish", publish="1"))
    give_truth(desk, phase, example=None)
    desk.post(cast.competition, "publish", publish="1")
    assert not Competition.objects.get().published
    give_truth(desk, phase, truth=None)
    desk.post(cast.competition, "publish", publish="1")
    assert Competition.objects.get().published


def test_a_web_host_without_a_sandbox_has_a_worker_score_the_example(cast, desk, monkeypatch, tmp_path):
    phase = add_phase(cast, desk)

    path = os.environ["PATH"]

    def work_elsewhere(seconds):
        monkeypatch.setenv("PATH", path)
        drain()

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(examples, "time", SimpleNamespace(monotonic=time.monotonic, sleep=work_elsewhere))
    assert 'Samples 8: "word_0"' in give_truth(desk, phase)
    assert not Job.objects.filter(kind=examples.EXAMPLE_JOB).exists()


def test_formulas_give_a_private_split_with_intervals_and_nothing_private_shows(cast, desk):
    phase = add_phase(cast, desk)
    give_truth(desk, phase, split=True)
    report = upload(cast, PUBLIC | {"word_1": "ripe", "word_8": "zinc", "word_9": "mutt"})
    assert (report["metrics"], report["private_metrics"]) == ({"accuracy": 0.8333, "text.cer": 0.042}, {})
    assert Evaluation.objects.get().metrics["private"] == {"accuracy": 0.5, "text.cer": 0.25}
    assert Score.objects.get(subset="public").low < 5 / 6
    result, owner = f"/submissions/{report['id']}/result/", browser_of(cast.participant)
    pages = [owner.get(result + path).text for path in ("", "samples/", *(f"samples/{n}/" for n in range(8)))]
    assert set(re.findall(r"word_\d", "".join(pages))) == set(PUBLIC)
    assert "detailed_results" not in pages[0]
    assert owner.get(result + "detailed_results.html").status_code == 404
    assert "zinc" in browser_of(cast.organizer).get(result + "detailed_results.html").text
    report = upload(cast, {"word_8": "!"})
    assert (report["status"], "zinc" in str(report)) == ("rejected", False)
    assert "zinc" in Evaluation.objects.get(submission=report["id"]).fault
    assert "word_0 has no answer" in upload(cast, {"word_0": ""})["errors"][0]["message"]
    Phase.objects.filter(pk=phase.pk).update(closes_at=timezone.now() - timedelta(hours=1), reveal_at=timezone.now())
    assert "zinc" in owner.get(result + "detailed_results.html").text


def test_the_scorers_own_page_is_isolated_and_only_for_those_who_see_samples(cast, desk):
    give_truth(desk, add_phase(cast, desk))
    result = f"/submissions/{upload(cast, TRUTH)['id']}/result/"
    assert 'detailed_results.html" sandbox>' in browser_of(cast.participant).get(result).text
    policy = browser_of(cast.participant).get(result + "detailed_results.html")["Content-Security-Policy"]
    assert {"sandbox", "default-src 'none'"} <= set(policy.split("; "))
    assert {browser_of(user).get(result + "detailed_results.html").status_code for user in (cast.rival, None)} == {404}


def test_a_check_does_not_say_that_the_format_is_right(cast, desk):
    give_truth(desk, add_phase(cast, desk))
    reply = api_of(cast.participant).post(f"{TASK}/checks", {"files": ContentFile(b"%PDF", name="paper.pdf")}).json()
    assert reply["format_checked"] is False
    assert reply["warnings"] == ['The upload has files of type ".pdf", and the organizers\' example has ".csv".']


def test_a_program_answers_by_aliases_and_cannot_answer_by_names(cast, desk):
    phase = add_phase(cast, desk, accepts="programs")
    images = {f"{name}.png": text for name, text in (TRUTH | {"word_9": "jade"}).items()}
    Phase.objects.filter(pk=phase.pk).update(images=image_set(cast.competition, images))
    give_truth(desk, phase)
    program = 'echo id,text > out.csv; for i in "$1"/*; do echo "$(basename "$i" .png),$(cat "$i")" >> out.csv; done'
    report = run(cast.participant, program)
    assert (report["metrics"]["accuracy"], report["metrics"]["text.cer"]) == (0.875, 0.062)
    assert browser_of(cast.participant).get(f"/submissions/{report['id']}/result/").status_code == 404
    assert run(cast.participant, f"{program}; echo word_9,jute >> out.csv")["status"] == "rejected"
