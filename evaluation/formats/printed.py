"""Tells a Python object that was printed by mistake from a value that was meant."""

import re
from collections.abc import Sequence

import numpy as np

from evaluation.findings import Findings, quoted
from evaluation.formats.rows import Place, report_rows

NUMBER = r"[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?+"
STRING = r"""(?:'[^']*+'|"[^"]*+")"""
CALL = r"""(?:np|numpy|torch|jnp|tf)\.\w++\(|(?:[tT]ensor|[aA]rray)\((?:[-\d\[\'"]|True|False|nan|shape=)"""
ITEM = rf"(?:{NUMBER}(?=[,\s\])])|b?{STRING}|{CALL}|(?:True|False|None|true|false|null)\b|\{{|\()"
# Labels such as "[UNK]", "(other)", "[0-9]", "(0, 10]" and "array(s)" are none of these.
PRINTED = re.compile(
    rf"""{CALL}
    | b{STRING}$
    | \[[\[\s]*+(?:{ITEM}.*)?\]$
    | \((?:{NUMBER},\)|b?{STRING},.*\)|(?:{CALL}).*\))$
    | \{{\s*+(?:{STRING}\s*+[:,}}]|{NUMBER}:)|\{{}}$
    | <tf\.Tensor|<[\w.]++\ object\ at\ 0x|<\w++\.\w++:\ .*>$""",
    re.VERBOSE | re.DOTALL,
)


def is_printed_object(text: str) -> bool:
    return PRINTED.match(text) is not None


def complaint(text: str) -> str:
    return f"found {quoted(text)} (a printed Python object); write the value itself, as with .item(), [0] or .decode()"


def report_printed_labels(labels: Sequence[object], place: Place, findings: Findings) -> None:
    """By their form alone, so that the refusal tells nothing of the truth."""
    texts = {label for label in labels if isinstance(label, str)}
    # One label may have single quotes around it, as 'n' does. If all have, they come from `repr`.
    if not all(len(text) > 2 and text[0] == text[-1] == "'" for text in texts):
        texts = set(filter(is_printed_object, texts))
    if texts:
        rows = np.flatnonzero([isinstance(label, str) and label in texts for label in labels])
        report_rows(rows, place, lambda row: complaint(str(labels[row])), findings)


def report_if_all_printed(texts: Sequence[object], place: Place, findings: Findings) -> None:
    """A picture may well show "[1]", but not every picture."""
    if any(texts) and all(isinstance(text, str) and is_printed_object(text) for text in filter(None, texts)):
        row = next(row for row, text in enumerate(texts) if text)
        findings.problem(*place(row), f"in every answer, {complaint(str(texts[row]))}")
