"""The processes that score without a site: `rubric score`, and those that it is compared with."""

import sys
from functools import cache
from pathlib import Path

from benchmarks.measuring import Figure, median_of, process
from benchmarks.workloads import Workload
from tests.stack.site import RUBRIC

JSON_LOAD = "import json, sys; kept = [json.load(open(path, encoding='utf-8')) for path in sys.argv[1:]]"
LOADTXT = "import numpy, sys; numpy.loadtxt(sys.argv[1], delimiter=',', skiprows=1, usecols=range(1, int(sys.argv[2])))"


@cache
def rubric_score(workload: Workload) -> Figure:
    truth, submission = workload.files()
    options = [f"--option={name}={value}" for name, value in workload.declared.options.items()]
    limits = [f"--limit={name}={value}" for name, value in workload.limits.items()]
    command = [RUBRIC, "score", workload.protocol, "--truth", truth, submission, "--json", *options, *limits]
    return median_of(lambda: process(*command))


def json_load(workload: Workload) -> Figure:
    return median_of(lambda: process(sys.executable, "-c", JSON_LOAD, *workload.files()))


def loadtxt(workload: Workload) -> Figure:
    matrix = workload.files()[1] / "distances.csv"
    return median_of(lambda: process(sys.executable, "-c", LOADTXT, matrix, workload.count + 1))


@cache
def doctr(truth: Path, submission: Path) -> Figure:
    """Its output is the JSON of its counts."""
    return median_of(lambda: process(sys.executable, "-m", "benchmarks.programs.with_doctr", truth, submission))
