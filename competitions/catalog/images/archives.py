"""The images and other inputs in a zip or a folder, and which are each sample's. Each host lists them once."""

import hashlib
import os
import re
import struct
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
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
from evaluation.findings import Findings, Problem, Refusal, counted, quoted, refuse
from evaluation.formats.names import AMBIGUOUS, UNKNOWN
from evaluation.formats.zips import ZIP_ERRORS, read_directory
from evaluation.image_names import find_images, sample_images
from evaluation.limits import MEGABYTE
from evaluation.packing import pack, unpack
from evaluation.protocol import Truth

IMAGE_NAME = re.compile(r"\.(jpe?g|png|tiff?|bmp|gif|webp|jp2|p[bgpn]m)$", re.IGNORECASE)
IMAGE = "image"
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
    other_types: tuple[str, ...] = ()
    by_folder: bool = False
    shared_names: tuple[str, ...] = ()
    # It then lists the shared files, and no others.
    is_shared_part: bool = False

    @classmethod
    def of(cls, image_set: ImageSet) -> "ImageArchive":
        if archive := image_set.archive:
            plain = cls(archive.sha256, archive.name, archive_key=archive.location)
        else:
            key = hashlib.sha256(f"{image_set.scanned_at.timestamp()} {image_set.folder}".encode()).hexdigest()
            plain = cls(key, image_set.title, folder=image_set.folder)
        return plain.as_set_in(image_set)

    def as_set_in(self, image_set: ImageSet) -> "ImageArchive":
        """With the set's choice of files. One that holds just images keeps its key, and so its index."""
        types = tuple(each for each in ImageSet.OTHER_TYPES if each in image_set.other_types)
        by_folder, shared = image_set.by_folder, image_set.shared_names
        if not (types or by_folder or shared):
            return self
        key = hashlib.sha256(msgspec.msgpack.encode([self.key, types, by_folder, shared])).hexdigest()
        return replace(self, key=key, other_types=types, by_folder=by_folder, shared_names=shared)

    @property
    def shared_part(self) -> "ImageArchive":
        return replace(self, key=f"shared-{self.key}", is_shared_part=True)

    def holds(self, name: str) -> bool:
        """Never a hidden file, such as those that macOS puts beside each image."""
        if "/." in "/" + name.removeprefix("./"):
            return False
        if any(_is_named(name, shared) for shared in self.shared_names):
            return self.is_shared_part
        return not self.is_shared_part and _type_of(name) in (IMAGE, *self.other_types)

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
                listing = list_zip(self.name, stream, self.holds)
        else:
            listing = Listing(sorted(_walk(self.root(), self.holds)), np.empty(0, np.int64))
        if len(listing.names) > MOST_IMAGES:
            refuse(self.name, "", f"holds {len(listing.names):,} files; the limit is {MOST_IMAGES:,}")
        return listing


def list_zip(name: str, stream: BinaryIO, holds: Callable[[str], bool]) -> Listing:
    findings = Findings()
    with read_directory(name, stream, findings) as archive:
        members = {member.filename.replace("\\", "/"): member for member in archive.infolist()}
    names = sorted(filter(holds, members))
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


def _walk(root: Path, holds: Callable[[str], bool]) -> Iterator[str]:
    """Links to folders are not followed: what they lead to is either outside, or listed already."""
    for folder, _, files in os.walk(root):
        prefix = "" if folder == str(root) else f"{Path(folder).relative_to(root)}/"
        for name in (prefix + file for file in files):
            # A name that is not valid text can be no sample's.
            if holds(name) and name.isprintable() and not _leads_out(root, name):
                yield name


def _leads_out(root: Path, name: str) -> bool:
    path = root / name
    return path.is_symlink() and not Path(os.path.realpath(path)).is_relative_to(root)


def _type_of(name: str) -> str:
    return IMAGE if IMAGE_NAME.search(name) else name.rpartition(".")[2].lower()


