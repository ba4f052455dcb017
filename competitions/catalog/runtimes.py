"""Stored container images and a competition's own runtimes, on whichever host needs them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from competitions.catalog.models import StoredFile
from competitions.catalog.storage import local_sources, stored_chunks, stream_stored
from evaluation.formats.files import Source
from evaluation.programs.container_images import ImageUpload
from evaluation.sandbox.container_archives import HEAD_BYTES, is_image_archive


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
