"""Simulated classifiers, from good to blind. They blur the true classes with noise, and see no picture."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evaluation.arrays import Floats

# How far the true class stands out from noise of deviation 1.
CLASSIFIERS = (
    ("Simulated strong classifier", "The true classes under light noise.", 3.4),
    ("Simulated good classifier", "The true classes under some noise.", 2.7),
    ("Simulated fair classifier", "The true classes under much noise.", 2.0),
    ("Simulated weak classifier", "The true classes under heavy noise.", 1.2),
    ("Simulated random guesses", "Noise alone.", 0.0),
)


class Beliefs(NamedTuple):
    name: str
    description: str
    weights: Floats


def simulate(membership: Floats, random: np.random.Generator) -> Iterator[Beliefs]:
    """`membership` and each classifier's weights have a row for each sample and a column for each class."""
    for name, description, clarity in CLASSIFIERS:
        by_class = clarity * random.uniform(0.8, 1.2, membership.shape[1])
        weights = np.exp(membership * by_class + random.normal(size=membership.shape))
        yield Beliefs(name, description, weights / weights.sum(axis=1, keepdims=True))
