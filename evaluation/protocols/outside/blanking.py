"""Stand-ins for the truth. What a scorer says about a submission beside one of these cannot quote the truth."""

import json
import re
from typing import Any

from evaluation.protocols.outside.files import Files

QUOTED_WORD = re.compile(r"""["']([\w -]+)(?=["'])""")
# Enough for the corners of a quadrilateral.
LONGEST_LIST = 8


def emptied(truth: Files) -> Files:
    return {name: _emptied(name, content) for name, content in truth.items()}


def blanked(truth: Files, source: str) -> Files:
    """For scorers that stop at empty truth: JSON keeps one record, with blank values.

    Keys may be truth too, so only those that the scorer's `source` quotes are kept.
    """
    known = set(QUOTED_WORD.findall(source))
    return {name: _blanked(content, known) for name, content in truth.items()}


def _emptied(name: str, content: bytes) -> bytes:
    if not name.lower().endswith(".json"):
        return b""
    return b"[]" if content.lstrip().startswith(b"[") else b"{}"


def _blanked(content: bytes, known: set[str]) -> bytes:
    try:
        return json.dumps(_blank(json.loads(content), known)).encode()
    except (ValueError, RecursionError):
        return b""


def _blank(value: Any, known: set[str]) -> Any:
    if isinstance(value, dict):
        kept = {key: each for key, each in value.items() if key in known}
        if value and not kept:
            kept = {"": next(iter(value.values()))}
        return {key: _blank(each, known) for key, each in kept.items()}
    if isinstance(value, list):
        has_records = any(isinstance(each, dict) for each in value)
        return [_blank(each, known) for each in value[: 1 if has_records else LONGEST_LIST]]
    # "", 0, 0.0, False or None.
    return type(value)()
