import pytest

from tests.competitions.submissions.programs.closed import add_closed_task


@pytest.fixture
def task(cast):
    return add_closed_task(cast.competition)
