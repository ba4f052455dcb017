"""Turns bare files, folders and archives into one flat list of files. Nothing is unpacked to disk."""

import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from evaluation.findings import Findings, Problem, Refusal, counted, first_few
from evaluation.formats import file_kinds, zips
from evaluation.formats.file_kinds import ARCHIVE_NAME, HEAD_BYTES, is_clutter, is_zip_name, tidy_name
from evaluation.formats.text_files import TextReader
from evaluation.formats.unpacked_size import PackedFile, UnpackedSize
from evaluation.limits import MEGABYTE, Limits

DEEPEST_ARCHIVE = 3
JSON_LINES_SUFFIXES = (".jsonl", ".jsonlines", ".ndjson")
# Suffixes that say nothing of a format, and formats whose name an editor may have put one of them after.
VAGUE_SUFFIXES = {"", ".txt", ".text", ".dat", ".out"}
TEXT_FORMATS = {".json", ".xml", ".csv", ".tsv"}


@dataclass(frozen=True)
class Source:
    """A file or folder on disk, with the name that its owner knows it by.

    `encoding` is what its sender stated for the text in it that is not UTF-8.
    """

    name: str
    path: Path
    encoding: str = ""

    @classmethod
    def at(cls, path: Path | str, encoding: str = "") -> "Source":
        return cls(Path(path).name or str(path), Path(path), encoding)

    def text(self) -> str:
        """Of a plain text file, as `InputFile.text` gives it."""
        return TextReader().read(_read_path(self.path, self.name), self.name, self.encoding)


@dataclass(frozen=True)
class InputFile:
    """One file to read. `name` has forward slashes and keeps its folders, `..` included: it is no path to write to."""

    name: str
    size: int
    read: Callable[[], bytes]
    # Stands in for the suffix of a misnamed file.
    read_as: str = ""
    encoding: str = ""
    # The files of one upload share these two.
    reader: TextReader = field(default_factory=TextReader)
    unpacked: UnpackedSize = field(default_factory=UnpackedSize)

    @cached_property
    def suffix(self) -> str:
        """In lower case. JSON Lines count as `.json`."""
        return self.read_as or _suffix(self.name)

    @cached_property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    def text(self) -> str:
        """With \\n as the only line end, and without byte order marks at the start of a line. Raises Refusal."""
        return self.reader.read(self.read(), self.name, self.encoding)


@contextmanager
def open_files(
    sources: Sequence[Source], suffixes: Sequence[str], limits: Limits, findings: Findings, *, zips_only: bool = False
) -> Iterator[list[InputFile]]:
    """The files with these suffixes (any, if none are given), sorted by name. There is at least one."""
    names = ", ".join(tidy_name(source.name) for source in sources)
    with ExitStack() as streams:
        gatherer = _Gatherer(names, suffixes, limits, findings, streams, zips_only)
        try:
            gatherer.add_sources(sources)
        except OSError as error:
            findings.refuse(names, "", f"cannot be read ({error.strerror})")
        files = sorted(gatherer.files, key=lambda file: file.name)
        if len(files) == 1 and suffixes:
            files = [_with_likely_suffix(files[0], suffixes)]
        wanted = [file for file in files if not suffixes or file.suffix in suffixes]
        skipped = [file.name for file in files if suffixes and file.suffix not in suffixes]
        expected = ", ".join(suffixes) or "any"
        for file, kind in gatherer.foreign.items():
            if not wanted or file not in skipped:
                findings.refuse(file, "", f"is {kind} (expected type: {expected})")
        if not wanted:
            findings.refuse(names, "", f"found {first_few(skipped) or 'no file'}; expected a file of type {expected}")
        if skipped:
            findings.warn(f"Skipped {counted(len(skipped), 'file')} not of type {expected}: {first_few(skipped)}.")
        yield _without_notes(wanted, findings) if suffixes else wanted
        gatherer.reader.warn(findings)


