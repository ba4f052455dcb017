"""How a task starts a program, for the worker that runs it and for the page that explains it."""

import shlex
from dataclasses import dataclass

from django.core.cache import caches
from msgspec import structs

from competitions.catalog.models import ScoringSetup, Task
from competitions.catalog.prepared import prepare
from competitions.catalog.site_limits import effective_caps
from evaluation.options import describe
from evaluation.programs.command_lines import PLACEHOLDER, filled, with_command_line
from evaluation.programs.working_folder import placeholder_paths
from evaluation.protocol import Invocation
from evaluation.sandbox.types import Caps

MEANINGS = {
    "images": "The folder of test images, read-only.",
    "list": "A text file with the path of one image on each line.",
    "output": "The working folder. Write your result files here.",
    "result": "The result file to write.",
}


@dataclass(frozen=True)
class Convention:
    """What a task's page says about running programs. `calls` is empty until the task has truth."""

    calls: list[str]
    # The paths in the calls, each with its meaning.
    paths: list[tuple[str, str]]
    caps: list[tuple[str, int | float]]
    runtimes: list[str]


def invocations_of(task: Task, setup: ScoringSetup) -> list[Invocation]:
    """The invocations without their samples, which only a worker needs. A web process loads the truth once."""

    def declared() -> list[Invocation]:
        prepared = prepare(setup)
        return [structs.replace(each, samples=None) for each in prepared.protocol.invocations(prepared.truth)]

    invocations = caches["boards"].get_or_set(f"calls:{setup.cache_key}", declared, timeout=None)
    return with_command_line(invocations or [], task.command_line)


def convention_of(task: Task, setup: ScoringSetup | None) -> Convention:
    calls = invocations_of(task, setup) if setup else []
    caps = effective_caps(task.program_caps)
    return Convention(
        calls=[_written_out(call) for call in calls],
        paths=_paths(calls[0]) if calls else [],
        caps=[(field.label, _plain(getattr(caps, field.name))) for field in describe(Caps)],
        runtimes=task.runtimes,
    )


def _written_out(call: Invocation) -> str:
    return shlex.join([call.command, *filled(call.arguments, placeholder_paths(call) | {"command": call.command})])


def _paths(call: Invocation) -> list[tuple[str, str]]:
    used = PLACEHOLDER.findall(" ".join(call.arguments))
    return [(path, MEANINGS[name]) for name, path in placeholder_paths(call).items() if name in used]


def _plain(number: float) -> int | float:
    return int(number) if number == int(number) else number
