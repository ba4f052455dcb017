"""`python -m benchmarks.peers FAMILY...`: the `peers` group for these families alone."""

import sys

from benchmarks.groups.peers import run
from benchmarks.report import Report

if __name__ == "__main__":
    report = Report()
    run(report, seed=0, families=sys.argv[1:])
    raise SystemExit(report.has_failures)
