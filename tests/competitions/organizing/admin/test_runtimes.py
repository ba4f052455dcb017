"""A competition's own runtimes, from the admin to runs, scores and bundles."""

import shutil
import sys

import pytest
from django.core.files.base import ContentFile

from competitions.catalog.models import Competition, Runtime, StoredFile, Task
from competitions.catalog.runtimes import find_runtime
from competitions.jobs.models import Job
from competitions.organizing.admin.base import admin_url
from competitions.organizing.bundles.exporting import export_bundle
from competitions.organizing.bundles.opening import import_any_bundle
from evaluation.findings import Refusal
from evaluation.sandbox.registries import allowed_source
from tests.competitions.cast import api_of, browser_of
from tests.competitions.organizing.admin.desk import text_of
from tests.competitions.organizing.admin.test_outside_scorers import TASK, archive
from tests.competitions.organizing.codabench.writing import imported, version_2
from tests.competitions.submissions.programs.closed import CLASSIFY, add_closed_task, run, spent, work
from tests.evaluation.programs.building import zipped
from tests.evaluation.programs.containers import gzipped, image, link, python_layer, registry, with_shell
from tests.evaluation.programs.indexes import serving, wheel

stack = pytest.mark.stack
SCRIPT = f"#!/bin/sh\ngreet\n{CLASSIFY}"


def tools(word="hello"):
    """Its /app and /tmp are in the way of the sandbox's own folders."""
    files = {"opt/greet": f"#!/bin/sh\necho {word} $WHO", "app/score": "echo 7", "app/input": link("/"), "tmp/a": ""}
    return image(with_shell(files), Env=["PATH=/opt:/bin", "WHO=reader"])


def add(cast, desk, name="tools", content=None, **fields):
    if content:
        fields["upload"] = ContentFile(content, name="tools.tar")
    page = desk.open(admin_url(Runtime, "add", competition=cast.competition.pk))
    return text_of(desk.send(page, name=name, **fields))


def page_after_work(desk, name="tools"):
    work()
    return text_of(desk.open(Runtime.objects.get(name=name)))


def greeting(cast):
    report = run(cast.participant, SCRIPT, phase="trial", runtime="tools")
    assert report["status"] == "scored", (report, list(Job.objects.values_list("note")))
    return report["program"]["log"].splitlines()[1]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "Give exactly one of these"),
        ({"packages": "numpy", "reference": "ghcr.io/lab/ocr"}, "Give exactly one of these"),
        ({"content": b"FROM python"}, "This is no image"),
        ({"reference": "ghcr.io/other/ocr"}, "no registry that this site's operator allows: ghcr.io/lab"),
        ({"packages": "-e ."}, "found an option"),
        ({"name": "taken", "packages": "numpy"}, 'The name "taken" is taken'),
        ({"name": "torch", "packages": "numpy"}, "operator offers a runtime of this name"),
    ],
)
def test_the_form_says_what_to_fix(cast, desk, settings, monkeypatch, fields, message):
    settings.REGISTRIES = ["ghcr.io/lab"]
    monkeypatch.setenv("RUBRIC_PACKAGE_INDEX", "http://127.0.0.1:1/simple")
    monkeypatch.setenv("RUBRIC_RUNTIMES", "torch=/opt/torch")
    cast.competition.runtimes.create(name="taken")
    assert message in add(cast, desk, **fields)
    assert (Runtime.objects.count(), Job.objects.count()) == (1, 0)


@pytest.mark.parametrize(
    ("reference", "found"),
    [
        ("python:3.12", ("docker.io/library/python", ":3.12", True)),
        (f"ghcr.io/lab/ocr:1@sha256:{'a' * 64}", ("ghcr.io/lab/ocr", f"@sha256:{'a' * 64}", True)),
        ("localhost:5000/ocr", ("localhost:5000/ocr", ":latest", False)),
        *(
            (each, None)
            for each in ("ghcr.io/lab2/ocr", "ghcr.io/lab/../x", "localhost:50001/a", "codalab/legacy", "-a")
        ),
    ],
)
def test_a_reference_must_lie_within_an_allowed_registry(reference, found):
    allowed = ["docker.io/library", "ghcr.io/lab/", "http://localhost:5000"]
    if found:
        assert allowed_source(reference, allowed) == found
    with pytest.raises(Refusal):
        allowed_source(reference, [] if found else allowed)


