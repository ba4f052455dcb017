"""Every sample's image as a file on this host, for a program to run on."""

import fcntl
import os
import shutil
import time
from pathlib import Path, PurePosixPath

from django.conf import settings

from competitions.catalog.images.archives import ENTRY_FIELDS, ImageArchive, Listing, file_within
from competitions.catalog.images.matching import images_of
from evaluation.findings import Findings, counted, first_few
from evaluation.limits import MEGABYTE
from evaluation.protocol import Truth
from evaluation.sandbox.folders import staging_folder

PREFIX = "images-unpacked-"
KEPT_SECONDS = 14 * 24 * 3600


def image_paths(image_archive: ImageArchive, truth: Truth) -> dict[str, Path]:
    """In the samples' order. Raises Refusal, in words for organizers, unless every sample has an image."""
    findings = Findings()
    matched = images_of(image_archive, truth)
    rows = dict(zip(truth.samples, matched.rows.tolist(), strict=True))
    if lacking := [sample for sample, row in rows.items() if row < 0]:
        findings.refuse(
            image_archive.name, "", f"has no image for {counted(len(lacking), 'sample')}: {first_few(lacking)}"
        )
    if image_archive.archive_key:
        folder = _unpacked(image_archive, matched.listing)
        return {sample: folder / _unpacked_name(matched.listing, row) for sample, row in rows.items()}
    root = image_archive.root()
    try:
        return {sample: file_within(root, matched.listing.names[row]) for sample, row in rows.items()}
    except OSError as error:
        findings.refuse(image_archive.name, "", f"has changed since it was last scanned ({error})")


def _unpacked(image_archive: ImageArchive, listing: Listing) -> Path:
    """The folder appears whole or not at all."""
    folder: Path = settings.CACHE_FOLDER / (PREFIX + image_archive.key)
    with (settings.CACHE_FOLDER / "images.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            _remove_unused()
            _require_room(image_archive, listing)
            with staging_folder(settings.CACHE_FOLDER) as staging:
                draft = staging / "images"
                draft.mkdir()
                for row in range(len(listing.names)):
                    (draft / _unpacked_name(listing, row)).write_bytes(image_archive.read(listing, row))
                draft.rename(folder)
        os.utime(folder)
    return folder


def _remove_unused() -> None:
    for folder in settings.CACHE_FOLDER.glob(f"{PREFIX}*"):
        if folder.stat().st_mtime < time.time() - KEPT_SECONDS:
            # Moved away first, so that a set is never left half removed under its own name.
            with staging_folder(settings.CACHE_FOLDER) as staging:
                folder.rename(staging / "unused")


def _unpacked_name(listing: Listing, row: int) -> str:
    """Of the name in the zip, only the extension reaches the disk."""
    return f"{row}{PurePosixPath(listing.names[row]).suffix}"


def _require_room(image_archive: ImageArchive, listing: Listing) -> None:
    # Each run makes a second copy.
    needed = 2 * int(listing.entries[:, ENTRY_FIELDS.index("file_size")].sum())
    free = shutil.disk_usage(settings.CACHE_FOLDER).free
    if needed > free:
        message = f"needs {needed // MEGABYTE:,} MB on the worker's disk, which has {free // MEGABYTE:,} MB free"
        Findings().refuse(image_archive.name, "", message)
