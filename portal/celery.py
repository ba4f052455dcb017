"""The Celery app that workers run."""

from portal.cli.manage import start_django

start_django()

from competitions.jobs.broker import app  # noqa: E402
from competitions.workers import tasks  # noqa: E402

__all__ = ["app", "tasks"]
