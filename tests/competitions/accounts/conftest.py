import pytest

from tests.competitions.cast import make_user


@pytest.fixture
def member(db):
    return make_user("member")


@pytest.fixture
def operator(db):
    return make_user("operator", is_staff=True, is_superuser=True)
