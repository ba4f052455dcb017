from benchmarks.peers import PEERS_PYTHON, Peer
from benchmarks.workloads import typical

PEERS = (
    Peer("jiwer", typical("transcription", "lines"), "with_jiwer", at_most=1 / 7),
    Peer("dinglehopper", typical("transcription", "PAGE pages"), "with_dinglehopper", 1 / 20, python=PEERS_PYTHON),
)
