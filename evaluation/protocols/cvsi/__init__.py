"""CVSI: which of 15 scripts a word in a video frame is written in."""

from evaluation.protocols.cvsi.protocol import Cvsi

__all__ = ["Cvsi"]
