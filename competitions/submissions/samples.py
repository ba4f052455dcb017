"""A valid submission with invented answers, to start from."""

import io
import zipfile
from typing import IO

from django.http import FileResponse, Http404

from competitions.catalog.host_cache import cached_file
from competitions.catalog.models import Phase, Task
from competitions.catalog.prepared import RELEASE, configured_protocol, prepare
from competitions.catalog.versions import Upgrading, is_installed
from competitions.participants.access import Viewer, may_see_sample_names
from competitions.participants.lookups import phase_or_404, phases_of
from competitions.submissions.downloads import attachment
from evaluation.findings import Refusal
from evaluation.protocol import AnyProtocol

INVENTED_NAMES = ["img_1", "img_2", "img_3"]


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
    if phase and (setup := phase.active_setup) and has_real_names(viewer, phase):

        def write(target: IO[bytes]) -> None:
            write_zip(protocol.sample_files_for(prepare(setup).truth), target)

        packed = cached_file(f"sample-{setup.cache_key}-{RELEASE}-{protocol.version}", write).open("rb")
    else:
        packed = io.BytesIO()
        write_zip(protocol.sample_files(INVENTED_NAMES), packed)
    archive = zipfile.ZipFile(packed)
    names = archive.namelist()
    if len(names) > 1:
        return attachment(packed, f"{task.slug}-sample.zip")
    with packed:
        if not names:
            raise Http404
        return attachment(io.BytesIO(archive.read(names[0])), names[0])


def write_zip(files: dict[str, bytes], target: IO[bytes]) -> None:
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
