"""Downloads of a task's sample file, and of a submission's files, receipt, log and output. The API has them too."""

import io
import zipfile
from collections import Counter
from collections.abc import Iterable
from tempfile import TemporaryFile
from typing import IO

import msgspec
from django.conf import settings
from django.http import FileResponse, Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.utils.cache import add_never_cache_headers
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from competitions.catalog import serving
from competitions.catalog.host_cache import cached_file
from competitions.catalog.models import Phase, StoredFile, Task
from competitions.catalog.prepared import RELEASE, configured_protocol, prepare
from competitions.catalog.storage import stored_chunks
from competitions.catalog.versions import Upgrading, is_installed
from competitions.participants.access import Viewer, is_output_secret, may_see_sample_names, phase_or_404, phases_of
from competitions.submissions.kinds import kind_of
from competitions.submissions.lookups import managed_or_404
from competitions.submissions.models import ProgramRun, Status
from competitions.submissions.reports import receipt_of
from evaluation.findings import Refusal
from evaluation.protocol import AnyProtocol

INVENTED_NAMES = ["img_1", "img_2", "img_3"]


def attachment(content: IO[bytes], name: str) -> FileResponse:
    """A browser saves it, and never shows it as a page of this site."""
    if content.seekable():
        content.seek(0)
    response = FileResponse(content, as_attachment=True, filename=name, content_type="application/octet-stream")
    add_never_cache_headers(response)
    return response


@never_cache
@require_safe
def files(request: HttpRequest, submission: int) -> FileResponse:
    """The one file as it came, or a zip of several. One file is unpacked as it is sent, and can resume if cut."""
    _, found = managed_or_404(request.user, submission=submission)
    uploaded = list(found.files.all())
    if len(uploaded) == 1:
        return serving.attachment(uploaded[0], request)
    return zip_attachment(uploaded, f"submission-{submission}.zip")


def zip_attachment(stored: list[StoredFile], zip_name: str) -> FileResponse:
    uses = Counter(file.name for file in stored)
    packed = TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR)  # noqa: SIM115 (the response closes it)
    with zipfile.ZipFile(packed, "w") as archive:
        for number, file in enumerate(stored, start=1):
            name = file.name if uses[file.name] == 1 else f"{number}/{file.name}"
            with archive.open(name, "w", force_zip64=True) as target:
                target.writelines(stored_chunks(file))
    return attachment(packed, zip_name)


@require_safe
def receipt(request: HttpRequest, submission: int) -> FileResponse:
    _, found = managed_or_404(request.user, submission=submission)
    document = msgspec.json.format(msgspec.json.encode(receipt_of(found)))
    return attachment(io.BytesIO(document + b"\n"), f"receipt-{submission}.json")


@require_safe
def log(request: HttpRequest, submission: int) -> FileResponse:
    return attachment(io.BytesIO(_begun_run_or_404(request, submission).log.encode()), f"log-{submission}.txt")


@never_cache
@require_safe
def output(request: HttpRequest, submission: int) -> FileResponse:
    archive = get_object_or_404(_begun_run_or_404(request, submission).output.all())
    return serving.attachment(archive, request, name=f"output-{submission}.zip")


def _begun_run_or_404(request: HttpRequest, submission: int) -> ProgramRun:
    viewer, found = managed_or_404(request.user, submission=submission)
    run = kind_of(found).run
    if not (run and (run.cause or found.status == Status.SCORING)) or is_output_secret(viewer, found):
        raise Http404
    return run


def protocol_of(task: Task, phase: Phase | None) -> AnyProtocol:
    """The rules that an upload would meet now. Raises Upgrading."""
    setup = phase.active_setup if phase else None
    rules = setup or task
    try:
        return configured_protocol(rules.protocol, rules.options, task.limits)
    except Refusal as refusal:
        if setup and not is_installed(setup):
            raise Upgrading(setup) from refusal
        raise


def has_real_names(viewer: Viewer, phase: Phase | None) -> bool:
    return bool(phase and phase.active_setup and may_see_sample_names(viewer, phase))


def sample_or_404(viewer: Viewer, task: Task, phase_slug: str | None) -> FileResponse:
    phases = phases_of(task)
    phase = phase_or_404(phases, phase_slug) if phases else None
    protocol = protocol_of(task, phase)
    packed: IO[bytes]
    if phase and (setup := phase.active_setup):
        is_real = has_real_names(viewer, phase)

        def write(target: IO[bytes]) -> None:
            truth = prepare(setup).truth
            files = protocol.sample_files_for(truth) if is_real else protocol.sample_files_like(truth, INVENTED_NAMES)
            write_zip(files.items(), target)

        packed = cached_file(f"sample-{is_real}-{setup.cache_key}-{RELEASE}-{protocol.version}", write).open("rb")
    else:
        packed = io.BytesIO()
        write_zip(protocol.sample_files(INVENTED_NAMES).items(), packed)
    archive = zipfile.ZipFile(packed)
    names = archive.namelist()
    if len(names) > 1:
        return attachment(packed, f"{task.slug}-sample.zip")
    with packed:
        if not names:
            raise Http404
        return attachment(io.BytesIO(archive.read(names[0])), names[0])


def write_zip(files: Iterable[tuple[str, bytes]], target: IO[bytes]) -> None:
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files:
            archive.writestr(name, content)
