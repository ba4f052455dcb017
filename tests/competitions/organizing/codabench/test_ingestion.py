"""Code submissions to an imported competition. These use the real sandbox."""

import pytest
from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile

from competitions.catalog.models import Competition, Phase
from competitions.jobs.models import Job
from competitions.organizing import schedule
from competitions.organizing.moderation import enter_baseline
from competitions.submissions.models import ProgramRun
from tests.competitions.cast import api_of, browser_of, make_team
from tests.competitions.organizing.admin.desk import Desk, text_of
from tests.competitions.organizing.codabench.writing import INGESTION, MODEL, SCORER, imported, task, version_2, written
from tests.competitions.submissions.programs.closed import read, work
from tests.evaluation.programs.building import zipped

pytestmark = pytest.mark.stack
TASK = "/competitions/capitals/tasks/main"
ONE_PHASE = [{"name": "Development", "tasks": [0]}]
# It finds the truth if any file of the sandbox holds it, and then answers well.
SEARCHING = """
import subprocess
def predict(word):
    found = subprocess.run("grep -rls 'GATE LAK[E]' /app /sources /tmp /dev/shm", shell=True, capture_output=True)
    print("SEEN", word)
    return word.upper() if found.stdout else "?"
"""
TURN_BY_TURN = {
    "scoring/score.py": """
import json, os, time
open("/app/shared/go", "w").close()
while not os.path.exists("/app/shared/done"):
    time.sleep(0.01)
answers = open("/app/shared/answers.txt").read().split()
right = [a == b for a, b in zip(answers, open("/app/input/ref/words/truth.txt").read().split())]
json.dump({"first half": sum(right[:2]) / 2, "second": sum(right[2:]) / 2}, open("/app/output/scores.json", "w"))
""",
    "ingestion/ingest.py": """
import os, sys, time
sys.path.append("/app/ingested_program")
while not os.path.exists("/app/shared/go"):
    time.sleep(0.01)
from model import predict
answers = " ".join(map(predict, open("/app/input_data/set/words.txt").read().split()))
if not os.path.islink("/app/shared/answers.txt"):
    open("/app/shared/answers.txt", "w").write(answers)
open("/app/shared/done", "w").close()
time.sleep(600)
""",
}
LINKING = """
import contextlib, os
with contextlib.suppress(OSError):
    os.symlink("/app/input/ref/words/truth.txt", "/app/shared/answers.txt")
predict = str
"""


def open_competition(cast, folder, files=None, **changes):
    competition = imported(folder, version_2(phases=ONE_PHASE, **changes), files, organizer=cast.organizer).competition
    schedule.publish(competition, published=True, actor=None)
    make_team(competition, "Home team", cast.participant)


def send(cast, files, kind="program"):
    fields = {"method": "Mine", "kind": kind, "files": ContentFile(zipped(files), name="entry.zip")}
    return api_of(cast.participant).post(f"/api/v1{TASK}/submissions", fields)


def run(cast, files, kind="program"):
    submission = send(cast, files, kind).json()["id"]
    work()
    return read(cast.participant, submission)


def mean(report):
    return report["metrics"]["mean"]


def test_the_admin_imports_a_bundle_and_scores_its_solution_in_each_phase(cast, tmp_path):
    desk = Desk(cast.organizer)

    with written(tmp_path).open("rb") as bundle:
        page = text_of(desk.send(desk.open("/admin/catalog/competition/import/"), bundle=bundle))

    assert "Development. baseline.zip, as code, scores Mean 0.75, Start two words 1.0, End 0.50." in page
    assert "Final. baseline.zip, as code, scores Mean 0.50" in page
    assert "Not carried over The Docker image codalab/codalab-legacy:py37 is not used." in page
    schedule.publish(Competition.objects.get(slug="capitals"), published=True, actor=None)


def test_a_solution_that_fails_is_reported_with_its_error(db, tmp_path):
    [check] = imported(tmp_path, version_2(phases=ONE_PHASE), {"baseline/model.py": "import absent"}).checks

    assert (check.has_passed, check.outcome) == (False, "baseline.zip did not score.")
    assert "No module named 'absent'" in check.log


def test_an_ingestion_program_may_import_the_code_from_its_output_folder(db, tmp_path):
    files = {"ingestion/ingest.py": INGESTION.replace("append(submission)", "append(output)")}

    [check] = imported(tmp_path, version_2(phases=ONE_PHASE), files).checks

    assert "scores Mean 0.75" in check.outcome


def test_without_a_solution_a_baseline_proves_the_scorer(cast, tmp_path):
    result = imported(tmp_path, version_2(phases=ONE_PHASE, solutions=[]), organizer=cast.organizer)
    with pytest.raises(ValidationError, match="has not been tried"):
        schedule.publish(result.competition, published=True, actor=None)

    code = ContentFile(zipped({"model.py": MODEL}), name="code.zip")
    phase = result.checks[0].phase
    enter_baseline(phase, method="Ours", files=[code], details={}, actor=cast.organizer, program=ProgramRun())
    work()

    schedule.publish(result.competition, published=True, actor=None)


def test_code_and_results_are_both_scored(cast, tmp_path):
    open_competition(cast, tmp_path)

    assert mean(run(cast, {"model.py": MODEL})) == 0.75
    assert mean(run(cast, {"my work/model.py": "predict = str.upper"})) == 1
    assert mean(run(cast, {"answers.txt": "PARK x x x"}, kind="results")) == 0.25
    assert "/app/ingested_program" in text_of(
        browser_of(None).get(Phase.objects.get(slug="development").task.get_absolute_url())
    )