class _Gatherer:
    """Lists files, and refuses as soon as they pass a limit.

    Without suffixes any file is of use as it is, so an archive is opened only if it is named as one, and is not inside
    another.
    """

    def __init__(
        self,
        names: str,
        suffixes: Sequence[str],
        limits: Limits,
        findings: Findings,
        streams: ExitStack,
        zips_only: bool,
    ) -> None:
        self.files: list[InputFile] = []
        self.foreign: dict[str, str] = {}
        self.reader = TextReader()
        self._unpacked = UnpackedSize(names, limits)
        self._names = names
        self._suffixes = suffixes
        self._findings = findings
        self._streams = streams
        self._zips_only = zips_only
        # Archives that lie among other files and may hold anything, such as code, with their depth.
        self._closed: list[tuple[InputFile, int]] = []

    def add_sources(self, sources: Sequence[Source]) -> None:
        size = sum(source.path.stat().st_size for source in sources if not source.path.is_dir())
        if size > (limit := self._unpacked.limits.upload_megabytes) * MEGABYTE:
            self._findings.refuse(self._names, "", f"is {size / MEGABYTE:,.1f} MB; the limit is {limit:,} MB an upload")
        if not any(source.path.is_dir() for source in sources):
            self._findings.upload_bytes = size
        opened = {}
        for source in sources:
            start = len(self.files)
            if source.path.is_dir():
                self._add_folder(source)
                continue
            self._add_upload(source := replace(source, name=tidy_name(source.name)))
            if self._suffixes and ARCHIVE_NAME.search(source.name) and not is_zip_name(source.name):
                opened[source] = self.files[start:]
                del self.files[start:]
        self._add_unless_spare(opened)
        while self._closed and not self._has_readable():
            closed, self._closed = self._closed, []
            for file, depth in closed:
                self._add_inner_archive(file, depth)
        self.files += [file for file, _ in self._closed]

    def _add_unless_spare(self, opened: dict[Source, list[InputFile]]) -> None:
        """Beside other files, a tar is taken for code if it holds other types, and for a copy if it has their names."""
        names = {PurePosixPath(file.name).name for file in self.files if not _is_note(file)}
        spare = {}
        for source, files in opened.items():
            if all(file.suffix in self._suffixes and PurePosixPath(file.name).name not in names for file in files):
                self.files += files
            else:
                spare[source] = files
        is_needed = not self._has_readable()
        for source, files in spare.items():
            self.files += files if is_needed else [self._on_disk(source)]

    def _has_readable(self) -> bool:
        return any(file.suffix in self._suffixes and not _is_note(file) for file in self.files)

    def _add_folder(self, folder: Source) -> None:
        files = []
        for path in folder.path.rglob("*"):
            source = Source(tidy_name(path.relative_to(folder.path).as_posix()), path, folder.encoding)
            if not path.is_file() or is_clutter(source.name):
                continue
            if is_zip_name(source.name) or (not self._suffixes and self._is_archive_name(source.name)):
                self._add_outer_archive(source)
            else:
                files.append(self._on_disk(source))
        self._add_listed(files, depth=1)

    def _add_upload(self, source: Source) -> None:
        """A file that was sent by itself is known by its first bytes, whatever its name."""
        name = source.name
        if not source.path.is_file():
            # A pipe, as from `<(...)` in a shell, can be read only once.
            self._findings.refuse(name, "", "is not a regular file or a folder; save it first")
        if is_clutter(name):
            return
        with source.path.open("rb") as stream:
            head = stream.read(HEAD_BYTES)
        named_archive = self._is_archive_name(name)
        kind = file_kinds.foreign_kind(name, head)
        if not (self._suffixes or named_archive):
            self.files.append(self._on_disk(source))
        elif kind == file_kinds.OFFICE_DOCUMENT and {".xlsx", _suffix(name) or ".xlsx"}.issubset(self._suffixes):
            self.files.append(replace(self._on_disk(source), read_as=".xlsx"))
        elif kind:
            if named_archive:
                self._findings.refuse(name, "", f"is {kind}")
            self.foreign[name] = kind
            self.files.append(self._on_disk(source))
        elif named_archive or file_kinds.is_archive(head):
            self._add_outer_archive(source)
        else:
            self.files.append(self._on_disk(source))

    def _is_archive_name(self, name: str) -> bool:
        return is_zip_name(name) if self._zips_only else ARCHIVE_NAME.search(name) is not None

    def _on_disk(self, source: Source) -> InputFile:
        member = PackedFile(source.name, source.path.stat().st_size, partial(_read_path, source.path, source.name))
        self._unpacked.add(member.size, files=1)
        return self._file(member, source.encoding)

    def _file(self, member: PackedFile, encoding: str) -> InputFile:
        return InputFile(member.name, member.size, member.read, "", encoding, self.reader, self._unpacked)

    def _add_outer_archive(self, source: Source) -> None:
        self._add_archive(source.name, self._streams.enter_context(source.path.open("rb")), source.encoding, depth=1)

    def _add_inner_archive(self, file: InputFile, depth: int) -> None:
        if depth > DEEPEST_ARCHIVE:
            message = f"is an archive inside {DEEPEST_ARCHIVE} others; zip the files just once"
            self._findings.refuse(file.name, "", message)
        self._add_archive(file.name, io.BytesIO(file.read()), file.encoding, depth)

    def _add_archive(self, name: str, stream: BinaryIO, encoding: str, depth: int) -> None:
        head = stream.read(HEAD_BYTES)
        stream.seek(0)
        if file_kinds.ZIP.match(head) or (is_zip_name(name) and not file_kinds.is_archive(head)):
            members = zips.read_members(name, stream, self._unpacked, self._findings)
        elif self._zips_only:
            self._findings.refuse(name, "", f"is a tar or gzip archive, {file_kinds.REPACK}")
        else:
            from evaluation.formats import tars  # Slow to import.

            members = tars.read_members(name, stream, self._unpacked)
        files = [self._file(member, encoding) for member in members]
        repeated = [inner for inner, count in Counter(file.name for file in files).items() if count > 1]
        if repeated:
            message = f"holds {first_few(repeated)} more than once, as after adding to an old archive; make a new one"
            self._findings.refuse(name, "", message)
        self._add_listed(files, depth + 1)

    def _add_listed(self, files: Sequence[InputFile], depth: int) -> None:
        """The files of a folder or of an archive. `depth` is that of an archive among them."""
        names = {file.name for file in files}
        for file in files:
            inner = ARCHIVE_NAME.sub("", file.name) if self._suffixes else file.name
            if inner == file.name:
                self.files.append(file)
            elif is_zip_name(file.name) or (_suffix(inner) in self._suffixes and inner not in names):
                self._add_inner_archive(file, depth)
            else:
                self._closed.append((file, depth))


