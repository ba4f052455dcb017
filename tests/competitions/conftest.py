import pytest

from tests.competitions.cast import make_cast


@pytest.fixture
def cast(db):
    return make_cast()
