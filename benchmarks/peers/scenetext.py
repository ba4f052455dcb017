"""Curved outlines have no peer but quadrilaterals: the same number of words, with 4 points for 14."""

from benchmarks.peers import Peer
from benchmarks.workloads import END_TO_END, UNUSUAL_SHAPES, typical

SHAPES = {(workload.protocol, workload.declared.shape): workload for workload in UNUSUAL_SHAPES}

PEERS = [
    Peer("quads", typical("text-spotting"), SHAPES["text-spotting", "quads"], at_most=2),
    Peer("quads", SHAPES["oov-end-to-end", "curved"], END_TO_END, at_most=2),
]