def _read_path(path: Path, name: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise Refusal([Problem(name, "", f"cannot be read ({error.strerror})")]) from error


def _suffix(name: str) -> str:
    suffix = PurePosixPath(name).suffix.lower()
    return ".json" if suffix in JSON_LINES_SUFFIXES else suffix


def _is_note(file: InputFile) -> bool:
    return file.suffix == ".txt" and file_kinds.is_note_name(file.stem)


def _without_notes(files: list[InputFile], findings: Findings) -> list[InputFile]:
    notes = {file.name for file in files if _is_note(file)}
    if len(notes) in (0, len(files)):
        return files
    findings.warn(f"Skipped {counted(len(notes), 'file')} named as a note or a log: {first_few(sorted(notes))}.")
    return [file for file in files if file.name not in notes]


def _with_likely_suffix(file: InputFile, suffixes: Sequence[str]) -> InputFile:
    """A file that comes alone is meant to be read, even if it was saved as `results` or `results.json.txt`."""
    if file.suffix not in VAGUE_SUFFIXES:
        return file
    if (inner := _suffix(file.stem)) in TEXT_FORMATS and inner in suffixes:
        return replace(file, read_as=inner)
    others = [suffix for suffix in suffixes if suffix != ".json"]
    if ".json" in suffixes and (not others or file_kinds.is_json(file.read()[:HEAD_BYTES])):
        return replace(file, read_as=".json")
    return file if file.suffix in suffixes else replace(file, read_as=others[0])
