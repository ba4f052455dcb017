from benchmarks.peers import Peer
from benchmarks.workloads import typical

PEERS = [
    Peer("pycocotools", typical("object-detection"), "with_pycocotools", at_most=1 / 20),
    Peer("hotcoco", typical("object-detection"), "with_hotcoco", at_most=2.5),
]
