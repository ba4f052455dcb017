"""The sandbox's overhead, a command's start-up, bundles and backups."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.groups.boards import ENTRIES
from benchmarks.measuring import Figure, median_of, process, timed
from benchmarks.report import Report, beside, size
from benchmarks.stage import Stage, empty_site, in_each_mode
from benchmarks.workloads import END_TO_END, FULL
from evaluation.sandbox import running
from evaluation.sandbox.folders import staging_folder
from evaluation.sandbox.types import Caps, Cause, Command
from tests.stack.site import RUBRIC, Site

PROGRAMS = {
    "A program that only writes its result": "echo done > result",
    "A program that computes": "awk 'BEGIN { for (n = 0; n < 2e7; n++) sum += n; print sum }' > result",
    "A program that writes 5,000 files": "seq 5000 | split --lines=1 --suffix-length=4",
}
BARE_DJANGO = "import django.contrib.admin, django.core.management"


def run(report: Report, seed: int) -> None:
    report.table("The sandbox")
    for title, script in PROGRAMS.items():
        with report.guarding(title) as name:
            figure, bare = median_of(partial(_in_sandbox, script)), median_of(partial(_outside, script))
            report.row(name, figure, baseline=beside(figure, "outside it", bare))
    in_each_mode(report, "Commands on a site", lambda stage: _commands(report, stage, seed))


def _in_sandbox(script: str) -> Figure:
    def run_script() -> None:
        outcome = running.run(Command(arguments=["sh", "-c", script]), Caps(), folder)
        assert outcome.cause is Cause.FINISHED, outcome

    with staging_folder() as folder:
        return timed(run_script)


def _outside(script: str) -> Figure:
    with TemporaryDirectory() as folder:
        return timed(lambda: subprocess.run(["sh", "-c", script], cwd=folder, check=True))


def _commands(report: Report, stage: Stage, seed: int) -> None:
    site = stage.site
    stage.add_tasks({"long": END_TO_END.at(FULL, seed)})
    stage.call("furnishing.add_entries", "long", ENTRIES, seed)
    with report.guarding("`rubric manage check`") as name:
        figure = median_of(lambda: _rubric(site, "manage", "check"))
        bare = median_of(lambda: process(sys.executable, "-c", BARE_DJANGO))
        report.row(name, figure, baseline=beside(figure, "importing Django alone", bare))
    bundle, backup = site.folder / "bundle.zip", site.folder / "backup.zip"
    with report.guarding("`rubric backup`") as name:
        figure = _rubric(site, "backup", backup)
        report.row(f"{name}, {ENTRIES:,} entries and full-size truth, into {_size_of(backup)}", figure)
    with report.guarding("`rubric restore` of that") as name, empty_site(stage.mode) as target:
        report.row(name, _rubric(target, "restore", backup))
    with report.guarding("`rubric export --with-truth`") as name:
        figure = _rubric(site, "export", "signs", bundle, "--with-truth")
        report.row(f"{name}, into {_size_of(bundle)}", figure)
    with report.guarding("`rubric import` of that") as name:
        report.row(name, _rubric(site, "import", bundle, "--slug=copy"))


def _rubric(site: Site, *arguments: object) -> Figure:
    return process(RUBRIC, *arguments, environment=site.environment)


def _size_of(path: Path) -> str:
    return size(path.stat().st_size / 2**20)
