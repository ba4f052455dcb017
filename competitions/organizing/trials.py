"""Sends a task's trial to `rubric try`. It lies here, beside the rules on shared truth that it must obey."""

import hashlib
import zipfile
from functools import partial
from pathlib import Path
from typing import IO

import msgspec
import numpy as np
from django.http import FileResponse, HttpRequest, HttpResponseBase
from django.utils.cache import get_conditional_response
from ninja import Router
from ninja.errors import HttpError

from competitions.catalog.host_cache import cached_file
from competitions.catalog.images.archives import ImageArchive
from competitions.catalog.images.indexing import as_numbers
from competitions.catalog.models import Phase, StoredFile
from competitions.catalog.prepared import RELEASE, Prepared, file_options, prepare
from competitions.catalog.site_limits import effective_caps
from competitions.catalog.storage import local_sources
from competitions.catalog.versions import Upgrading, is_installed
from competitions.organizing.fairness import phases_sharing_truth
from competitions.participants.access import Viewer, phases_of, task_or_404
from competitions.submissions.api import FILE_REPLY, TASK, refusals
from competitions.submissions.inputs import NotReady, digests_of, inputs_of, refuse_closed_inputs
from competitions.submissions.sizes import program_limits
from evaluation.findings import Refusal
from evaluation.programs.inputs import Inputs
from evaluation.programs.metadata import UnknownImage
from evaluation.programs.package_indexes import package_indexes
from evaluation.programs.trials import Scoring, Trial, TrialZip

router = Router(tags=["Submissions"])
DIGESTS = "digests"
# A web process packs them, while its client waits.
MOST_SAMPLES = 5000
NOT_READY = (
    "The trial's data is not ready. Try again in a minute, or ask the organizers, to whom rubric try gives the reason."
)


@router.get(f"{TASK}/trial", response={200: None, 304: None, **refusals(403, 409)}, openapi_extra=FILE_REPLY)
def trial_data(request: HttpRequest, competition: str, task: str, phase: str = "") -> HttpResponseBase:
    """A zip for `rubric try`, with the trial's inputs and, if the organizers offer it, its truth."""
    viewer, found = task_or_404(request.user, competition=competition, task=task)
    trials = [each for each in phases_of(found) if each.is_trial and found.takes_programs and phase in ("", each.slug)]
    trial = next((each for each in trials if _is_offered(viewer, each)), None)
    if not trial:
        raise HttpError(404, "This task has no such trial phase for programs, or it is not open.")
    if not (viewer.is_organizer or viewer.is_registered):
        raise HttpError(403, "The trial's data is for registered teams. Join the competition first.")
    try:
        path = _checked_zip(trial)
    except (NotReady, Refusal, UnknownImage) as obstacle:
        raise HttpError(409, str(obstacle) if viewer.is_organizer else NOT_READY) from obstacle
    headers = {"ETag": f'"{path.name}"', "Cache-Control": "private, no-cache"}
    unchanged = get_conditional_response(request, etag=headers["ETag"])
    return unchanged or FileResponse(path.open("rb"), as_attachment=True, filename="trial.zip", headers=headers)


def _is_offered(viewer: Viewer, phase: Phase) -> bool:
    return phase.is_open or (viewer.is_organizer and phase.setup is not None)


def _checked_zip(phase: Phase) -> Path:
    """The guards are asked each time: a closed set or its truth may have come since the zip was made."""
    setup, task = phase.setup, phase.task
    assert setup
    if not is_installed(setup):
        raise Upgrading(setup)
    if setup.sample_count > MOST_SAMPLES:
        raise NotReady(f"{phase} has {setup.sample_count:,} samples; `rubric try` takes at most {MOST_SAMPLES:,}.")
    for other in phases_sharing_truth(phase, setup):
        if not other.is_trial:
            raise NotReady(f"{phase} has truth in common with {other}, so none of its data leaves the site.")
    prepared = prepare(setup)
    inputs = inputs_of(phase, prepared)
    trial = Trial(
        title=str(phase),
        release=RELEASE,
        caps=effective_caps(task.program_caps),
        limits=task.limits,
        program_limits=program_limits(task),
        runtimes=task.runtimes,
        installs_packages=bool(package_indexes()),
    )
    images = phase.images and ImageArchive.of(phase.images).key
    subject = msgspec.json.encode([trial, setup.cache_key, images, inputs["invocations"], phase.offers_truth])
    path = cached_file(f"trial-{hashlib.sha256(subject).hexdigest()}", partial(_write, phase, prepared, inputs, trial))
    with zipfile.ZipFile(path) as packed:
        refuse_closed_inputs(phase, inputs, packed.read(DIGESTS))
    return path


def _write(phase: Phase, prepared: Prepared, inputs: Inputs, trial: Trial, target: IO[bytes]) -> None:
    with TrialZip(target) as packed:
        packed.add_inputs(trial, inputs)
        packed.writestr(DIGESTS, np.sort(as_numbers(digests_of(phase, inputs))).tobytes())
        if phase.offers_truth and not phase.has_split:
            trial.scoring = _add_scoring(packed, prepared)
        else:
            trial.forget_samples()
        packed.finish(trial)


def _add_scoring(packed: TrialZip, prepared: Prepared) -> Scoring:
    """Never the example submission, which may be the truth of another phase."""
    setup = prepared.setup
    keys = {name: setup.options[name] for name in file_options(setup.protocol) if setup.options.get(name)}
    option_files = [StoredFile.objects.get(key=key) for key in keys.values()]
    with local_sources(prepared.truth_files) as truth, local_sources(option_files) as options:
        return Scoring(
            protocol=setup.protocol,
            version=setup.protocol_version,
            options={name: value for name, value in setup.options.items() if name not in keys},
            option_files=dict(zip(keys, map(packed.add, options), strict=True)),
            truth=list(map(packed.add, truth)),
            samples=prepared.truth.samples if prepared.example else None,
        )
