import glob
import os
from collections.abc import Sequence

import click


def expand_wildcards(context: click.Context, parameter: click.Parameter, paths: Sequence[str]) -> list[str]:
    """Windows shells leave `~`, `*` and `?` to the program. Brackets stay as they are, as in `results[1].json`."""
    expanded = []
    for path in paths:
        pattern = os.path.expanduser(path).replace("[", "[[]")  # noqa: PTH111 (Path's raises for an unknown user)
        matches = [] if os.path.lexists(path) else sorted(glob.glob(pattern))  # noqa: PTH207 (it may be absolute)
        expanded += matches or [path]
    return expanded
