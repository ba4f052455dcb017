"""Simulated classifiers, from good to blind. They blur the true classes with noise, and see no picture."""

import numpy as np

from evaluation.arrays import Floats, Ints
from evaluation.synthetic.generator import Method

CLASSIFIERS = (
    Method("Simulated strong classifier", "The true classes under light noise.", 0.05),
    Method("Simulated good classifier", "The true classes under some noise.", 0.25),
    Method("Simulated fair classifier", "The true classes under much noise.", 0.45),
    Method("Simulated weak classifier", "The true classes under heavy noise.", 0.65),
    Method("Simulated random guesses", "Noise alone.", 1),
)
# How far the true class stands out from noise of deviation 1. It makes the error rates hold for a dozen classes.
BEST_CLARITY = 3.6


def balanced_classes(count: int, classes: int, random: np.random.Generator) -> Ints:
    """A class for each sample, with all classes equally common."""
    return random.permutation(count) % classes


def class_weights(membership: Floats, method: Method, random: np.random.Generator) -> Floats:
    """`membership` and the weights have a row for each sample and a column for each class. A row's weights sum to 1."""
    by_class = BEST_CLARITY * (1 - method.error_rate) * random.uniform(0.8, 1.2, membership.shape[1])
    weights: Floats = np.exp(membership * by_class + random.normal(size=membership.shape))
    weights /= weights.sum(axis=1, keepdims=True)
    return weights
