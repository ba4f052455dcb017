"""A progress bar for a command's long loops."""

from collections.abc import Collection, Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

Step = TypeVar("Step")


def tracked(steps: Collection[Step], description: str) -> Iterable[Step]:
    """The bar is on standard error, and only if that is a terminal."""
    console = Console(stderr=True)
    # Rich would refresh it from a thread, and a step may fork.
    return track(
        steps, description, auto_refresh=False, console=console, transient=True, disable=not console.is_terminal
    )
