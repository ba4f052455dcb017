"""Turns bare files, folders and archives into one flat list of files."""

import io
import weakref
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, BinaryIO

from evaluation.findings import Findings, Problem, Refusal, counted, first_few
from evaluation.formats import file_kinds, zips
from evaluation.formats.file_kinds import ARCHIVE_NAME, HEAD_BYTES, is_clutter, is_zip_name, tidy_name
from evaluation.formats.text_files import TextReader, is_plain_ascii
from evaluation.formats.unpacked_size import UnpackedSize
from evaluation.limits import MEGABYTE, Limits

if TYPE_CHECKING:
    from evaluation.formats.tars import Spool

DEEPEST_ARCHIVE = 3
JSON_LINES_SUFFIXES = (".jsonl", ".jsonlines", ".ndjson")
# Suffixes that say nothing of a format, and formats whose name an editor may have put one of them after.
VAGUE_SUFFIXES = {"", ".txt", ".text", ".dat", ".out"}
TEXT_FORMATS = {".json", ".xml", ".csv", ".tsv"}
CORRECTIONS_NAME = "rubric-corrections.toml"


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
    # How many archives it is in, and its place on disk if that is none.
    depth: int = 0
    path: Path | None = None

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

    def utf8(self) -> bytes:
        """`text` as bytes. Plain ASCII is that already, which spares two copies of a large file."""
        data = self.read()
        return data if is_plain_ascii(data) else self.reader.read(data, self.name, self.encoding).encode()


class FileReference:
    """Stands for a file in a truth or a result, so that many large files are never in memory together.

    Only the name is stored. The portal finds the file again in the upload, which it keeps anyway.
    """

    def __init__(self, name: str, find: Callable[[str], InputFile] | None = None) -> None:
        self.name = name
        self._find = find

    @classmethod
    def to(cls, file: InputFile) -> "FileReference":
        return cls(file.name, lambda _: file)

    def open(self) -> InputFile:
        """From any thread, at any time. A format check cannot open the truth's files."""
        if not self._find:
            raise LookupError("This file was loaded without the upload that holds it.")
        return self._find(self.name)

    def __reduce__(self) -> tuple[type["FileReference"], tuple[str]]:
        return FileReference, (self.name,)


@contextmanager
def open_files(
    sources: Sequence[Source],
    suffixes: Sequence[str],
    limits: Limits,
    findings: Findings,
    *,
    zips_only: bool = False,
    corrections: list[InputFile] | None = None,
) -> Iterator[list[InputFile]]:
    """The files with these suffixes (any, if none are given), sorted by name. There is at least one.

    They stay readable after the block, whose end adds the warnings about their text. A file of corrections is never
    among them: it is added to `corrections`.
    """
    upload = _Upload(sources, suffixes, limits, findings, zips_only)
    try:
        files = sorted(upload.list_files(), key=lambda file: file.name)
    except OSError as error:
        findings.refuse(upload.name, "", f"cannot be read ({error.strerror})")
    if corrections is not None:
        # One that is packed with the truth is older than one beside it.
        corrections += sorted((file for file in files if is_corrections(file.name)), key=lambda file: -file.depth)
    files = [file for file in files if not is_corrections(file.name)]
    if len(files) == 1 and suffixes:
        files = [_with_likely_suffix(files[0], suffixes)]
    wanted = [file for file in files if not suffixes or file.suffix in suffixes]
    skipped = [file.name for file in files if suffixes and file.suffix not in suffixes]
    expected = ", ".join(suffixes) or "any"
    for name, kind in upload.unreadable_kinds.items():
        if not wanted or name not in skipped:
            findings.refuse(name, "", f"is {kind} (expected type: {expected})")
    if not wanted:
        findings.refuse(upload.name, "", f"found {first_few(skipped) or 'no file'}; expected a file of type {expected}")
    if skipped:
        findings.warn(f"Skipped {counted(len(skipped), 'file')} not of type {expected}: {first_few(skipped)}.")
    yield _without_notes(wanted, findings) if suffixes else wanted
    upload.reader.warn(findings)


def is_corrections(name: str) -> bool:
    """A browser may have numbered a second download, as in `rubric-corrections (1).toml`."""
    return name.endswith(".toml") and PurePosixPath(name).name.startswith(PurePosixPath(CORRECTIONS_NAME).stem)


