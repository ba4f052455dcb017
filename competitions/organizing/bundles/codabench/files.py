"""The files that a competition.yaml names, copied to the folder of the translated bundle."""

import hashlib
import posixpath
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from competitions.organizing.bundles.manifest import TEXT_MEGABYTES, Member, open_members
from evaluation.findings import refuse
from evaluation.formats.text import decode
from evaluation.limits import MEGABYTE

CLUTTER = {"__MACOSX", ".DS_Store", "__pycache__", ".ipynb_checkpoints", ".git"}


class Files:
    """Names are looked up among the bundle's own files, so none can reach outside it."""

    def __init__(self, members: Mapping[str, Member], root: str, target: Path, opened: ExitStack) -> None:
        self.members = _files_among(members, root and f"{root}/")
        self.target = target
        self._opened = opened
        self._zips: dict[str, str] = {}
        self._by_digest: dict[str, str] = {}

    def read(self, name: str, *, megabytes: int = TEXT_MEGABYTES) -> bytes | None:
        member = self.members.get(_normal(name))
        if not member:
            return None
        size, open_member = member
        if size > megabytes * MEGABYTE:
            refuse(name, "", f"is {size / MEGABYTE:,.0f} MB; the limit is {megabytes} MB")
        with open_member() as stream:
            return stream.read(size)

    def text(self, name: str) -> str | None:
        content = self.read(name)
        return None if content is None else decode(content, name).replace("\r\n", "\n")

    def zipped(self, name: str) -> str:
        """The new path of a zip with what `name` stands for, or "" if it is not there. Equal zips have one path."""
        if name and name not in self._zips:
            self._zips[name] = self._zip(_normal(name))
        return self._zips.get(name, "")

    def copied(self, name: str) -> str:
        """As `zipped`, but a single file stays as it is."""
        name = _normal(name)
        return self._keep(PurePosixPath(name).name, self.members[name]) if name in self.members else self.zipped(name)

    def look_inside(self, name: str) -> None:
        """If it is a zip, its files can be named from now on as those of a folder."""
        name = _normal(name)
        if name in self.members and name.endswith(".zip"):
            members = self._opened.enter_context(open_members(self.target / self.zipped(name)))
            self.members |= _files_among(members, "", f"{name}/")

    def joined(self, file_name: str, parts: Mapping[str, str], extra: Mapping[str, Member] = {}) -> str:
        """One zip with the files of several, each under a prefix."""
        draft = self.target / "joined"
        with ZipFile(draft, "w") as archive:
            _add(archive, extra)
            for prefix, path in parts.items():
                with open_members(self.target / path) as members:
                    _add(archive, _files_among(members, "", prefix))
        return self._placed(draft, file_name)

    def checksums(self, path: str) -> dict[tuple[int, int], str]:
        """The names in a zip, by their size and CRC."""
        with ZipFile(self.target / path) as archive:
            items = [item for item in archive.infolist() if item.file_size and not _is_clutter(item.filename)]
        return {(item.file_size, item.CRC): item.filename for item in items}

    def _zip(self, name: str) -> str:
        """A repository often holds the folder of which its build script would make the named zip, or the reverse."""
        stem = name.removesuffix(".zip")
        file_name = f"{PurePosixPath(stem).name}.zip"
        inside = _files_among(self.members, f"{stem}/")
        if f"{stem}.zip" in self.members and (name != stem or not inside):
            path = self._keep(file_name, self.members[f"{stem}.zip"])
            # It refuses what is no zip.
            with open_members(self.target / path):
                return path
        if name in self.members:
            inside = {PurePosixPath(name).name: self.members[name]}
        return self.joined(file_name, {}, inside) if inside else ""

    def _keep(self, file_name: str, member: Member) -> str:
        draft = self.target / "draft"
        with member[1]() as source, draft.open("wb") as copy:
            shutil.copyfileobj(source, copy)
        return self._placed(draft, file_name)

    def _placed(self, draft: Path, file_name: str) -> str:
        with draft.open("rb") as stream:
            digest = hashlib.file_digest(stream, "sha256").hexdigest()
        path = self._by_digest.setdefault(digest, f"files/{len(self._by_digest)}/{file_name[-100:]}")
        (self.target / path).parent.mkdir(parents=True, exist_ok=True)
        draft.replace(self.target / path)
        return path


def _files_among(members: Mapping[str, Member], prefix: str, new_prefix: str = "") -> dict[str, Member]:
    names = (name for name in members if name.startswith(prefix) and not (name.endswith("/") or _is_clutter(name)))
    return {new_prefix + name.removeprefix(prefix): members[name] for name in names}


def _add(archive: ZipFile, members: Mapping[str, Member]) -> None:
    """In order and without times, so that the same files always give the same bytes."""
    for name, (size, open_member) in sorted(members.items()):
        item = ZipInfo(name)
        item.compress_type, item.file_size, item.external_attr = ZIP_DEFLATED, size, 0o644 << 16
        with open_member() as source, archive.open(item, "w") as copy:
            shutil.copyfileobj(source, copy)


def _normal(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/"))


def _is_clutter(name: str) -> bool:
    return not CLUTTER.isdisjoint(name.split("/"))
