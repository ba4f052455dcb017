"""Fixtures of real parts. Each test module here sets `pytestmark = pytest.mark.stack`."""

import pytest

from tests.stack.browser import chromium, strict_page
from tests.stack.services import Postgres, Redis
from tests.stack.site import Site


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="module")
def site(postgres, tmp_path_factory):
    """An empty site on gunicorn, Postgres, Redis and Celery workers, shared by a module's tests."""
    folder = tmp_path_factory.mktemp("site")
    with Redis() as redis, Site(folder, DATABASE_URL=postgres.new_database(), REDIS_URL=redis.url) as site:
        site.start()
        yield site


@pytest.fixture(scope="module")
def browser():
    # Not for the session: while Playwright's event loop runs, Django refuses database queries in this process.
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with strict_page(browser) as page:
        yield page
