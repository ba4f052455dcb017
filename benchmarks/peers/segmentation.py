"""Pillow and scikit-learn's confusion matrix, a page at a time."""

from benchmarks.peers import Peer
from benchmarks.workloads import typical

PEERS = [Peer("Pillow and scikit-learn", typical("segmentation"), "with_sklearn_segmentation", at_most=1)]
