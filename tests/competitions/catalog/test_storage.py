import hashlib
import threading
from contextlib import ExitStack

import pytest
from django.core.files.base import ContentFile
from django.db import connection, transaction

from competitions.catalog.models import StoredFile
from competitions.catalog.releasing import delete_files, delete_released, remove_content
from competitions.catalog.serving import attachment
from competitions.catalog.storage import (
    local_path,
    open_stored,
    path_of_location,
    saving_rows,
    store,
    storing,
    write_files,
)
from competitions.jobs.models import PendingFile
from tests.competitions.cast import api_of, browser_of
from tests.competitions.catalog.stored import NOISE, padded

pytestmark = pytest.mark.django_db
TEXT = "".join(f"{number},word\n" for number in range(200_000)).encode()


def kept(content, name="file", **options):
    with storing([ContentFile(content, name=name)], **options) as [file]:
        return file


def content_of(file):
    with open_stored(StoredFile.objects.get(pk=file.pk)) as opened:
        return opened.read()


def rows(*files):
    return StoredFile.objects.filter(pk__in=[file.pk for file in files])


def test_text_is_compressed_and_comes_back_as_it_came(held):
    file = kept(TEXT)
    assert held()[file.location] < len(TEXT) / 5
    assert (content_of(file), file.size, file.sha256) == (TEXT, len(TEXT), hashlib.sha256(TEXT).hexdigest())


@pytest.mark.parametrize("content", [NOISE, b"small", b""], ids=["compressed", "small", "empty"])
def test_what_would_gain_nothing_lies_there_as_it_came(content):
    assert path_of_location(kept(content).location).read_bytes() == content


def test_a_file_that_is_read_in_place_never_shares_a_compressed_copy():
    kept(TEXT)
    assert local_path(store(ContentFile(TEXT, name="images.zip")).key).read_bytes() == TEXT


def test_the_download_of_a_compressed_file_resumes(rf):
    response = attachment(kept(TEXT), rf.get("/", headers={"Range": "bytes=1500000-"}))
    assert (response.status_code, response.getvalue()) == (206, TEXT[1_500_000:])
    assert int(response["Content-Length"]) == len(TEXT) - 1_500_000


def test_a_compressed_file_that_is_cut_short_is_not_taken_for_whole():
    file = kept(TEXT)
    path = path_of_location(file.location)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(OSError, match=f"of {len(TEXT):,}"):
        content_of(file)


def test_an_identical_entry_costs_nothing_more_and_shows_only_its_own_name(held, cast, settings):
    cast.submit(files=[padded()])
    before, cached = held(), set(settings.CACHE_FOLDER.iterdir())
    again = padded()
    again.name = "mine.json"
    copy = cast.submit(by=cast.rival, files=[again])
    assert (copy.status, held(), set(settings.CACHE_FOLDER.iterdir())) == ("scored", before, cached)
    reply = api_of(cast.rival).get(f"/api/v1/submissions/{copy.pk}/files")
    assert (reply.filename, reply.getvalue()) == ("mine.json", padded().read())
    assert browser_of(cast.organizer).get(f"/submissions/{copy.pk}/result/").status_code == 200


def test_scoring_leaves_no_unpacked_copy_on_the_host(cast, settings, tmp_path):
    settings.CACHE_FOLDER = tmp_path
    assert cast.submit(files=[padded()]).status == "scored"
    assert [path.name.partition("-")[0] for path in tmp_path.iterdir()] == ["truth"]


def test_until_the_sender_is_answered_known_content_is_treated_like_new_content(held):
    kept(TEXT)
    size = sum(held().values())
    kept(TEXT)
    assert sum(held().values()) == 2 * size
    delete_released()
    assert sum(held().values()) == size


def test_equal_files_of_one_upload_are_stored_once(held):
    with storing([ContentFile(TEXT, name=name) for name in "abc"]) as files:
        pass
    delete_released()
    assert (len(held()), [content_of(file) for file in files]) == (1, [TEXT] * 3)


def test_shared_content_goes_with_its_last_file(held):
    first, second = kept(TEXT), kept(TEXT, encoding="gbk")
    delete_files(rows(first))
    delete_released()
    assert (content_of(second), list(held())) == (TEXT, [second.location])
    remove_content(rows(second))
    delete_released()
    assert (held(), PendingFile.objects.count()) == ({}, 0)


@pytest.mark.parametrize("is_swept", [False, True])
def test_content_that_is_reclaimed_during_an_upload_is_not_shared(held, is_swept):
    old = kept(TEXT)
    written = write_files([ContentFile(TEXT, name="new")], ExitStack())
    with saving_rows(written, ExitStack()) as [new]:
        remove_content(rows(old))
        if is_swept:
            delete_released()
    delete_released()
    assert (content_of(new), list(held())) == (TEXT, [new.location])


def test_content_that_storage_has_lost_is_not_shared(held):
    path_of_location(kept(TEXT).location).unlink()
    new, newer = kept(TEXT), kept(TEXT)
    delete_released()
    assert (content_of(new), content_of(newer), len(held())) == (TEXT, TEXT, 1)


def test_a_deletion_that_was_cut_off_is_finished_later(held, monkeypatch):
    remove_content(rows(kept(TEXT)))
    with monkeypatch.context() as killed, pytest.raises(SystemExit):
        killed.setattr("os.remove", exit)
        delete_released()
    assert len(held()) == 1
    delete_released()
    assert (held(), PendingFile.objects.count()) == ({}, 0)


@pytest.mark.django_db(transaction=True)
def test_uploads_and_reclaiming_side_by_side_lose_nothing_and_leave_nothing(held):
    read = []

    def store_and_reclaim():
        try:
            for _ in range(15):
                file = kept(NOISE)
                delete_released()
                read.append(content_of(file) == NOISE)
                with transaction.atomic():
                    delete_files(rows(file))
        finally:
            connection.close()

    threads = [threading.Thread(target=store_and_reclaim) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    delete_released()
    assert (read, held(), PendingFile.objects.count()) == ([True] * 60, {}, 0)
