"""Checking a file: it is read as a worker would read it, never scored, and not kept."""

import logging
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import Any

import msgspec
from django.core.cache import cache
from django.core.files import File

from competitions.catalog.models import Phase, ScoringSetup
from competitions.catalog.prepared import configured_protocol, prepare
from competitions.catalog.site_limits import scoring_caps
from competitions.catalog.storage import temporary_sources
from competitions.participants.access import Viewer, may_see_sample_names
from competitions.participants.teams import why_not_registered
from competitions.submissions import check_process
from competitions.submissions.check_process import CheckOutput
from competitions.submissions.refusals import NotAccepted, refusing_when_full
from competitions.submissions.reports import LocatedProblem, shown_problems
from competitions.submissions.submitting import check_size
from evaluation.findings import Problem
from evaluation.formats.files import Source
from evaluation.registry import protocol_class

logger = logging.getLogger(__name__)
MOST_CHECKS = 20
WINDOW_MINUTES = 10
# For each web process, so that checks leave threads and memory for other requests.
RUNNING = threading.BoundedSemaphore(2)
WAIT_SECONDS = 5
UNREADABLE = Problem("", "", "Reading the upload broke off, or took more time or memory than scoring is given.")


@dataclass(frozen=True)
class CheckResult:
    phase: str
    valid: bool
    warnings: list[str]
    errors: list[LocatedProblem]
    decodings: dict[str, str]
    # False where only the organizers' scorer knows the format, so that `valid` covers size and packing alone.
    format_checked: bool


class Busy(NotAccepted):
    def __init__(self) -> None:
        reason = "The server is busy with other checks. This one was not counted. Try again in a moment."
        super().__init__(reason, http_status=429)


@contextmanager
def counted_check(viewer: Viewer) -> Iterator[None]:
    """Enter it before the body is read. A check that the server could not do is not counted. Raises NotAccepted."""
    if not viewer.user.is_authenticated:
        raise NotAccepted("Sign in before you check a file.", http_status=403)
    reason = why_not_registered(viewer.team) if viewer.team else "Join the competition before you check a file."
    if reason and not viewer.is_organizer:
        raise NotAccepted(reason, http_status=403)
    # The user is counted too, or founding a new team would reset the limit.
    counters = [f"user-{viewer.user.pk}-{viewer.competition.pk}", *([f"team-{viewer.team.pk}"] if viewer.team else [])]
    slots = [slot for slot in map(_take_slot, counters) if slot]
    if len(slots) < len(counters):
        cache.delete_many(slots)
        reason = f"A team has {MOST_CHECKS} checks in {WINDOW_MINUTES} minutes. Wait, or run rubric check offline."
        raise NotAccepted(reason, http_status=429)
    try:
        yield
    except NotAccepted as refusal:
        if isinstance(refusal, Busy) or refusal.status_code >= HTTPStatus.INTERNAL_SERVER_ERROR:
            cache.delete_many(slots)
        raise


def check_files(viewer: Viewer, phase: Phase, files: Sequence["File[Any]"], *, encoding: str = "") -> CheckResult:
    """Raises NotAccepted."""
    if not phase.task.takes_files:
        raise NotAccepted("This task takes programs only, so there is no result file to check.", http_status=400)
    # Findings quote the names of missing samples.
    if not (phase.active_setup and may_see_sample_names(viewer, phase)):
        raise NotAccepted(f'The phase "{phase.title}" has not opened yet.', http_status=403)
    check_size(phase.task, sum(file.size for file in files), is_program=False)
    if not RUNNING.acquire(timeout=WAIT_SECONDS):
        raise Busy
    try:
        with refusing_when_full(), temporary_sources(files, encoding=encoding) as sources:
            found = _read_in_subprocess(phase.active_setup, phase.task.limits, sources)
    finally:
        RUNNING.release()
    format_checked = protocol_class(phase.active_setup.protocol).checks_format
    return CheckResult(phase.slug, not found.errors, found.warnings, *shown_problems(found.errors), format_checked)


def _take_slot(counter: str) -> str | None:
    # Adding a key is atomic in the database cache, where counting up is not.
    keys = (f"check:{counter}:{slot}" for slot in range(MOST_CHECKS))
    return next((key for key in keys if cache.add(key, True, WINDOW_MINUTES * 60)), None)


def _read_in_subprocess(setup: ScoringSetup, limits: dict[str, Any], sources: list[Source]) -> CheckOutput:
    truth = prepare(setup).truth
    protocol = configured_protocol(setup.protocol, setup.options, limits)
    # The process builds its own protocol: a plug-in may hold what cannot be pickled, such as a compiled schema.
    arguments = (partial(type(protocol), protocol.options, protocol.limits), sources, truth)
    command = [sys.executable, "-P", "-m", check_process.__name__]
    ended = subprocess.run(command, input=pickle.dumps((arguments, scoring_caps())), capture_output=True)
    if ended.returncode:
        logger.error("A check under setup %s failed: %s", setup.pk, ended.stderr.decode(errors="replace"))
        return CheckOutput(errors=[UNREADABLE])
    return msgspec.json.decode(ended.stdout, type=CheckOutput)
