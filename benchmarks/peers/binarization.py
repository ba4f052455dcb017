"""Pillow and doxapy, as a binarization script uses them."""

from benchmarks.peers import PEERS_PYTHON, Peer
from benchmarks.workloads import typical

PEERS = [Peer("Pillow and doxapy", typical("binarization"), "with_doxapy", at_most=1, python=PEERS_PYTHON)]
