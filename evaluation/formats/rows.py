"""Reports the rows that a check on a whole column has singled out."""

from collections.abc import Callable, Sequence

import numpy as np

from evaluation.arrays import Ints
from evaluation.findings import Findings
from evaluation.limits import Limits

# From a row's position to its file, and its line or JSON path.
Place = Callable[[int], tuple[str, str]]


def report_rows(rows: Ints, place: Place, message: Callable[[int], str], findings: Findings) -> None:
    """Describes only the rows that a refusal has room for, and counts the rest."""
    listed = rows[: findings.room].tolist()
    for row in listed:
        findings.problem(*place(row), message(row))
    findings.count_unlisted(len(rows) - len(listed))


def report_long_texts(texts: Sequence[str], place: Place, limits: Limits, findings: Findings) -> None:
    limit = limits.transcription_characters
    if max(map(len, texts), default=0) > limit:
        report_rows(
            np.flatnonzero([len(text) > limit for text in texts]),
            place,
            lambda row: f"found a transcription of {len(texts[row]):,} characters; the limit is {limit:,}",
            findings,
        )
