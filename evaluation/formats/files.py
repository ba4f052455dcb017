"""Turns bare files, folders and zips into one flat list of files. Nothing is unpacked to disk."""

import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from evaluation.findings import Findings, Problem, Refusal, counted, first_few
from evaluation.formats.text import decode
from evaluation.formats.zips import ZIP_SIGNATURES, open_zip, read_member
from evaluation.limits import MEGABYTE, Limits

CLUTTER = {"__macosx", ".ds_store", "thumbs.db", "desktop.ini", ".git", ".ipynb_checkpoints"}
CLUTTER_PREFIXES = ("._", "~$", ".~lock.")
NOTE_WORDS = {
    *("read", "me", "license", "licence", "description", "explanation", "note", "notes", "requirements", "info"),
    *("method", "system", "log", "run", "train", "training", "stdout", "stderr"),
}
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
DEEPEST_ZIP = 3
# Suffixes that say nothing of a format, and formats whose name an editor may have put one of them after.
VAGUE_SUFFIXES = {"", ".txt", ".text", ".dat", ".out"}
TEXT_FORMATS = {".json", ".xml", ".csv", ".tsv"}
HEAD_BYTES = 512
REPACK = "which is not read; send a zip or the bare files"
EXPORT = "which is not read; save or export it as plain text"
OFFICE_DOCUMENT = f"an Excel workbook or another office document, {EXPORT}"
OFFICE_SUFFIXES = (".xlsx", ".xlsm", ".ods", ".numbers", ".docx", ".odt")
FOREIGN_FORMATS = {
    rb"\x1f\x8b": f"a gzip archive (.gz or .tar.gz), {REPACK}",
    rb"BZh[1-9]1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": f"a bzip2, xz or zstd archive, {REPACK}",
    rb"Rar!\x1a": f"a RAR archive, {REPACK}",
    rb"7z\xbc\xaf": f"a 7z archive, {REPACK}",
    rb".{257}ustar[\x00 ][0 ][0\x00]": f"a tar archive, {REPACK}",
    rb"\xd0\xcf\x11\xe0|PK\x03\x04.{26}(\[Content_Types\]|_rels/|docProps/|xl/|mimetype)": OFFICE_DOCUMENT,
    rb"\{\\rtf|%PDF-": f"an RTF or PDF document, {EXPORT}",
    rb"\x93NUMPY|\x80[\x04\x05]\x95": f"a NumPy or pickle file, {EXPORT}",
    rb"version https://git-lfs": "a Git LFS pointer, and not the file that it stands for; run git lfs pull",
}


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
        return InputFile(self.name, 0, partial(_read_path, self.path, self.name), encoding=self.encoding).text()


@dataclass(frozen=True)
class InputFile:
    """One file to read. `name` has forward slashes and keeps its folders, `..` included: it is no path to write to."""

    name: str
    size: int
    read: Callable[[], bytes]
    # Stands in for the suffix of a misnamed file.
    read_as: str = ""
    encoding: str = ""

    @cached_property
    def suffix(self) -> str:
        return self.read_as or PurePosixPath(self.name).suffix.lower()

    @cached_property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    def text(self) -> str:
        """With \\n as the only line end, and without the marks that joining files leaves: inner BOMs and a Ctrl-Z."""
        text = decode(self.read(), self.name, self.encoding).replace("\ufeff", "").rstrip("\x1a")
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


@contextmanager
def open_files(
    sources: Sequence[Source], suffixes: Sequence[str], limits: Limits, findings: Findings
) -> Iterator[list[InputFile]]:
    """The files with these suffixes (any, if none are given), sorted by name. There is at least one."""
    names = ", ".join(_tidy_name(source.name) for source in sources)
    with ExitStack() as streams:
        gatherer = _Gatherer(names, suffixes, limits, findings, streams)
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


