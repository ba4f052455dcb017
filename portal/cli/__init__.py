"""The `rubric` command."""

import gc
import glob
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import Any

import click

# NumPy reads it as it loads. Scoring gains nothing from these threads, and they spin beside other workers.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# Imported on use, so that `rubric score` starts without Django.
COMMANDS = {
    "score": "portal.cli.scoring:score",
    "check": "portal.cli.scoring:check",
    "audit": "portal.cli.auditing:audit",
    "protocols": "portal.cli.scoring:protocols",
    "submit": "portal.cli.submit:submit",
    "try": "portal.cli.trying:try_program",
    "serve": "portal.cli.serve:serve",
    "run": "portal.cli.processes:run",
    "import": "portal.cli.bundles:import_bundle",
    "export": "portal.cli.bundles:export_bundle",
    "archive": "portal.cli.static_site:archive",
    "report": "portal.cli.report:report",
    "backup": "portal.cli.backups:backup",
    "restore": "portal.cli.backups:restore",
    "manage": "portal.cli.manage:manage",
}


@contextmanager
def kept_from_collector() -> Iterator[None]:
    """For imports and data that live as long as the process. The garbage collector never scans them, even at exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def expand_wildcards(context: click.Context, parameter: click.Parameter, paths: Sequence[str]) -> list[str]:
    """Windows shells leave `~`, `*` and `?` to the program. Brackets stay as they are, as in `results[1].json`."""
    expanded = []
    for path in paths:
        pattern = os.path.expanduser(path).replace("[", "[[]")  # noqa: PTH111 (Path's raises for an unknown user)
        matches = [] if os.path.lexists(path) else sorted(glob.glob(pattern))  # noqa: PTH207 (it may be absolute)
        expanded += matches or [path]
    return expanded


class LazyGroup(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        # On Windows, redirected output is in a code page that lacks most characters.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        # There, click would also expand wildcards and variables in what is no path, such as a description.
        return super().main(*arguments, **options | {"windows_expand_args": False})

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        with kept_from_collector():
            command: click.Command = resolve_name(COMMANDS[cmd_name])
        return command


@click.group(cls=LazyGroup)
@click.version_option(package_name="rubric-portal")
def main() -> None:
    """Score results, and run a portal for document-analysis competitions."""