def test_another_competitions_runtime_cannot_be_offered_or_named(cast, desk):
    other = Competition.objects.create(title="Other", slug="other")
    theirs = other.runtimes.create(name="theirs")
    cast.competition.runtimes.create(name="ours")
    assert "is not one of the available choices" in text_of(desk.fill(cast.task, offered_runtimes=["theirs"]))
    assert "was saved" in text_of(desk.fill(cast.task, offered_runtimes=["ours"]))
    assert (desk.open(theirs).status_code, find_runtime(cast.competition.pk, "theirs")) == (404, None)


@stack
def test_an_uploaded_image_serves_programs_on_any_host_and_cannot_be_swapped(cast, desk, settings):
    assert "This page updates itself" in add(cast, desk, content=tools())
    assert "It is ready" in page_after_work(desk)
    task = add_closed_task(cast.competition, runtimes=["tools"])
    shutil.rmtree(settings.CACHE_FOLDER / "environments")
    assert greeting(cast) == "hello reader"
    refused = run(cast.participant, "#!/usr/bin/perl\n", runtime="tools")
    assert (refused["program"]["cause"], spent(cast.participant)) == ("not-started", 0)
    Task.objects.filter(pk=task.pk).update(runtimes=[])
    assert "cannot be deleted" in text_of(desk.post(Runtime.objects.get(), "delete"))


@stack
def test_a_failed_runtime_says_why_holds_programs_back_and_can_be_replaced(cast, desk):
    add(cast, desk, content=image({"a": ""}, architecture="s390x"))
    assert "build it with --platform" in page_after_work(desk)
    assert "This page updates itself" in text_of(desk.post(Runtime.objects.get(), "retry"))
    add_closed_task(cast.competition, runtimes=["tools"])
    waiting = run(cast.participant, SCRIPT, runtime="tools")
    assert (waiting["status"], waiting["program"]["spent_quota"]) == ("queued", False)
    assert 'The runtime "tools" has failed' in Job.objects.get(kind="run_program").note
    assert "was deleted" in text_of(desk.post(Runtime.objects.get(), "delete"))
    assert not StoredFile.objects.filter(name="tools.tar").exists()
    add(cast, desk, content=tools("mended"))
    assert greeting(cast) == "mended reader"


@stack
def test_a_reference_is_pinned_when_added_and_needs_its_registry_no_more(cast, desk, settings, tmp_path):
    with registry(tmp_path) as (host, push):
        settings.REGISTRIES = [f"http://{host}"]
        digest = push(tools("first"), "lab/tools:1")
        add(cast, desk, reference=f"{host}/lab/tools:1")
        add(cast, desk, "missing", reference=f"{host}/lab/tools:2")
        assert f"Pinned to {digest}" in page_after_work(desk)
        assert "manifest unknown" in page_after_work(desk, "missing")
        push(tools("second"), "lab/tools:1")
    shutil.rmtree(settings.CACHE_FOLDER / "environments")
    add_closed_task(cast.competition, runtimes=["tools"])
    assert greeting(cast) == "first reader"


@stack
def test_a_scorer_runs_on_an_image_here_and_in_a_copy_from_a_bundle(cast, desk, tmp_path):
    add(cast, desk, content=tools())
    work()
    form = desk.open(admin_url(Task, "add", competition=cast.competition.pk, protocol="script"))
    command = """echo '{"metrics": {"luck":' $(sh /app/score) '}}' > {scores}"""
    options = {"option__command": command, "option__columns": "luck:Luck:higher", "option__runtime": "tools"}
    phase_page = desk.send(form, title="Moved", option__scorer=archive("scorer.zip", {"a": "a"}), **options)
    files = {name: archive(f"{name}.zip", {"a.txt": name}) for name in ("truth", "example")}
    assert "Truth version 1" in text_of(desk.send(desk.send(phase_page, title="Test"), **files))
    api = api_of(cast.participant)
    sent = api.post(f"{TASK}/submissions", {"method": "M", "files": archive("r.zip", {"a.txt": "b"})}).json()
    work()
    assert api.get(f"/api/v1/submissions/{sent['id']}").json()["metrics"] == {"luck": 7}

    with (tmp_path / "bundle.zip").open("wb") as target:
        export_bundle(cast.competition, target, with_truth=True)
    copy = import_any_bundle(tmp_path / "bundle.zip", organizer=cast.organizer, slug="copy").competition
    work()
    ours, theirs = cast.competition.runtimes.get(), copy.runtimes.get()
    assert (theirs.name, theirs.archive.sha256, theirs.is_ready) == ("tools", ours.archive.sha256, True)


