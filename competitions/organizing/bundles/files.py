"""A bundle's files, of which only those are stored that the competition does not have yet."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from competitions.catalog.models import StoredFile
from competitions.catalog.releasing import delete_files
from competitions.catalog.storage import sha256_of, store
from competitions.organizing.bundles.manifest import Bundle


class BundleFiles:
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        self.new_keys: list[str] = []

    def stored(self, name: str, present: StoredFile | None) -> StoredFile | None:
        """`present`, if the bundle names no file or the same one."""
        if not name or (present and self.is_same(name, present)):
            return present
        file = store(self.bundle.file(name), encoding=self.bundle.encoding(name))
        self.new_keys.append(file.key)
        return file

    def is_same(self, name: str, file: StoredFile) -> bool:
        return self.are_same([name], [file], self.bundle.encoding(name))

    def are_same(self, names: Iterable[str], files: Iterable[StoredFile], encoding: str) -> bool:
        """A file's name counts too: it may be a sample's name, or the one under which people download it."""
        ours = [(PurePosixPath(name).name, sha256_of(self.bundle.file(name)), encoding) for name in names]
        return sorted(ours) == sorted((exported_name(file), file.sha256, file.encoding) for file in files)

    def delete_new(self) -> None:
        delete_files(StoredFile.objects.filter(key__in=self.new_keys))


def exported_name(file: StoredFile) -> str:
    return PurePosixPath(file.name.replace("\\", "/")).name
