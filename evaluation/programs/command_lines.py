"""Placeholders in a program's arguments, and an organizer's own command line."""

import re
import shlex
from collections.abc import Mapping, Sequence

from msgspec import structs

from evaluation.findings import Findings, quoted
from evaluation.protocol import Invocation

PLACEHOLDERS = ("images", "list", "output", "result", "command")
PLACEHOLDER = re.compile(r"\{(\w+)\}")
PROGRAM_NAME = re.compile(r"(?:\./)?(\w[\w.-]*)")


def with_command_line(invocations: Sequence[Invocation], line: str) -> list[Invocation]:
    """The protocol's invocations with an organizer's arguments; an empty line changes nothing. Raises Refusal.

    The line is split as a shell would split it, and no shell sees it. A first word such as `classify` names the
    executable, unless the protocol has several commands, whose names tell their results apart.
    """
    findings = Findings()
    try:
        words = shlex.split(line)
    except ValueError as error:
        findings.refuse("", "command line", f"cannot be split into words ({str(error).lower()})")
    if not words:
        return list(invocations)
    expected = ", ".join(f"{{{name}}}" for name in PLACEHOLDERS)
    for name in sorted(set(PLACEHOLDER.findall(line)) - set(PLACEHOLDERS)):
        findings.problem("", "command line", f"has the unknown placeholder {quoted(name)}; expected: {expected}")
    findings.refuse_if_any()
    program = PROGRAM_NAME.fullmatch(words[0])
    arguments = tuple(words[1:] if program or words[0] == "{command}" else words)
    if program and len(invocations) == 1:
        return [structs.replace(invocations[0], command=program[1], arguments=arguments)]
    return [structs.replace(invocation, arguments=arguments) for invocation in invocations]


def filled(arguments: Sequence[str], values: Mapping[str, str]) -> list[str]:
    return [PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), argument) for argument in arguments]
