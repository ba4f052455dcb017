"""Coordinates are pixels, in every format."""

from evaluation.arrays import Floats
from evaluation.findings import Findings

# Detectors that give fractions of the picture often overshoot its edges a little.
OVERSHOOT = 0.5


def may_be_fractions(coordinates: Floats) -> bool:
    return bool(coordinates.max() < 1 + OVERSHOOT and coordinates.min() > -OVERSHOOT)


def require_pixels(coordinates: Floats, place: tuple[str, str], findings: Findings) -> None:
    """`coordinates` are those of all files together, and `place` is that of the first."""
    if not may_be_fractions(coordinates):
        return
    low, high = coordinates.min(), coordinates.max()
    advice = "multiply fractions of the picture by its width and height"
    if low >= 0 and high <= 1:
        findings.refuse(*place, f"this and every other coordinate lies from 0 to 1; expected pixels, so {advice}")
    findings.warn(f"Every coordinate lies from {low:g} to {high:g}. They are read as pixels, so {advice}.")
