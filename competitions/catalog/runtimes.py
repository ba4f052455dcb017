"""Stored container images and a competition's own runtimes, on whichever host needs them."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from django.conf import settings

from competitions.catalog.models import Runtime, StoredFile
from competitions.catalog.storage import local_sources, stored_chunks, stream_stored
from evaluation.findings import Refusal, quoted, refuse
from evaluation.formats.files import Source
from evaluation.programs.container_images import ImageUpload
from evaluation.protocol import AnyProtocol
from evaluation.sandbox.container_archives import HEAD_BYTES, is_image_archive, open_folder, open_image
from evaluation.sandbox.container_tools import ImageCaps
from evaluation.sandbox.folder_cache import FolderCache
from evaluation.sandbox.runtimes import adding
from evaluation.sandbox.types import SandboxFault


@contextmanager
def opened_program(file: StoredFile, *, takes_images: bool) -> Iterator[Source | ImageUpload]:
    """An image is not fetched yet, since this host may have it unpacked."""
    with stream_stored(file) as stream:
        is_image = takes_images and is_image_archive(stream.read(HEAD_BYTES))
    if is_image:
        yield ImageUpload(file.name, file.sha256, partial(stored_chunks, file))
        return
    with local_sources([file]) as [source]:
        yield source


def find_runtime(competition_id: int, name: str) -> Runtime | None:
    """None for no name, and for one of the operator's."""
    own = Runtime.objects.filter(competition=competition_id, name=name).select_related("archive")
    return own.first() if name else None


def scorer_runtime(protocol: AnyProtocol) -> str:
    return protocol.sandbox_needs.runtime if protocol.sandbox_needs else ""


def runtime_caps() -> ImageCaps:
    return ImageCaps(megabytes=settings.PROGRAM_CEILINGS["unpacked_megabytes"])


def python_marker() -> str:
    """The name of an empty file among packages that were installed for this host's Python, such as python3.11."""
    return f".for-{Path('/usr/bin/python3').resolve().name}"


@contextmanager
def using_runtime(runtime: Runtime | None) -> Iterator[None]:
    """Within the block, the sandbox knows it by its name. Raises SandboxFault: no participant is to blame."""
    with ExitStack() as stack:
        if runtime:
            called = f"The runtime {quoted(runtime.name)}"
            if runtime.problem or not runtime.archive:
                raise SandboxFault(f"{called} {'has failed' if runtime.problem else 'is not ready yet'}. See Runtimes.")
            try:
                stack.enter_context(opened_runtime(runtime, runtime.archive))
            except Refusal as refusal:
                raise SandboxFault(f"{called} cannot be used. {refusal}") from refusal
        yield


@contextmanager
def opened_runtime(runtime: Runtime, archive: StoredFile) -> Iterator[None]:
    """Raises Refusal or SandboxFault."""
    cache, read = FolderCache.of_host(settings.CACHE_FOLDER), partial(stored_chunks, archive)
    opening = open_folder if runtime.packages else open_image
    with opening(archive.name, archive.sha256, read, cache, runtime_caps()) as opened, adding(runtime.name, opened):
        if isinstance(opened, Path) and not os.path.lexists(opened / python_marker()):
            refuse(
                "", "", "Its packages are for another version of Python than this worker's. Add them as a new runtime."
            )
        yield
