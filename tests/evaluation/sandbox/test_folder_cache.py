import os
import shutil
from threading import Event

import pytest

from evaluation.sandbox.folder_cache import FolderCache
from evaluation.sandbox.folders import locked
from evaluation.stopping import Stopped, stopped_by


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


def test_a_small_disk_gets_room_before_the_next_folder_is_made(tmp_path):
    def fill_most_of_the_disk(folder):
        return fill(folder) + 3 * shutil.disk_usage(folder).free // 2**20

    cache = FolderCache(tmp_path, megabytes=2**40)
    with cache.opened("large", fill_most_of_the_disk) as large:
        assert large.exists()
    seen = []
    with cache.opened("next", lambda folder: seen.append(large.exists()) or fill(folder)):
        assert seen == [False]


def test_a_job_that_waits_for_another_workers_folder_can_be_stopped(tmp_path):
    stop = Event()
    stop.set()
    with locked(tmp_path), stopped_by(stop), pytest.raises(Stopped), FolderCache(tmp_path, 30).opened("key", fill):
        pass
