import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.stack.faults.stage import Stage
from tests.stack.services import Redis
from tests.stack.site import Site

SHORT_LEASE = {"RUBRIC_LEASE_SECONDS": "4"}


@pytest.fixture(scope="package")
def staging(tmp_path_factory, postgres):
    """Builds a stage, whose processes are not started yet. Its site has the unruly plug-in."""
    plugin = tmp_path_factory.mktemp("plugin")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir", "--disable-pip-version-check"]
    source = Path(__file__).with_name("plugin")
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *offline, "--target", plugin, source], check=True)

    @contextmanager
    def build(mode, **options):
        folder = tmp_path_factory.mktemp(mode)
        options = SHORT_LEASE | {"PYTHONPATH": str(plugin), "EMAIL_URL": f"filemail:///{folder}/mail"} | options
        options = {name: value for name, value in options.items() if value is not None}
        if mode == "embedded":
            with Site(folder, **options) as site:
                yield Stage(site)
            return
        with (
            Redis() as redis,
            Site(folder, DATABASE_URL=postgres.new_database(), REDIS_URL=redis.url, **options) as site,
        ):
            yield Stage(site, postgres=postgres, redis=redis)

    return build


@pytest.fixture(scope="package")
def shared_production(staging):
    with staging("production") as stage:
        yield stage


@pytest.fixture(scope="package")
def shared_embedded(staging):
    with staging("embedded") as stage:
        yield stage


@contextmanager
def running(stage):
    stage.start_missing()
    try:
        yield stage
    finally:
        stage.open_gates()
        print(stage.site.log()[-5000:])


@pytest.fixture
def production(shared_production):
    """On Postgres and Redis."""
    with running(shared_production) as stage:
        yield stage


@pytest.fixture(params=["production", "embedded"])
def stage(request):
    with running(request.getfixturevalue(f"shared_{request.param}")) as stage:
        yield stage
