"""The normalized Levenshtein similarity of answers, which ANLS is the mean of."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance.Levenshtein import normalized_similarity

from evaluation.arrays import Floats
from evaluation.formats.text import collapsed

# A similarity of exactly this counts. As a cutoff, it also spares the distance to a very long answer.
THRESHOLD = 0.5


def comparable(text: str) -> str:
    return collapsed(text.lower())


def similarities(truths: Sequence[str], answer: str) -> list[float]:
    answer = comparable(answer)
    return [normalized_similarity(comparable(truth), answer, score_cutoff=THRESHOLD) for truth in truths]


def matched_items(truths: Sequence[str], answers: Sequence[str]) -> list[tuple[int, int, float]]:
    """Pairs two lists one to one for the highest sum: each pair's two positions and its similarity."""
    from scipy.optimize import linear_sum_assignment  # Slow to import, and few test sets have lists.

    matrix = _item_similarities(truths, answers)
    rows, columns = linear_sum_assignment(matrix, maximize=True)
    return list(zip(rows.tolist(), columns.tolist(), matrix[rows, columns].tolist(), strict=True))


def question_score(truths: list[str], answers: list[str] | None, is_list: bool) -> float:
    if answers is None:
        return 0
    if not is_list:
        return 1 if answers[0] in truths else max(similarities(truths, answers[0]))
    if sorted(truths) == sorted(answers):
        return 1
    return sum(_item_scores(truths, answers)) / max(len(truths), len(answers))


def _item_scores(truths: Sequence[str], answers: Sequence[str]) -> list[float]:
    """Only true items that are closest to the same answer need SciPy, whose import takes longer than a small file."""
    matrix = _item_similarities(truths, answers)
    best: list[float] = matrix.max(axis=1, initial=0).tolist()
    closest = [row.argmax() for row, score in zip(matrix, best, strict=True) if score]
    if len(set(closest)) == len(closest):
        return best
    return [score for *_, score in matched_items(truths, answers)]


def _item_similarities(truths: Sequence[str], answers: Sequence[str]) -> Floats:
    return process.cdist(
        truths, answers, scorer=normalized_similarity, processor=comparable, score_cutoff=THRESHOLD, dtype=np.float64
    )