class _Upload:
    """Opens folders and archives, and refuses as soon as they pass a limit. People often add their code as a tar, so:

    1. Folders and zips are always opened, and so is `a.json.gz` within them, unless `a.json` is there too.
    2. A tar or a compressed file that was sent by itself is opened if it holds only wanted types, under new names.
    3. The remaining archives are opened only if there is nothing else to read.

    With no suffixes any file is wanted as it is, so only the outermost archives are opened, and only by their names.
    """

    def __init__(
        self, sources: Sequence[Source], suffixes: Sequence[str], limits: Limits, findings: Findings, zips_only: bool
    ) -> None:
        self._sources = [replace(source, name=tidy_name(source.name)) for source in sources]
        self._suffixes = suffixes
        self._findings = findings
        self._zips_only = zips_only
        self.name = ", ".join(source.name for source in self._sources)
        # What each file is that was sent by mistake, such as a RAR archive.
        self.unreadable_kinds: dict[str, str] = {}
        self.reader = TextReader()
        self._unpacked = UnpackedSize(self.name, limits)
        self._spool: Spool | None = None
        # Zips stay open for as long as any file of the upload is in use.
        self._streams = ExitStack()
        weakref.finalize(self._unpacked, self._streams.close)

    def list_files(self) -> list[InputFile]:
        self._check_size()
        files, sent_tars = [], {}
        for source in self._sources:
            if source.path.is_dir():
                files += self._folder(source)
            elif self._suffixes and self._is_archive(source.name) and not is_zip_name(source.name):
                sent_tars[source] = self._sent(source)
            else:
                files += self._sent(source)
        if sent_tars:
            files = self._with_sent_tars(files, sent_tars)
        while self._suffixes and not self._has_wanted(files) and any(self._is_archive(file.name) for file in files):
            files = self._opening(files, self._is_archive)
        return files

    def _check_size(self) -> None:
        sizes = [source.path.stat().st_size for source in self._sources if not source.path.is_dir()]
        if (size := sum(sizes)) > (limit := self._unpacked.limits.upload_megabytes) * MEGABYTE:
            self._findings.refuse(self.name, "", f"is {size / MEGABYTE:,.1f} MB; the limit is {limit:,} MB an upload")
        if len(sizes) == len(self._sources):
            self._findings.upload_bytes = size

    def _with_sent_tars(self, files: list[InputFile], tars: dict[Source, list[InputFile]]) -> list[InputFile]:
        names = {PurePosixPath(file.name).name for file in files if not _is_note(file)}
        closed = {}
        for tar, held in tars.items():
            if all(file.suffix in self._suffixes and PurePosixPath(file.name).name not in names for file in held):
                files += held
            else:
                closed[tar] = held
        return [*files, *(map(self._on_disk, closed) if self._has_wanted(files) else chain(*closed.values()))]

    def _folder(self, folder: Source) -> list[InputFile]:
        files = []
        for path in folder.path.rglob("*"):
            name = tidy_name(path.relative_to(folder.path).as_posix())
            if path.is_file() and not is_clutter(name):
                files.append(self._on_disk(Source(name, path, folder.encoding)))
                self._unpacked.add(0 if self._is_archive(name) else files[-1].size, files=not is_zip_name(name))
        return self._with_inner_files(files) if self._suffixes else self._opening(files, self._is_archive)

    def _sent(self, source: Source) -> list[InputFile]:
        """A file that was sent by itself is known by its first bytes, whatever its name."""
        name = source.name
        if not source.path.is_file():
            # A pipe, as from `<(...)` in a shell, can be read only once.
            self._findings.refuse(name, "", "is not a regular file or a folder; save it first")
        if is_clutter(name):
            return []
        file = self._on_disk(source)
        with source.path.open("rb") as stream:
            head = stream.read(HEAD_BYTES) if self._suffixes or self._is_archive(name) else b""
        kind = file_kinds.foreign_kind(name, head)
        if kind == file_kinds.OFFICE_DOCUMENT and {".xlsx", file.suffix or ".xlsx"}.issubset(self._suffixes):
            file = replace(file, read_as=".xlsx")
        elif kind and self._is_archive(name):
            self._findings.refuse(name, "", f"is {kind}")
        elif kind:
            self.unreadable_kinds[name] = kind
        elif self._is_archive(name) or file_kinds.is_archive(head):
            return self._unpack(file)
        self._unpacked.add(file.size, files=1)
        return [file]

    def _unpack(self, archive: InputFile) -> list[InputFile]:
        name, depth = archive.name, archive.depth + 1
        if depth > DEEPEST_ARCHIVE:
            self._findings.refuse(name, "", f"is an archive inside {DEEPEST_ARCHIVE} others; zip the files just once")
        stream: BinaryIO = archive.path.open("rb") if archive.path else io.BytesIO(archive.read())
        self._streams.enter_context(stream)
        head = stream.read(HEAD_BYTES)
        stream.seek(0)
        if file_kinds.ZIP.match(head) or (is_zip_name(name) and not file_kinds.is_archive(head)):
            members = zips.read_members(name, stream, self._unpacked, self._findings)
        elif self._zips_only:
            self._findings.refuse(name, "", f"is a tar or gzip archive, {file_kinds.REPACK}")
        else:
            from evaluation.formats import tars  # Slow to import.

            self._spool = self._spool or tars.Spool()
            with stream:
                members = tars.read_members(name, stream, self._unpacked, self._spool)
        files = [InputFile(*each, "", archive.encoding, self.reader, self._unpacked, depth) for each in members]
        if repeated := [inner for inner, count in Counter(file.name for file in files).items() if count > 1]:
            message = f"holds {first_few(repeated)} more than once, as after adding to an old archive; make a new one"
            self._findings.refuse(name, "", message)
        return self._with_inner_files(files) if self._suffixes else files

    def _with_inner_files(self, files: list[InputFile]) -> list[InputFile]:
        names = {file.name for file in files}

        def is_opened(name: str) -> bool:
            plain = ARCHIVE_NAME.sub("", name)
            return is_zip_name(name) or (plain not in names and _suffix(plain) in self._suffixes)

        return self._opening(files, is_opened)

    def _opening(self, files: list[InputFile], is_opened: Callable[[str], bool]) -> list[InputFile]:
        return [inner for file in files for inner in (self._unpack(file) if is_opened(file.name) else [file])]

    def _on_disk(self, source: Source) -> InputFile:
        size, read = source.path.stat().st_size, partial(_read_path, source.path, source.name)
        return InputFile(source.name, size, read, "", source.encoding, self.reader, self._unpacked, path=source.path)

    def _is_archive(self, name: str) -> bool:
        return is_zip_name(name) if self._zips_only else ARCHIVE_NAME.search(name) is not None

    def _has_wanted(self, files: list[InputFile]) -> bool:
        return any(file.suffix in self._suffixes and not _is_note(file) for file in files)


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
