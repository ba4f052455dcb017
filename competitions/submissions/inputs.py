"""Gathers a phase's inputs for programs, and keeps closed ones out of trials."""

import shutil
from collections.abc import Iterator
from functools import partial
from itertools import chain

from django.conf import settings

from competitions.catalog.images.archives import ENTRY_FIELDS, ImageArchive, sample_rows, shared_rows
from competitions.catalog.images.closed import closed_images, finish_closed_indexes
from competitions.catalog.images.indexing import as_numbers
from competitions.catalog.images.leaks import leak_in
from competitions.catalog.images.pictures import digest_of
from competitions.catalog.models import Phase
from competitions.catalog.prepared import Prepared
from competitions.submissions.kinds import NO_SAMPLES
from evaluation.findings import Refusal, counted, first_few, quoted
from evaluation.formats.files import InputFile
from evaluation.limits import MEGABYTE
from evaluation.programs.command_lines import with_command_line
from evaluation.programs.ingestion import INVOCATION
from evaluation.programs.inputs import Inputs
from evaluation.stopping import raise_if_stopped


class NotReady(Exception):
    """The text tells the organizer what the program waits for. It may name closed samples."""


def checked_inputs(phase: Phase, prepared: Prepared) -> Inputs:
    """For a worker, which may have to index a closed set first. Raises NotReady, as may reading any of the files."""
    inputs = inputs_of(phase, prepared)
    if phase.is_trial:
        finish_closed_indexes(phase.competition_id)
        refuse_closed_inputs(phase, inputs, digests_of(phase, inputs))
    return inputs


def inputs_of(phase: Phase, prepared: Prepared) -> Inputs:
    """A trial's must still pass `refuse_closed_inputs`."""
    original, ingestion = phase.original, prepared.protocol.ingestion
    try:
        if not ingestion:
            return _of_samples(original, prepared)
        data = ImageArchive.of(original.images).path() if original.images else None
    except Refusal as refusal:
        raise NotReady(f"The inputs of {original} are not ready. {refusal}") from refusal
    return Inputs(
        invocations=[INVOCATION], images={}, beside={}, shared={}, prompts={}, ingestion=ingestion, input_data=data
    )


def _of_samples(phase: Phase, prepared: Prepared) -> Inputs:
    truth, not_ready = prepared.truth, f"The inputs of {phase} are not ready."
    if not truth.samples:
        raise NotReady(f"{phase}. {NO_SAMPLES}")
    if not phase.images:
        raise NotReady(f"{phase} has no inputs for programs to read.")
    archive = ImageArchive.of(phase.images)
    rows = sample_rows(archive, truth)
    if lacking := [sample for sample, files in zip(truth.samples, rows, strict=True) if files[0] < 0]:
        found = f"has no file for {counted(len(lacking), 'sample')}: {first_few(lacking)}"
        raise NotReady(f"{not_ready} {archive.name}: {found}")
    if leak := leak_in(phase, rows):
        raise NotReady(f"{not_ready} {leak}")
    if not archive.folder:
        needed = int(archive.listing().entries[list(chain(*rows)), ENTRY_FIELDS.index("file_size")].sum())
        if needed > (free := shutil.disk_usage(settings.CACHE_FOLDER).free):
            found = f"needs {needed // MEGABYTE:,} MB on the worker's disk, which has {free // MEGABYTE:,} MB free"
            raise NotReady(f"{not_ready} {archive.name}: {found}")
    prompts = dict(zip(truth.samples, prepared.protocol.prompts(truth), strict=False))
    if lacking := [sample for sample, prompt in prompts.items() if not prompt]:
        found = f"{counted(len(lacking), 'sample')}: {first_few(lacking)}"
        raise NotReady(f"The truth of {phase} has no question to give to programs for {found}.")
    invocations = with_command_line(prepared.protocol.invocations(truth), phase.task.command_line)
    shared = {name: _file(phase, archive.shared_part, row) for name, row in shared_rows(archive).items()}
    for taken in shared.keys() & {invocation.list_name for invocation in invocations}:
        raise NotReady(f"{not_ready} Rename the shared file {quoted(taken)}: the list of samples has that name.")
    images, beside = {}, {}
    for sample, (first, *others) in zip(truth.samples, rows, strict=True):
        images[sample] = _file(phase, archive, first, of_folder=archive.by_folder)
        if others:
            beside[sample] = [_file(phase, archive, row) for row in others]
    return Inputs(
        invocations=invocations,
        images=images,
        beside=beside,
        shared=shared,
        prompts=prompts,
        ingestion=None,
        input_data=None,
        hidden=[archive.root()] if archive.folder else [],
    )


def _file(phase: Phase, archive: ImageArchive, row: int, *, of_folder: bool = False) -> InputFile:
    """With `of_folder`, it is named for its folder, which is what tells its sample."""
    name = archive.listing().names[row]
    if of_folder:
        name = f"{name.rpartition('/')[0]}.{name.rpartition('.')[2]}"
    return InputFile(name, 0, partial(_read, phase, archive, row))


def _read(phase: Phase, archive: ImageArchive, row: int) -> bytes:
    raise_if_stopped()
    try:
        return archive.read(row)
    except Refusal as refusal:
        # A refusal would reach the program's owner, and it names the file.
        raise NotReady(f"The inputs of {phase} are not ready. {refusal}") from refusal


def files_in(inputs: Inputs) -> Iterator[InputFile]:
    return chain(inputs["images"].values(), *inputs["beside"].values(), inputs["shared"].values())


def digests_of(trial: Phase, inputs: Inputs) -> bytes:
    """Of what a program can read there. Raises NotReady."""
    files = files_in(inputs)
    if inputs["ingestion"] and trial.images:
        archive = ImageArchive.of(trial.images)
        try:
            files = (_file(trial, archive, row) for row in range(len(archive.listing().names)))
        except Refusal as refusal:
            raise NotReady(f"The inputs of {trial} are not ready. {refusal}") from refusal
    return b"".join(digest_of(file.read()) for file in files)


def refuse_closed_inputs(trial: Phase, inputs: Inputs, digests: bytes) -> None:
    """A trial's log could leak whatever its program is shown. Raises NotReady."""
    if trial.images and inputs["ingestion"]:
        ranked = Phase.objects.filter(task__competition=trial.competition_id, is_trial=False).exclude(images=None)
        for phase in ranked.select_related("images__archive"):
            if phase.images and phase.images.source_key == trial.images.source_key:
                raise NotReady(f"{trial} would give away the input data of {phase}. Give the trial data of its own.")
    closed = closed_images(trial.competition_id)
    if not closed.is_complete:
        raise NotReady(f"{trial} waits until its inputs can be compared with the closed ones. See Inputs.")
    if source := closed.phase_with(as_numbers(digests)):
        whose = f"of {source}" if source.competition_id == trial.competition_id else "that this site keeps closed"
        raise NotReady(f"{trial} would give away inputs {whose}. Give the trial inputs of its own.")
