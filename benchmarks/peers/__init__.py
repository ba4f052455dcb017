"""The scorers that Rubric is timed beside. Each module here lists one family's in `PEERS`."""

import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.workloads import Workload

# `make bench` installs here the peers that would disturb Rubric's own dependencies.
PEERS_PYTHON = str(Path(sys.prefix) / "peers" / "bin" / "python")


@dataclass(frozen=True)
class Peer:
    name: str
    workload: Workload
    # A module of `benchmarks.programs`. It gets the paths of the truth and of the submission, each a file, a folder or
    # a zip, and prints a JSON object of its scores under Rubric's metric keys.
    # Or another workload, to compare Rubric's times on the two.
    against: str | Workload
    # The target: Rubric's time as a multiple of the peer's. 1 / 20 is twenty times faster.
    at_most: float
    # How far a score may be from the peer's.
    tolerance: float = 1e-9
    python: str = sys.executable
