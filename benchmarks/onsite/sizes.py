"""What each step of an entry's life adds to the site's files."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

from django.conf import settings
from django.core.files import File

from competitions.accounts.models import User
from competitions.catalog.models import Phase
from competitions.catalog.setups import create_setup
from competitions.organizing.rescoring import adopt, discard
from competitions.submissions.submitting import Entrant, submit
from competitions.workers.scheduler import run_housekeeping
from tests.competitions.cast import drain


def growth(task: str, files: list[str]) -> list[int]:
    """In bytes: after an entry, after an identical one, and after a rescoring of both that is discarded."""
    totals = [_stored_bytes(), *(_stored_bytes() for _ in _steps(Phase.objects.get(task__slug=task), files))]
    return [later - earlier for earlier, later in pairwise(totals)]


def _steps(phase: Phase, files: list[str]) -> Iterator[None]:
    user = User.objects.get(username="participant")
    for _ in range(2):
        with ExitStack() as stack:
            opened = [File(stack.enter_context(path.open("rb")), path.name) for path in map(Path, files)]
            submit(Entrant(user, user.memberships.get().team, phase), method="Measured", files=opened)
        drain()
        yield
    adopt(phase, create_setup(phase))
    drain()
    discard(phase)
    run_housekeeping()
    yield


def _stored_bytes() -> int:
    return sum(path.stat().st_size for path in Path(settings.MEDIA_ROOT).rglob("*") if path.is_file())
