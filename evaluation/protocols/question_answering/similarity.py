"""The normalized Levenshtein similarity of answers, which ANLS is the mean of."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from evaluation.arrays import Floats

THRESHOLD = 0.5
# With a cutoff, a very long answer costs no more than a short one. A similarity of exactly 0.5 passes it.
SCORING: dict[str, Any] = {"scorer": Levenshtein.normalized_similarity, "score_cutoff": THRESHOLD, "dtype": np.float64}


def comparable(text: str) -> str:
    return " ".join(text.lower().split())


def similarities(truths: Sequence[str], answers: Sequence[str]) -> Floats:
    """Of each truth and the answer at the same position."""
    return np.asarray(process.cpdist(truths, answers, processor=comparable, **SCORING))


def matched_items(truths: Sequence[str], answers: Sequence[str]) -> list[tuple[int, int, float]]:
    """Pairs two lists one to one for the highest sum: each pair's two positions and its similarity."""
    from scipy.optimize import linear_sum_assignment  # Slow to import, and few test sets have lists.

    matrix = process.cdist(truths, answers, processor=comparable, **SCORING)
    rows, columns = linear_sum_assignment(matrix, maximize=True)
    return list(zip(rows.tolist(), columns.tolist(), matrix[rows, columns].tolist(), strict=True))
