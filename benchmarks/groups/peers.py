"""`rubric score` beside the field's own scorers, as whole processes on the same files."""

import json
import pkgutil
from collections.abc import Sequence
from importlib import import_module

from benchmarks import offline, peers
from benchmarks.measuring import Figure, median_of, process
from benchmarks.peers import Peer
from benchmarks.report import Report, Target, at_most, beside, within
from benchmarks.workloads import FULL, Workload, generate

FAMILIES = [module.name for module in pkgutil.iter_modules(peers.__path__) if module.name != "__main__"]


def run(report: Report, seed: int, families: Sequence[str] = ()) -> None:
    report.table("`rubric score` beside the field's scorers")
    for family in families or FAMILIES:
        with report.guarding(family):
            for peer in import_module(f"{peers.__name__}.{family}").PEERS:
                with report.guarding(f"{peer.workload}, beside {peer.name}"):
                    _compare(report, peer, seed)


def _compare(report: Report, peer: Peer, seed: int) -> None:
    workload = peer.workload.at(FULL, seed)
    generate([workload])
    figure = offline.rubric_score(workload)
    if isinstance(peer.against, Workload):
        baseline, agreement = offline.rubric_score(peer.against.at(FULL, seed)), []
    else:
        command = peer.python, "-m", f"benchmarks.programs.{peer.against}", *workload.files()
        baseline = median_of(lambda: process(*command))
        agreement = [_same_scores(figure, baseline, peer.tolerance)]
    speed = at_most(figure, peer.at_most, baseline)
    if peer.at_most < 1:
        speed = Target(f"{1 / peer.at_most:g} x faster", speed.is_met)
    memory = within(figure, workload.declared.megabytes)
    report.row(str(workload), figure, speed, memory, *agreement, baseline=beside(figure, peer.name, baseline))


def _same_scores(figure: Figure, baseline: Figure, tolerance: float) -> Target:
    """A different score is an error, since the times of different work say nothing."""
    ours, theirs = json.loads(figure.output)["metrics"], json.loads(baseline.output)
    if not theirs or not all(abs(ours[key] - score) <= tolerance for key, score in theirs.items()):
        raise ValueError(f"Rubric scores {ours}, and its peer {theirs}.")
    return Target(f"the same {', '.join(f'`{key}`' for key in theirs)}", is_met=True)
