import json
import subprocess
import sys
import threading

import pytest
from click.testing import CliRunner
from django.core.files.base import ContentFile
from django.db import connection

from competitions.accounts.tokens import create_token
from competitions.catalog.models import Task
from competitions.checksums import BLOCK_BYTES
from competitions.submissions.models import ProgramRun, Submission
from portal.cli.submit import _lines, submit
from tests.competitions.cast import drain, make_cast, result_file
from tests.competitions.submissions.test_answers import pdf_content
from tests.competitions.submissions.uploads import broken_file
from tests.stack.services import free_port


@pytest.fixture
def cast(transactional_db):
    return make_cast()


@pytest.fixture
def worker(cast):
    done = threading.Event()

    def work():
        while not done.wait(0.05):
            drain()
        connection.close()

    thread = threading.Thread(target=work)
    thread.start()
    yield
    done.set()
    thread.join()


@pytest.fixture
def run(cast, live_server, tmp_path):
    environment = {"RUBRIC_URL": live_server.url, "RUBRIC_TOKEN": create_token(cast.participant, name="Test")}

    def run(file, *options, path="results.json"):
        (tmp_path / "results.json").write_bytes(file.read())
        return CliRunner().invoke(submit, ["signs", "words", str(tmp_path / path), *options], env=environment)

    return run


def test_scores_are_awaited_and_printed(run, worker):
    result = run(result_file("1456"), "--method", "Reader", "--visibility", "private")
    assert (result.exit_code, Submission.objects.get().method.visibility) == (0, "private")
    assert result.stdout.splitlines()[1].split() == ["balanced_crw", "66.67"]


def test_facts_answer_the_fact_sheet(cast, run):
    cast.competition.fact_fields.create(label="Loss", key="loss", required=True)
    assert run(result_file(), "--method", "Reader", "--fact", "loss").exit_code == 2
    run(result_file(), "--method", "Reader", "--fact", "loss=a=b", "--wait", "0")
    assert Submission.objects.get().facts == {"loss": "a=b"}


@pytest.mark.parametrize("padding", [0, BLOCK_BYTES], ids=["in one request", "beside a resumable upload"])
def test_a_pdf_goes_with_the_results(cast, run, tmp_path, padding):
    cast.competition.fact_fields.create(label="Report", key="report", kind="pdf", required=True)
    (tmp_path / "paper.pdf").write_bytes(pdf_content() + bytes(2**21))
    results = ContentFile(result_file().read() + b" " * padding)
    assert "fact.report: Attach a PDF file." in run(result_file(), "--method", "Reader").output
    run(results, "--method", "Reader", "--fact-file", f"report={tmp_path}/paper.pdf", "--wait", "0")
    assert Submission.objects.get().facts == {"report": "paper.pdf"}


def test_folder_goes_as_a_zip(run, worker):
    result = run(result_file(), "--method", "Reader", "--json", path=".")
    report = json.loads(result.output)
    assert (report["metrics"]["balanced_crw"], report["receipt"]["files"][0]["name"][-4:]) == (100, ".zip")


def test_problems_exit_with_one(run, worker):
    for options in (["--check"], ["--method", "Reader"]):
        result = run(broken_file(), *options)
        assert (result.exit_code, "results.json, [0]" in result.stdout) == (1, True)
    assert Submission.objects.count() == 1


@pytest.mark.parametrize("options", [["--check"], ["--method", "Reader"]])
def test_refusal_shows_the_line_under_each_encoding_and_a_stated_one_is_used(run, worker, options):
    content = result_file().read().replace(b"park", "парк".encode("cp1251"))
    refused = run(ContentFile(content), *options)
    offer = next(line for line in refused.stdout.splitlines() if line.startswith("  --encoding windows-1251"))
    assert (refused.exit_code, "парк" in offer) == (1, True)
    assert run(ContentFile(content), *options, "--encoding", "cp1251").exit_code == 0


def test_keys_that_a_later_site_adds_to_a_problem_are_ignored():
    problem = {"file": "a.json", "where": "line 2", "message": "is cut short", "hint": "new"}
    assert list(_lines({"valid": False, "errors": [problem], "warnings": []}))[1:] == ["  a.json, line 2: is cut short"]


def test_wildcards_are_expanded_and_a_missing_file_is_a_usage_error(run):
    assert run(result_file(), "--check", path="res*.json").exit_code == 0
    missing = run(result_file(), "--check", path="other*.json")
    assert (missing.exit_code, "other*.json does not exist" in missing.stderr) == (2, True)


def test_each_way_of_getting_no_score_has_its_exit_code(run, cast):
    def exit_code(*options):
        return run(result_file(), *options).exit_code

    cast.change_phase(total_quota=2)
    assert exit_code() == 2
    assert exit_code("--method", "Reader", "--token", "wrong") == 3
    assert exit_code("--method", "Reader", "--wait", "0") == 0
    assert exit_code("--method", "Reader", "--wait", "0.1") == 4
    assert exit_code("--method", "Reader", "--url", f"http://127.0.0.1:{free_port()}") == 4
    refused = run(result_file(), "--method", "Reader", "--json")
    assert (refused.exit_code, json.loads(refused.output)) == (
        3,
        {"detail": "Refused: Your team has used its quota for this phase."},
    )


def test_command_does_not_import_django():
    code = "import sys, portal.cli.submit; sys.exit('django' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", code]) == 0


def test_program_goes_with_its_description(run, cast):
    Task.objects.update(accepts="both")
    script = ContentFile(b"#!/bin/sh\n")
    result = run(
        script, "--method", "Mine", "--program", "--resources", "2 GB", "--expected-seconds", "4", "--wait", "0"
    )
    assert (result.exit_code, ProgramRun.objects.values_list("resources", "expected_seconds").get()) == (0, ("2 GB", 4))
