"""Table recognition, beside apted as PubTabNet's script uses it."""

from benchmarks.peers import Peer
from benchmarks.workloads import typical

PEERS = [Peer("apted", typical("table-structure"), "with_apted", at_most=1 / 50)]
