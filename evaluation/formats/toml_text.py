"""Reads TOML that users wrote."""

import re
import tomllib
from typing import Any

KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
# tomllib's memory grows with the square of the number of parts in a key.
LONG_KEY = re.compile(rf"^[ \t\[]*+(?:{KEY_PART}[ \t]*+\.[ \t]*+){{50}}", re.MULTILINE)


def load_toml(text: str) -> dict[str, Any]:
    """Raises ValueError."""
    if found := LONG_KEY.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise ValueError(f"A key has over 50 parts (at line {line})")
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("Its brackets are nested too deeply") from None
