import hashlib
import io
from types import SimpleNamespace
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import pytest
from django.core.files.base import ContentFile

from competitions.catalog.storage import store
from competitions.organizing.backups import saving
from competitions.workers.scheduler import run_housekeeping
from tests.competitions.cast import make_cast
from tests.competitions.catalog.stored import refused
from tests.competitions.catalog.test_retention import age


@pytest.mark.django_db(transaction=True)
def test_a_file_that_is_reclaimed_during_a_backup_costs_no_second_copy_of_the_others(monkeypatch):
    cast = make_cast()
    cast.submit()
    expired = cast.submit(files=[refused()]).files.get().location
    age(31)
    fetched, stream = [], saving.file_storage.stream

    def reclaim_and_stream(location):
        run_housekeeping()
        fetched.append(location)
        return stream(location)

    monkeypatch.setattr(saving, "file_storage", SimpleNamespace(stream=reclaim_and_stream))
    target = io.BytesIO()
    contents = saving.save_backup(target)
    assert (len(contents.files), sorted(fetched)) == (3, sorted([*contents.files, expired]))
    assert expired.encode() not in ZipFile(target).read("tables/catalog_storedfile.jsonl")


@pytest.mark.django_db(transaction=True)
def test_a_large_file_is_copied_as_it_is(monkeypatch):
    monkeypatch.setattr(saving, "MOST_DEFLATED_BYTES", 100)
    small, large = (store(ContentFile(bytes(size), name="images.zip")).location for size in (100, 101))
    target = io.BytesIO()
    contents = saving.save_backup(target)
    methods = [ZipFile(target).getinfo(f"files/{location}").compress_type for location in (small, large)]
    assert (methods, contents.files[large]) == ([ZIP_DEFLATED, ZIP_STORED], hashlib.sha256(bytes(101)).hexdigest())
