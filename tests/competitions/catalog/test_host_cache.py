import os
import time

import pytest

from competitions.catalog.host_cache import cached_file, tidy_host


@pytest.fixture(autouse=True)
def host(settings, tmp_path):
    settings.DATA_FOLDER, settings.CACHE_MEGABYTES = tmp_path, 1
    for name in ("CACHE_FOLDER", "FILE_UPLOAD_TEMP_DIR"):
        (tmp_path / name).mkdir()
        setattr(settings, name, tmp_path / name)


def aged(path, *, hours, size=0):
    if not path.is_dir():
        path.write_bytes(bytes(size))
    os.utime(path, (time.time() - 3600 * hours,) * 2)
    return path


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_least_recently_used_files_go_until_the_cache_fits(settings):
    for name, hours in [("used again", 4), ("old", 3), ("newer", 2)]:
        aged(settings.CACHE_FOLDER / name, hours=hours, size=400_000)
    assert cached_file("used again", pytest.fail).stat().st_size == 400_000
    assert cached_file("new", lambda target: target.write(b"filled")).read_bytes() == b"filled"
    assert names(settings.CACHE_FOLDER) == ["new", "newer", "used again"]


def test_what_has_not_been_used_for_a_week_goes_though_there_is_room(settings):
    for name, days in [("superseded", 8), ("quiet", 6)]:
        aged(settings.CACHE_FOLDER / name, hours=24 * days)
    tidy_host()
    assert names(settings.CACHE_FOLDER) == ["quiet"]


def test_what_a_scorer_may_be_using_stays_even_over_the_limit(settings):
    aged(settings.CACHE_FOLDER / "in use", hours=0.1, size=3_000_000)
    aged(settings.CACHE_FOLDER / "images.lock", hours=100)
    tidy_host()
    assert names(settings.CACHE_FOLDER) == ["images.lock", "in use"]


def test_drafts_go_after_a_day(settings):
    uploading = settings.FILE_UPLOAD_TEMP_DIR
    (uploading / "check").mkdir()
    for path in (uploading / "check" / "0", uploading / "check", uploading / "old", settings.CACHE_FOLDER / "draft-1"):
        aged(path, hours=25)
    aged(uploading / "slow", hours=23)
    aged(settings.CACHE_FOLDER / "truth", hours=25)
    tidy_host()
    assert (names(uploading), names(settings.CACHE_FOLDER)) == (["slow"], ["truth"])


def test_a_fill_that_fails_leaves_nothing(settings):
    with pytest.raises(ZeroDivisionError):
        cached_file("half", lambda target: target.write(b"half") / 0)
    assert names(settings.CACHE_FOLDER) == []
