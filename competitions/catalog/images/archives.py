"""The images in a zip or a folder, and which is each sample's. Each host lists them once."""

import hashlib
import os
import re
import struct
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock
from typing import BinaryIO
from zipfile import ZIP_DEFLATED, BadZipFile

import msgspec
import numpy as np
from cachetools import LRUCache, cached
from django.core.exceptions import ValidationError
from msgspec import Struct

from competitions.catalog.host_cache import cached_file
from competitions.catalog.models import ImageSet
from competitions.catalog.site_limits import allowed_path
from competitions.catalog.storage import path_of_location
from evaluation.arrays import Ints
from evaluation.findings import Findings, Problem, Refusal
from evaluation.formats.zips import ZIP_ERRORS, read_directory
from evaluation.image_names import find_images, sample_images
from evaluation.limits import MEGABYTE
from evaluation.packing import pack, unpack
from evaluation.protocol import Truth

IMAGE_NAME = re.compile(r"\.(jpe?g|png|tiff?|bmp|gif|webp|jp2|p[bgpn]m)$", re.IGNORECASE)
KEPT_IN_MEMORY = 4
MOST_IMAGES = 2_000_000
LARGEST_IMAGE = 512 * MEGABYTE
ENTRY_FIELDS = ("header_offset", "compress_type", "compress_size", "file_size", "CRC")
# The header before a member ends with the lengths of the two fields that follow it (ZIP specification, 4.3.7).
LOCAL_HEADER = struct.Struct("<26xHH")


class Listing(Struct):
    names: list[str]
    # For a zip, each image's ENTRY_FIELDS.
    entries: Ints


@dataclass(frozen=True)
class ImageArchive:
    """An image set's files, without the database. Its methods raise Refusal, in words for organizers."""

    # Changes whenever the list of images may have.
    key: str
    name: str
    archive_key: str = ""
    folder: str = ""

    @classmethod
    def of(cls, image_set: ImageSet) -> "ImageArchive":
        if archive := image_set.archive:
            return cls(archive.sha256, archive.name, archive_key=archive.location)
        key = hashlib.sha256(f"{image_set.scanned_at.timestamp()} {image_set.folder}".encode()).hexdigest()
        return cls(key, image_set.title, folder=image_set.folder)

    @lru_cache(maxsize=KEPT_IN_MEMORY)  # noqa: B019 (equal archives share it, and it is bounded)
    def listing(self) -> Listing:
        cached = cached_file(f"images-listed-{self.key}", lambda target: target.write(pack(self._list())))
        return unpack(cached.read_bytes(), Listing)

    def read(self, row: int) -> bytes:
        listing = self.listing()
        name = listing.names[row]
        # Outside the `try`: storage that does not answer is no fault of the zip's.
        archive = path_of_location(self.archive_key) if self.archive_key else None
        try:
            if archive:
                return _read_entry(archive, listing.entries[row].tolist())
            with _file_within(self.root(), name).open("rb") as stream:
                return stream.read(LARGEST_IMAGE)
        except (*ZIP_ERRORS, struct.error) as error:
            raise Refusal([Problem(self.name, name, f"cannot be read ({error})")]) from error

    def path(self) -> Path:
        """The zip or the folder itself, with files of any type."""
        return path_of_location(self.archive_key) if self.archive_key else self.root()

    def root(self) -> Path:
        try:
            return allowed_path(self.folder)
        except ValidationError as error:
            raise Refusal([Problem(self.name, "", f"has no folder. {error.messages[0]}")]) from None

    def _list(self) -> Listing:
        if self.archive_key:
            with path_of_location(self.archive_key).open("rb") as stream:
                listing = list_zip(self.name, stream)
        else:
            listing = Listing(sorted(_walk(self.root())), np.empty(0, np.int64))
        if len(listing.names) > MOST_IMAGES:
            Findings().refuse(self.name, "", f"holds {len(listing.names):,} images; the limit is {MOST_IMAGES:,}")
        return listing


def list_zip(name: str, stream: BinaryIO) -> Listing:
    findings = Findings()
    with read_directory(name, stream, findings) as archive:
        members = {member.filename.replace("\\", "/"): member for member in archive.infolist()}
    names = sorted(filter(_is_image, members))
    for image in names:
        if members[image].file_size > LARGEST_IMAGE:
            findings.problem(name, image, f"is larger than the {LARGEST_IMAGE // MEGABYTE} MB that an image may have")
    findings.refuse_if_any()
    entries = [[getattr(members[image], field) for field in ENTRY_FIELDS] for image in names]
    return Listing(names, np.array(entries, np.int64))


def _file_within(root: Path, name: str) -> Path:
    """Asked at each use, since a file may have been replaced by a link. Raises OSError."""
    path = Path(os.path.realpath(root / name, strict=True))
    if not (path.is_relative_to(root) and path.is_file()):
        raise OSError("it is not a file inside the folder")
    return path


def _walk(root: Path) -> Iterator[str]:
    """Links to folders are not followed: what they lead to is either outside, or listed already."""
    for folder, _, files in os.walk(root):
        prefix = "" if folder == str(root) else f"{Path(folder).relative_to(root)}/"
        for name in (prefix + file for file in files):
            # A name that is not valid text can be no sample's.
            if _is_image(name) and name.isprintable() and not _leads_out(root, name):
                yield name


def _leads_out(root: Path, name: str) -> bool:
    path = root / name
    return path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root)


def _is_image(name: str) -> bool:
    """Hidden files are not, such as those that macOS puts beside each image."""
    return bool(IMAGE_NAME.search(name)) and "/." not in "/" + name.removeprefix("./")


def _read_entry(archive: Path, entry: list[int]) -> bytes:
    """ZipFile would first read the whole directory, which takes seconds for 300,000 files."""
    offset, method, packed_size, size, checksum = entry
    with archive.open("rb") as stream:
        stream.seek(offset)
        stream.seek(sum(LOCAL_HEADER.unpack(stream.read(LOCAL_HEADER.size))), os.SEEK_CUR)
        # Deflate adds little to what it cannot compress, so this bounds a size that the zip misstates.
        content = stream.read(min(packed_size, 2 * LARGEST_IMAGE))
    if method == ZIP_DEFLATED:
        content = zlib.decompressobj(-zlib.MAX_WBITS).decompress(content, size + 1)
    if (len(content), zlib.crc32(content)) != (size, checksum):
        raise BadZipFile("its size or checksum is not the one that the zip states")
    return content


class Rows(Struct):
    rows: Ints


def image_rows(archive: ImageArchive, truth: Truth) -> Ints:
    """Each sample's row in the listing, as `match` gives it."""
    return sample_images(truth, partial(match, archive))


def match(archive: ImageArchive, names: Sequence[str]) -> Ints:
    """Each name's row in the listing: UNKNOWN if no image fits it, and AMBIGUOUS if several fit equally well.

    The list must not change afterwards. Raises Refusal.
    """
    return _remembered(archive, names)[0]


@cached(LRUCache(KEPT_IN_MEMORY), key=lambda archive, names: (archive, id(names)), lock=Lock())
def _remembered(archive: ImageArchive, names: Sequence[str]) -> tuple[Ints, Sequence[str]]:
    """A page asks once for each picture, with the same list. Keeping the list keeps its id from being used again."""
    digest = hashlib.sha256(msgspec.msgpack.encode([archive.key, names])).hexdigest()
    file = cached_file(
        f"images-matched-{digest}", lambda copy: copy.write(pack(Rows(find_images(archive.listing().names, names))))
    )
    return unpack(file.read_bytes(), Rows).rows, names