def _is_named(name: str, given: str) -> bool:
    """An organizer may leave out a file's folders."""
    return f"/{name}".casefold().endswith(f"/{given}".casefold())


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


def image_rows(archive: ImageArchive, truth: Truth) -> Ints:
    """The row of each sample's image, or of its first, as `match` gives it."""
    return sample_images(truth, partial(match, archive))


def sample_rows(archive: ImageArchive, truth: Truth) -> list[list[int]]:
    """The rows of each sample's files, images first. A sample that lacks them has just UNKNOWN or AMBIGUOUS."""
    found: list[list[int]] = [[] for _ in truth.samples]
    lacks = np.full(len(found), UNKNOWN)
    names = archive.listing().names
    for file_type in (IMAGE, *archive.other_types):
        rows = sample_images(truth, partial(match, archive, file_type=file_type))
        lacks[rows == AMBIGUOUS] = AMBIGUOUS
        folders = _folders(names, file_type) if archive.by_folder else {}
        for files, row in zip(found, rows.tolist(), strict=True):
            if row >= 0:
                files += folders[_folder_of(names[row])] if folders else [row]
    return [files if files and lack == UNKNOWN else [lack] for files, lack in zip(found, lacks.tolist(), strict=True)]


def shared_rows(archive: ImageArchive) -> dict[str, int]:
    """Each shared file's row in the listing of `shared_part`, by the name that programs know it by. Raises Refusal."""
    listed = archive.shared_part.listing().names if archive.shared_names else []
    return rows_of_shared(archive, listed)


def rows_of_shared(archive: ImageArchive, listed: Sequence[str]) -> dict[str, int]:
    findings, rows = Findings(), {}
    for given in archive.shared_names:
        fitting = [row for row, name in enumerate(listed) if _is_named(name, given)]
        if len(fitting) != 1:
            found = f"has {counted(len(fitting), 'file')} named {quoted(given)}"
            findings.refuse(archive.name, "", f"{found}; expected one, as it is among the shared files")
        rows[given.rpartition("/")[2]] = fitting[0]
    return rows


def match(archive: ImageArchive, names: Sequence[str], file_type: str = IMAGE) -> Ints:
    """Each name's row in the listing: UNKNOWN if no such file fits it, and AMBIGUOUS if several fit equally well.

    The list must not change afterwards. Raises Refusal.
    """
    return _remembered(archive, names, file_type)[0]


@cached(LRUCache(KEPT_IN_MEMORY), key=lambda archive, names, file_type: (archive, id(names), file_type), lock=Lock())
def _remembered(archive: ImageArchive, names: Sequence[str], file_type: str) -> tuple[Ints, Sequence[str]]:
    """A page asks once for each picture, with the same list. Keeping the list keeps its id from being used again."""
    digest = hashlib.sha256(msgspec.msgpack.encode([archive.key, names, file_type])).hexdigest()
    file = cached_file(f"images-rows-{digest}", lambda copy: copy.write(pack(_found(archive, names, file_type))))
    return unpack(file.read_bytes(), Ints), names


def _found(archive: ImageArchive, names: Sequence[str], file_type: str) -> Ints:
    listed = archive.listing().names
    if archive.by_folder:
        candidates = {folder: rows[0] for folder, rows in _folders(listed, file_type).items()}
    else:
        candidates = {name: row for row, name in enumerate(listed) if _type_of(name) == file_type}
    found = find_images(list(candidates), names)
    found[found >= 0] = np.array(list(candidates.values()), np.int64)[found[found >= 0]]
    return found


def _folders(names: Sequence[str], file_type: str) -> dict[str, list[int]]:
    """The rows of each folder's files of one type, with page 2 before page 10."""
    rows = [row for row, name in enumerate(names) if _type_of(name) == file_type]
    folders = defaultdict(list)
    for row in sorted(rows, key=lambda row: re.sub(r"\d+", lambda number: number[0].zfill(20), names[row])):
        folders[_folder_of(names[row])].append(row)
    return folders


def _folder_of(name: str) -> str:
    return name.rpartition("/")[0]
