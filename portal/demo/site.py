"""Fills a site with the demo. Each step is skipped if it was done, so a start that was cut short can go on."""

import io
import json
import secrets
from datetime import timedelta
from pathlib import Path
from typing import Any

import click
from django.conf import settings
from django.core.files.base import ContentFile
from django.db import transaction
from django.utils import timezone

from competitions.accounts.models import User
from competitions.catalog.models import (
    Accepts,
    Audience,
    BoardMode,
    Competition,
    DetailsAudience,
    Phase,
    Registration,
    StoredFile,
    Task,
    lock_competition,
)
from competitions.catalog.setups import create_setup
from competitions.catalog.storage import store
from competitions.leaderboards.audits import request_audit
from competitions.organizing.rescoring import adopt
from competitions.participants.models import Team, TeamStatus
from competitions.submissions.downloads import write_zip
from competitions.submissions.models import ProgramRun, Submission
from competitions.submissions.submitting import Entrant, submit
from evaluation.synthetic.files import Files
from evaluation.synthetic.generator import Dataset
from portal.cli.writing import whole_or_nothing
from portal.data_folder import DEMO_LOGINS
from portal.demo import dates
from portal.demo.installing import PlannedTask

SYNTHETIC = "\n**This is a demo.** Its pictures and truth are synthetic, and its methods are simulated.\n"
CLOSED = """\
The test set is closed: you send a program, and it is run here on images that you do not see. Try it first in the \
trial phase, which is free and shows the program's log and output. The images are `{}` files, like those of the trial.
"""
USERNAMES = ("organizer", "participant")
DAILY_QUOTA = 100
DAYS_BETWEEN_ENTRIES = 4
PROGRAM_SECONDS = 120


def add_users(folder: Path) -> None:
    """Raises ClickException on a real site."""
    logins = folder / DEMO_LOGINS
    if not logins.exists():
        if User.objects.exists() or Competition.objects.exists():
            raise click.ClickException(
                "This is a real site's data, which the demo never enters. Unset RUBRIC_DATA and DATABASE_URL."
            )
        with whole_or_nothing(logins) as target:
            target.write(json.dumps({name: secrets.token_urlsafe(12) for name in USERNAMES}).encode())
    for username, password in json.loads(logins.read_text()).items():
        if not User.objects.filter(username=username).exists():
            create = User.objects.create_superuser if username == "organizer" else User.objects.create_user
            create(username, f"{username}@example.org", password)


def add_task(planned: PlannedTask, datasets: dict[str, Dataset]) -> None:
    """Its entries go through the real pipeline: the workers run and score them once they start."""
    competition = _competition(planned.competition)
    if competition.tasks.filter(slug=planned.fields["slug"]).exists():
        return
    with lock_competition(competition.pk):
        task = competition.tasks.create(position=planned.position, **planned.fields)
        test = Phase(task=task, slug="test", title="Test", daily_quota=DAILY_QUOTA, total_quota=None)
        test.closes_at = dates.deadline()
        if planned.declared.program:
            _fill_closed_task(test, datasets, planned.program())
        else:
            _fill_open_task(test, datasets["test"])
        if planned.declared.wrong_truths:
            request_audit(test)


def _competition(manifest: dict[str, Any]) -> Competition:
    with transaction.atomic():
        texts = {name: manifest.get(name, "") for name in ("title", "summary")}
        texts["description"] = manifest.get("description", "") + SYNTHETIC
        texts["time_zone"] = dates.TIME_ZONE
        competition, is_new = Competition.objects.get_or_create(
            slug=manifest["slug"], defaults={**texts, "registration": Registration.OPEN, "published": True}
        )
        if is_new:
            competition.organizers.add(User.objects.get(username="organizer"))
            team = Team.objects.create(competition=competition, name="Demo team", status=TeamStatus.APPROVED)
            team.memberships.create(competition=competition, user=User.objects.get(username="participant"))
    return competition


def _fill_open_task(test: Phase, data: Dataset) -> None:
    test.board, test.details = BoardMode.LIVE, DetailsAudience.EVERYONE
    _fill_phase(test, data)
    if data.pictures:
        pictures = _stored_zip(f"{test.task.slug}-pictures.zip", data.pictures)
        test.task.competition.downloads.create(title=f"Test pictures for {test.task.title}", file=pictures)
    _write_files("samples", test.task, list(data.results.values())[1])
    _write_files("truth", test.task, data.truth)
    for number, (method, files) in enumerate(data.results.items()):
        submission = submit(
            _simulated_entrant(test, number),
            method=method.name,
            files=_uploads(files),
            method_details={"description": method.description},
        )
        # Spread over past weeks, so that the plot of the best score over time has something to show.
        moment = timezone.now() - timedelta(days=DAYS_BETWEEN_ENTRIES * (number + 1))
        Submission.objects.filter(pk=submission.pk).update(started_at=moment, received_at=moment)


def _fill_closed_task(test: Phase, datasets: dict[str, Dataset], program: Path) -> None:
    task, trial, sample = test.task, datasets["trial"], {program.name: program.read_bytes()}
    task.description = CLOSED.format(Path(next(iter(trial.pictures))).suffix)
    task.accepts, task.program_caps = Accepts.PROGRAMS, {"seconds": PROGRAM_SECONDS}
    task.save()
    _write_files("samples", task, sample)
    _fill_phase(test, datasets["test"])
    _fill_phase(Phase(task=task, slug="trial", title="Trial", position=1, is_trial=True, offers_truth=True), trial)
    task.competition.downloads.create(
        title=f"Trial images and truth for {task.title}",
        audience=Audience.PUBLIC,
        file=_stored_zip(f"{task.slug}-trial.zip", trial.pictures | trial.truth),
    )
    submit(
        _simulated_entrant(test, 0),
        method="Sample program",
        files=_uploads(sample),
        method_details={"description": "A short program that works from the images alone."},
        program=ProgramRun(environment="Python 3, with no other library", resources="One core, 100 MB"),
    )


def _fill_phase(phase: Phase, data: Dataset) -> None:
    task = phase.task
    if data.pictures:
        archive = _stored_zip(f"{task.slug}-{phase.slug}-images.zip", data.pictures)
        phase.images = task.competition.image_sets.create(title=f"{phase} (synthetic)", archive=archive)
    phase.save()
    adopt(phase, create_setup(phase, truth_files=_uploads(data.truth), note="Synthetic"))


def _simulated_entrant(phase: Phase, number: int) -> Entrant:
    simulator, _ = User.objects.get_or_create(username="simulator", defaults={"is_active": False})
    team, _ = phase.task.competition.teams.get_or_create(
        name=f"Simulated team {number + 1}", defaults={"status": TeamStatus.APPROVED}
    )
    return Entrant(simulator, team, phase)


def _stored_zip(zip_name: str, files: Files) -> StoredFile:
    buffer = io.BytesIO()
    write_zip(files.items(), buffer)
    return store(ContentFile(buffer.getvalue(), name=zip_name))


def _write_files(kind: str, task: Task, files: Files) -> None:
    folder = settings.DATA_FOLDER / kind / task.competition.slug / task.slug
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


def _uploads(files: Files) -> list["ContentFile[bytes]"]:
    return [ContentFile(content, name=name) for name, content in files.items()]
