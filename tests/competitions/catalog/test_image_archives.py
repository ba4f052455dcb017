from zipfile import ZIP_DEFLATED, ZIP_STORED

import pytest
from django.core.files.base import ContentFile

from competitions.catalog.images.archives import ImageArchive
from competitions.catalog.storage import store
from evaluation.findings import Refusal
from tests.evaluation.formats.test_files import SIZE_AT, with_entry_field
from tests.evaluation.scenes import zipped

pytestmark = pytest.mark.django_db
IMAGES = {"a.png": b"first" * 1000, "b.png": b"", "é/c.png": b"third"}


def read_all(content):
    stored = store(ContentFile(content, name="images.zip"))
    archive = ImageArchive(stored.sha256, stored.name, archive_key=stored.location)
    return {name: archive.read(row) for row, name in enumerate(archive.listing().names)}


@pytest.mark.parametrize("method", [ZIP_STORED, ZIP_DEFLATED])
def test_each_image_comes_back_whole(method):
    assert read_all(zipped(IMAGES, method)) == IMAGES


@pytest.mark.parametrize(
    "content",
    [zipped(IMAGES, ZIP_STORED).replace(b"first", b"worst", 1), with_entry_field(zipped(IMAGES), SIZE_AT, b"\5\0")],
    ids=["damaged", "larger than stated"],
)
def test_an_image_that_is_not_as_the_zip_states_is_refused(content):
    with pytest.raises(Refusal, match=r"a\.png: cannot be read \(its size or checksum"):
        read_all(content)