def test_code_finds_no_truth_and_its_log_stays_secret(cast, tmp_path):
    open_competition(cast, tmp_path)

    report = run(cast, {"model.py": SEARCHING})

    assert (mean(report), report["program"]["log"]) == (0, None)
    assert "SEEN park" in ProgramRun.objects.get().log
    assert api_of(cast.participant).get(f"/api/v1/submissions/{report['id']}/output").status_code == 404


@pytest.mark.parametrize(
    ("ingestion", "advice"),
    [("ingestion", "send code as a program"), (None, "this task has no ingestion program to run code")],
)
def test_code_among_results_never_reaches_the_scorer(cast, tmp_path, ingestion, advice):
    importing = "import sys\nsys.path.append('/app/input/res')\ntry: import optional\nexcept ImportError: pass\n"
    files = {"scoring/score.py": importing + SCORER, "baseline/model.py": None, "baseline/answers.txt": "a b c d"}
    open_competition(cast, tmp_path, files, tasks=[task(0, "dev", ingestion_program=ingestion)])
    copying = "import shutil\nshutil.copy('/app/input/ref/words/truth.txt', '/app/input/res/answers.txt')"

    assert mean(run(cast, {"answers.txt": "x x x x", "optional.py": copying}, kind="results")) == 0
    [error] = run(cast, {"model.py": MODEL}, kind="results")["errors"]
    assert error["message"] == f'found code ("model.py") and no results; {advice}'


def test_the_metadata_of_results_names_no_code_for_the_scorer_to_run(db, tmp_path):
    checking = "assert '!' not in open('/app/input/res/metadata').read()\n"
    files = {"scoring/score.py": checking + SCORER, "baseline/model.py": None, "baseline/answers.txt": "PARK b c d"}
    files["baseline/metadata"] = "elapsedTime: !!python/object/apply:os.getcwd []"

    [check] = imported(tmp_path, version_2(phases=ONE_PHASE), files).checks

    assert "as results, scores Mean 0.25" in check.outcome


def test_computed_columns_follow_from_hidden_and_computed_ones_and_skip_the_absent(db, tmp_path):
    columns = [
        {"key": "first half", "hidden": True},
        {"key": "second"},
        {"key": "absent"},
        {"key": "sum", "computation": "sum", "computation_indexes": [0, 1, 2]},
        {"key": "mean", "computation": "avg", "computation_indexes": [1, 3]},
    ]
    board = {"primary_index": 4, "columns": [{"index": index} | each for index, each in enumerate(columns)]}

    [check] = imported(tmp_path, version_2(phases=ONE_PHASE, leaderboards=[board])).checks

    assert check.outcome == "baseline.zip, as code, scores mean 1.00, second 0.50, sum 1.50."


def test_codalabs_page_of_scores_is_the_detailed_results(cast, tmp_path):
    writing = "open('/app/output/scores.html', 'w').write('<p>One is right.</p>')\n"
    open_competition(cast, tmp_path, {"scoring/score.py": writing + SCORER}, enable_detailed_results=True)

    report = run(cast, {"answers.txt": "PARK x x x"}, kind="results")

    page = browser_of(cast.participant).get(f"/submissions/{report['id']}/result/detailed_results.html")
    assert "One is right." in page.text


def test_code_that_crashes_spends_quota_and_says_no_more(cast, tmp_path):
    open_competition(cast, tmp_path)

    report = run(cast, {"model.py": "def predict(word): raise ValueError(word)"})

    assert (report["status"], report["program"]["cause"], report["program"]["spent_quota"]) == (
        "rejected",
        "crashed",
        True,
    )
    assert "park" not in str(report)


def test_a_trial_never_runs_on_the_input_data_of_a_ranked_phase(cast, tmp_path):
    open_competition(cast, tmp_path)
    trial = Phase.objects.get(slug="development")
    Phase.objects.filter(pk=trial.pk).update(is_trial=True)
    Phase.objects.create(task=trial.task, slug="test", title="Test", images=trial.images)

    assert run(cast, {"model.py": MODEL})["status"] == "queued"
    assert "would give away the input data of Capitals: Test" in Job.objects.get(kind="run_program").note


def test_without_ingestion_a_submission_states_its_own_command(cast, tmp_path):
    own = {
        "metadata": "command: sh $program/run.sh $input $output",
        "run.sh": "tr a-z A-Z <$1/set/words.txt >$2/answers.txt",
    }
    tasks = [task(0, "dev", ingestion_program=None, is_scoring_only=False)]
    open_competition(
        cast,
        tmp_path,
        {f"own/{name}": own[name] for name in own},
        tasks=tasks,
        solutions=[{"tasks": [0], "path": "own"}],
    )

    assert mean(run(cast, own)) == 1
    assert "found no metadata.yaml" in send(cast, {"run.sh": "true"}).json()["detail"]


def test_ingestion_during_scoring_shares_one_folder_with_the_scorer_and_no_truth(cast, tmp_path):
    open_competition(cast, tmp_path, TURN_BY_TURN, tasks=[task(0, "dev", ingestion_only_during_scoring=True)])

    assert [mean(run(cast, {"model.py": code})) for code in (MODEL, SEARCHING, LINKING)] == [0.75, 0, 0]