@stack
def test_a_codabench_bundle_is_scored_in_its_own_docker_image(db, settings, tmp_path):
    python = """#!/bin/sh\necho '{"first half": 0.25, "second": 0.25}' > /app/output/scores.json"""
    with registry(tmp_path) as (host, push):
        settings.REGISTRIES = [f"http://{host}"]
        push(image(with_shell({"bin/python": python, "bin/python3": python})), "legacy:py37")
        result = imported(tmp_path, version_2(docker_image=f"{host}/legacy:py37"))
    assert [check.has_passed and "0.25" in check.outcome for check in result.checks] == [True, True], result.checks


@stack
def test_participants_see_the_versions_in_the_operators_runtimes(cast, monkeypatch):
    monkeypatch.setenv("RUBRIC_RUNTIMES", f"own={sys.prefix}")
    url = add_closed_task(cast.competition, runtimes=["own"]).get_absolute_url()
    assert "once a worker has read them" in text_of(browser_of(None).get(url))
    work()
    page = text_of(browser_of(None).get(url))
    assert f"Python {sys.version.split()[0]}, with" in page
    assert f"pytest=={pytest.__version__}" in page


@stack
def test_packages_are_installed_once_and_listed_on_the_tasks_page(cast, desk, settings, monkeypatch):
    with serving(wheel("reader", "1.0") | wheel("reader", "2.0")) as index:
        monkeypatch.setenv("RUBRIC_PACKAGE_INDEX", index.url)
        add(cast, desk, packages="reader<2")
        add(cast, desk, "missing", packages="reader==3")
        assert "cannot be installed" in page_after_work(desk, "missing")
    shutil.rmtree(settings.CACHE_FOLDER / "environments")
    url = add_closed_task(cast.competition, runtimes=["tools"]).get_absolute_url()
    assert "reader==1.0" in text_of(browser_of(None).get(url))
    work()
    assert "Without a runtime, a script has Python 3." in text_of(browser_of(None).get(url))
    script = f"python3 -c 'import reader; print(reader.VERSION)'\n{CLASSIFY}"
    assert run(cast.participant, script, phase="trial", runtime="tools")["program"]["log"].splitlines()[1] == "1.0"
    monkeypatch.setattr("competitions.catalog.runtimes.python_marker", lambda: ".for-python3.99")
    assert run(cast.participant, script, phase="trial", runtime="tools")["status"] == "queued"
    assert "another version of Python" in Job.objects.get(kind="run_program").note


@stack
def test_an_image_with_python_takes_a_scripts_requirements(cast, desk, monkeypatch):
    add(cast, desk, content=gzipped(image(python_layer(), with_shell({"model": "weights"}), form="both")))
    assert "Python 3." in page_after_work(desk)
    add_closed_task(cast.competition, runtimes=["tools"])
    script = f"#!/bin/sh\npython -c 'import reader; print(reader.VERSION, open(\"/model\").read())'\n{CLASSIFY}"
    with serving(wheel("reader", "1.0")) as index:
        monkeypatch.setenv("RUBRIC_PACKAGE_INDEX", index.url)
        upload = zipped({"run.sh": script, "requirements.txt": "reader"})
        report = run(cast.participant, files=ContentFile(upload, name="entry.zip"), phase="trial", runtime="tools")
    assert (report["status"], report["program"]["log"].splitlines()[1]) == ("scored", "1.0 weights")
