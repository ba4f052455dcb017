"""What one entry says for and against the truth, for an audit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evaluation.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Boxes:
    """`sides` has four rows: left, top, right and bottom. Two boxes are one object only if their `kinds` agree."""

    samples: Ints
    sides: Floats
    kinds: Ints
    texts: Sequence[str]


@dataclass(frozen=True)
class FieldNames:
    """Named values of the samples, the same for every entry. An empty truth says that the sample lacks the field."""

    samples: Ints
    names: Sequence[str]


@dataclass(frozen=True)
class Votes:
    """An item is a sample, or else one of `objects` or `fields`. One that is neither `right` nor `wrong` has no answer.

    `wrong` lists items, and `answers` has the text that was given for each. `strays` are the false detections.
    """

    truths: Sequence[str]
    right: Bools
    wrong: Ints
    answers: Sequence[str]
    objects: Boxes | None = None
    strays: Boxes | None = None
    fields: FieldNames | None = None

    @classmethod
    def of_texts(cls, truths: Sequence[str], answers: Sequence[str], right: Bools, wrong: Bools) -> "Votes":
        """From an answer for each sample. An empty one is no vote."""
        items = [item for item in np.flatnonzero(wrong).tolist() if answers[item]]
        return cls(truths, right, np.array(items, np.int64), [answers[item] for item in items])
