import os

import pytest

from evaluation.sandbox.folder_cache import FolderCache


def fill(folder):
    folder.mkdir()
    return 10


def test_least_recently_used_folder_goes_unless_it_is_in_use(tmp_path):
    cache = FolderCache(tmp_path, megabytes=30)
    with cache.opened("held", fill) as held:
        folders = {"held": held}
        for key in ("old", "new"):
            with cache.opened(key, fill) as folders[key]:
                pass
        for time, folder in enumerate(folders.values()):
            os.utime(folder.parent, (time, time))
        with cache.opened("newest", fill):
            assert [key for key, folder in folders.items() if folder.exists()] == ["held", "new"]


def test_folder_that_was_not_finished_is_made_again(tmp_path):
    def fail(folder):
        (folder / "half").mkdir(parents=True)
        raise OSError

    cache = FolderCache(tmp_path, megabytes=30)
    with pytest.raises(OSError), cache.opened("key", fail):
        pass
    with cache.opened("key", fill) as folder:
        assert (list(folder.iterdir()), len(list(tmp_path.iterdir()))) == ([], 1)
