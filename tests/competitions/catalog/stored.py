"""Files large enough to be compressed, and what a storage of its own holds."""

import random

import pytest
from django.core.files.base import ContentFile

from tests.competitions.cast import result_file

NOISE = random.Random(0).randbytes(100_000)


def padded(right="123456"):
    """A valid result file of 100 kB."""
    return ContentFile(result_file(right).read() + b" " * 100_000, name="results.json")


def refused(mark="a", *, size=100_000):
    return ContentFile(f"not JSON {mark}".encode().ljust(size), name="results.json")


@pytest.fixture
def held(settings, tmp_path):
    """Gives the size of each file in storage, by location. Ask for it before `cast`."""
    root = settings.MEDIA_ROOT = tmp_path / "files"
    return lambda: {str(path.relative_to(root)): path.stat().st_size for path in root.rglob("*") if path.is_file()}
