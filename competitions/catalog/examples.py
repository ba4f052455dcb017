"""Running an organizer's scorer on their example submission, while they wait."""

import secrets
import time
from dataclasses import dataclass
from typing import Any

from django.core.cache import cache

from competitions.catalog.models import Runtime, StoredFile
from competitions.catalog.prepared import configured_protocol
from competitions.catalog.runtimes import using_runtime
from competitions.catalog.storage import local_sources
from competitions.jobs.models import Job, Priority
from competitions.jobs.queueing import Claim, enqueue
from evaluation import pipeline
from evaluation.findings import Problem, Refusal
from evaluation.protocol import ExampleReport
from evaluation.sandbox.types import SandboxFault

EXAMPLE_JOB = "try_example"
POLL_SECONDS = 0.2
QUEUE_SECONDS = 60
KEPT_SECONDS = 3600


@dataclass(frozen=True)
class ExampleRun:
    """The truth's files are in storage, and may have no rows yet."""

    protocol: str
    options: dict[str, Any]
    limits: dict[str, Any]
    truth_files: list[StoredFile]
    example: StoredFile
    runtime: Runtime | None

    def report(self, scorer_seconds: int) -> ExampleReport:
        """Raises Refusal. Call it outside a transaction: a web container has no sandbox, and asks a worker."""
        try:
            return self.run_here()
        except SandboxFault as fault:
            answer = self._ask_worker(scorer_seconds + QUEUE_SECONDS)
            if isinstance(answer, ExampleReport):
                return answer
            raise Refusal(answer or _not_tried(f"No worker took it up, and this host cannot: {fault}")) from fault

    def run_here(self) -> ExampleReport:
        protocol = configured_protocol(self.protocol, self.options, self.limits)
        with local_sources([self.example, *self.truth_files]) as [example, *sources], using_runtime(self.runtime):
            truth, _ = pipeline.read_truth(protocol, sources)
            return pipeline.try_example(protocol, truth, [example])

    def _ask_worker(self, seconds: float) -> ExampleReport | list[Problem] | None:
        number, deadline = secrets.randbits(62), time.monotonic() + seconds
        cache.set(_question(number), self, KEPT_SECONDS)
        enqueue(EXAMPLE_JOB, [number], priority=Priority.UPLOAD)
        try:
            while time.monotonic() < deadline and not cache.has_key(_answer(number)):
                time.sleep(POLL_SECONDS)
            answer: ExampleReport | list[Problem] | None = cache.get(_answer(number))
            return answer
        finally:
            Job.objects.filter(kind=EXAMPLE_JOB, target=number).delete()
            cache.delete_many([_question(number), _answer(number)])


def work(claim: Claim) -> None:
    answer: ExampleReport | list[Problem] = []
    try:
        if run := cache.get(_question(claim.job.target)):
            answer = run.run_here()
    except Refusal as refusal:
        answer = refusal.problems
    except SandboxFault as fault:
        answer = _not_tried(str(fault))
    claim.finish()
    cache.set(_answer(claim.job.target), answer, KEPT_SECONDS)


def give_up(claim: Claim, fault: str) -> None:
    claim.finish()
    cache.set(_answer(claim.job.target), _not_tried(fault), KEPT_SECONDS)


def _not_tried(reason: str) -> list[Problem]:
    return [Problem("", "example submission", f"could not be scored. {reason}")]


def _question(number: int) -> str:
    return f"example-run:{number}"


def _answer(number: int) -> str:
    return f"example-report:{number}"