class _Gatherer:
    """Lists files, and refuses as soon as they pass a limit.

    Without suffixes any file is of use as it is, so only a `.zip` that is not inside another one is opened.
    """

    def __init__(
        self, names: str, suffixes: Sequence[str], limits: Limits, findings: Findings, streams: ExitStack
    ) -> None:
        self.files: list[InputFile] = []
        self.foreign: dict[str, str] = {}
        self._names = names
        self._suffixes = suffixes
        self._limits = limits
        self._findings = findings
        self._streams = streams
        self._count = 0
        self._bytes = 0
        self._encoding = ""

    def add_sources(self, sources: Sequence[Source]) -> None:
        size = sum(source.path.stat().st_size for source in sources if not source.path.is_dir())
        if size > self._limits.upload_megabytes * MEGABYTE:
            message = f"is {size / MEGABYTE:,.1f} MB; the limit is {self._limits.upload_megabytes:,} MB an upload"
            self._findings.refuse(self._names, "", message)
        for source in sources:
            self._encoding = source.encoding
            if not source.path.is_dir():
                self._add_upload(_tidy_name(source.name), source.path)
                continue
            for path in source.path.rglob("*"):
                if path.is_file():
                    self._add_path(_tidy_name(path.relative_to(source.path).as_posix()), path)

    def _add_upload(self, name: str, path: Path) -> None:
        """A file that was sent by itself is known by its first bytes, whatever its name."""
        if not path.is_file():
            # A pipe, as from `<(...)` in a shell, can be read only once.
            self._findings.refuse(name, "", "is not a regular file or a folder; save it first")
        with path.open("rb") as stream:
            head = stream.read(HEAD_BYTES)
        if _is_clutter(name) or not (self._suffixes or _is_zip_name(name)):
            self._add_path(name, path)
        elif kind := _foreign_kind(name, head):
            self.foreign[name] = kind
            if _is_zip_name(name):
                self._findings.refuse(name, "", f"is {kind}")
            self._add_path(name, path)
        else:
            self._add_path(name, path, zipped=head.startswith(ZIP_SIGNATURES))

    def _add_path(self, name: str, path: Path, *, zipped: bool = False) -> None:
        if _is_clutter(name):
            return
        if zipped or _is_zip_name(name):
            self._add_zip(name, self._streams.enter_context(path.open("rb")), depth=1)
        else:
            file = InputFile(name, path.stat().st_size, partial(_read_path, path, name), encoding=self._encoding)
            self._charge([file])
            self.files.append(file)

    def _add_zip(self, name: str, stream: BinaryIO, depth: int) -> None:
        if depth > DEEPEST_ZIP:
            self._findings.refuse(name, "", f"is a zip inside {DEEPEST_ZIP} other zips; zip the files just once")
        archive = open_zip(name, stream, self._limits, self._findings)
        files = []
        for member in archive.infolist():
            inner = _tidy_name(member.filename)
            if not member.filename.endswith(("/", "\\")) and not _is_clutter(inner):
                read = partial(read_member, archive, member, inner)
                files.append(InputFile(inner, member.file_size, read, encoding=self._encoding))
        self._charge(files)
        repeated = [inner for inner, count in Counter(file.name for file in files).items() if count > 1]
        if repeated:
            message = f"holds {first_few(repeated)} more than once, as after adding to an old zip; make a new zip"
            self._findings.refuse(name, "", message)
        for file in files:
            if self._suffixes and _is_zip_name(file.name):
                self._add_zip(file.name, io.BytesIO(file.read()), depth + 1)
            else:
                self.files.append(file)

    def _charge(self, files: Sequence[InputFile]) -> None:
        self._count += len(files)
        self._bytes += sum(file.size for file in files)
        if self._count > self._limits.unpacked_files:
            message = f"holds {self._count:,} files or more; the limit is {self._limits.unpacked_files:,}"
            self._findings.refuse(self._names, "", message)
        if self._bytes > self._limits.unpacked_megabytes * MEGABYTE:
            megabytes, limit = self._bytes / MEGABYTE, self._limits.unpacked_megabytes
            self._findings.refuse(self._names, "", f"unpacks to {megabytes:,.1f} MB or more; the limit is {limit:,} MB")


def _read_path(path: Path, name: str) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise Refusal([Problem(name, "", f"cannot be read ({error.strerror})")]) from error


def _tidy_name(name: str) -> str:
    return UNPRINTABLE.sub("\ufffd", name).replace("\\", "/")


def _foreign_kind(name: str, head: bytes) -> str:
    if name.lower().endswith(OFFICE_SUFFIXES) and head.startswith(ZIP_SIGNATURES):
        return OFFICE_DOCUMENT
    return next((kind for sign, kind in FOREIGN_FORMATS.items() if re.match(sign, head, re.DOTALL)), "")


def _is_zip_name(name: str) -> bool:
    return name.lower().endswith(".zip")


def _is_clutter(name: str) -> bool:
    return any(part in CLUTTER or part.startswith(CLUTTER_PREFIXES) for part in name.lower().split("/"))


def _without_notes(files: list[InputFile], findings: Findings) -> list[InputFile]:
    notes = {file.name for file in files if file.suffix == ".txt" and _is_note_name(file.stem)}
    if len(notes) in (0, len(files)):
        return files
    findings.warn(f"Skipped {counted(len(notes), 'file')} named as a note or a log: {first_few(sorted(notes))}.")
    return [file for file in files if file.name not in notes]


def _is_note_name(stem: str) -> bool:
    """All of the name must say so: `log_reg.txt` and `license_7.txt` are results."""
    words = re.split(r"[\W_]+", stem.lower())
    return words[0] == "readme" or NOTE_WORDS.issuperset(words)


def _with_likely_suffix(file: InputFile, suffixes: Sequence[str]) -> InputFile:
    """A file that comes alone is meant to be read, even if it was saved as `results` or `results.json.txt`."""
    inner = PurePosixPath(file.stem).suffix.lower()
    if inner in TEXT_FORMATS and inner in suffixes and file.suffix in VAGUE_SUFFIXES:
        return replace(file, read_as=inner)
    if file.suffix not in suffixes and file.suffix in VAGUE_SUFFIXES:
        return replace(file, read_as=suffixes[0])
    return file
