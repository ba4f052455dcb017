"""Cosine distances by scikit-learn, sorted by NumPy a band of queries at a time."""

from benchmarks.peers import Peer
from benchmarks.workloads import typical

# At this size Rubric multiplies in single precision, so distances that are nearly equal may swap.
PEERS = [Peer("scikit-learn and NumPy", typical("retrieval"), "with_sklearn_retrieval", at_most=1, tolerance=1e-6)]
