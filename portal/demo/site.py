"""Fills a site with the demo. Each step is skipped if it was done, so a start that was cut short can go on."""

import io
import json
import secrets
from datetime import timedelta
from pathlib import Path
from zipfile import ZipFile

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
    Download,
    ImageSet,
    Phase,
    Registration,
    StoredFile,
    Task,
)
from competitions.catalog.models.competitions import lock_competition
from competitions.catalog.setups import create_setup
from competitions.catalog.storage import store
from competitions.organizing.bundles.templates import create_from_template
from competitions.organizing.rescoring import adopt
from competitions.participants.models import Membership, Team, TeamStatus
from competitions.submissions.models import ProgramRun, Submission
from competitions.submissions.submitting import Entrant, submit
from portal.cli.output import whole_or_nothing
from portal.data_folder import DEMO_LOGINS
from portal.demo.closed import DESCRIPTION, ClosedTask
from portal.demo.data import DemoData, Files

SYNTHETIC = "\n**This is a demo.** Its pictures and truth are synthetic, and its methods are simulated.\n"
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


def add_competition(slug: str) -> Competition:
    competition = Competition.objects.filter(slug=slug).first()
    if competition:
        return competition
    with transaction.atomic():
        competition = create_from_template(slug, slug=slug, title="", organizer=User.objects.get(username="organizer"))
        competition.description += SYNTHETIC
        competition.registration = Registration.OPEN
        competition.published = True
        competition.save()
        phases = Phase.objects.filter(task__competition=competition)
        phases.exclude(slug="test").delete()
        phases.update(board=BoardMode.LIVE, daily_quota=DAILY_QUOTA, total_quota=None, details=DetailsAudience.EVERYONE)
        team = Team.objects.create(competition=competition, name="Demo team", status=TeamStatus.APPROVED)
        Membership.objects.create(team=team, competition=competition, user=User.objects.get(username="participant"))
    return competition


def fill_task(task: Task, data: DemoData) -> None:
    """The simulated methods go through the real pipeline: the workers score them once they start."""
    _write_sample(task, data.sample)
    with lock_competition(task.competition_id):
        task.options |= data.options
        task.save()
        phase = task.phases.get(slug="test")
        _fill_phase(phase, data)
        for number, method in enumerate(data.methods):
            submission = submit(
                _simulated_entrant(phase, number),
                method=method.name,
                files=_uploads(method.files),
                method_details={"description": method.description},
            )
            # Spread over past weeks, so that the plot of the best score over time has something to show.
            moment = timezone.now() - timedelta(days=DAYS_BETWEEN_ENTRIES * (number + 1))
            Submission.objects.filter(pk=submission.pk).update(started_at=moment, received_at=moment)


def add_closed_task(closed: ClosedTask, test_data: DemoData, trial_data: DemoData) -> None:
    """The sample program is really run, by the program worker once it starts."""
    like = Task.objects.get(competition__slug=closed.competition, slug=closed.like)
    competition = like.competition
    if competition.tasks.filter(slug=closed.slug).exists():
        return
    with lock_competition(competition.pk):
        task = competition.tasks.create(
            slug=closed.slug,
            title=f"{like.title}, closed",
            description=DESCRIPTION,
            position=competition.tasks.count(),
            protocol=like.protocol,
            options=like.options,
            accepts=Accepts.PROGRAMS,
            program_caps={"seconds": PROGRAM_SECONDS},
        )
        _write_sample(task, closed.sample())
        test = Phase(task=task, slug="test", title="Test", daily_quota=DAILY_QUOTA, total_quota=None)
        _fill_phase(test, test_data)
        _fill_phase(Phase(task=task, slug="trial", title="Trial", position=1, is_trial=True), trial_data)
        Download.objects.create(
            competition=competition,
            title=f"Trial images and truth for {task.title}",
            audience=Audience.PUBLIC,
            file=_stored_zip(f"{task.slug}-trial.zip", trial_data.images | trial_data.truth),
        )
        submit(
            _simulated_entrant(test, 0),
            method="Sample program",
            files=_uploads(closed.sample()),
            method_details={"description": "It measures the slant and the weight of strokes in the images."},
            program=ProgramRun(environment="Python 3, with no other library", resources="One core, 100 MB"),
        )


def _fill_phase(phase: Phase, data: DemoData) -> None:
    task = phase.task
    archive = _stored_zip(f"{task.slug}-{phase.slug}-images.zip", data.images)
    phase.images = ImageSet.objects.create(competition=task.competition, title=f"{phase} (synthetic)", archive=archive)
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
    with ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return store(ContentFile(buffer.getvalue(), name=zip_name))


def _write_sample(task: Task, files: Files) -> None:
    folder = settings.DATA_FOLDER / "samples" / task.competition.slug / task.slug
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


def _uploads(files: Files) -> list["ContentFile[bytes]"]:
    return [ContentFile(content, name=name) for name, content in files.items()]
