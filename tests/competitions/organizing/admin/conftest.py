import pytest

from tests.competitions.organizing.admin.desk import Desk


@pytest.fixture
def desk(cast):
    return Desk(cast.organizer)
