"""The sandbox's overhead, a command's start-up, bundles and backups."""

import hashlib
import json
import os
import subprocess
import sys
import tarfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.groups.boards import ENTRIES
from benchmarks.measuring import Figure, median_of, process, timed
from benchmarks.report import Report, at_most, beside, size, under
from benchmarks.stage import Stage, empty_site, in_each_mode
from benchmarks.workloads import END_TO_END, FULL
from evaluation.formats.files import InputFile, Source
from evaluation.limits import MEGABYTE, Limits
from evaluation.programs.container_images import ImageUpload
from evaluation.programs.running import run_program
from evaluation.protocol import Invocation
from evaluation.sandbox import running
from evaluation.sandbox.folders import staging_folder
from evaluation.sandbox.types import Caps, Cause, Command
from tests.evaluation.programs.containers import ARCHITECTURE, CLASSIFY, with_shell, write_tar
from tests.stack.site import RUBRIC, Site

SUMMING = "awk 'BEGIN {{ for (n = 0; n < {steps:.0f}; n++) sum += n; print sum }}' > result"
PROGRAMS = {
    "A program that only writes its result": "echo done > result",
    "A program that computes": SUMMING.format(steps=2e7),
    "A program that writes 5,000 files": "seq 5000 | split --lines=1 --suffix-length=4",
}
IMAGE_MEGABYTES, IMAGE_FILES = 2048, 20_000
BARE_DJANGO = "import django.contrib.admin, django.core.management"


def run(report: Report, seed: int) -> None:
    report.table("The sandbox")
    for title, script in PROGRAMS.items():
        with report.guarding(title) as name:
            figure, bare = median_of(partial(_in_sandbox, script)), median_of(partial(_outside, script))
            report.row(name, figure, baseline=beside(figure, "outside it", bare))
    with report.guarding("A program that computes for a minute") as name:
        script = SUMMING.format(steps=2e7 * 60 / _outside(SUMMING.format(steps=2e7)).seconds)
        figure, bare = _in_sandbox(script), _outside(script)
        report.row(name, figure, at_most(figure, 1.05, bare), baseline=beside(figure, "outside it", bare))
    with report.guarding(f"A 2 GB image of {IMAGE_FILES:,} files") as name, staging_folder() as folder:
        run_image = _image_runner(folder)
        report.row(f"{name}: its first run on a host", timed(run_image))
        figure = median_of(partial(timed, run_image))
        report.row("... a later run, from start to end", figure, under(figure, 1))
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


def _write_image(path: Path) -> None:
    """With its large layer on disk, never in memory."""
    weights, layer = os.urandom(IMAGE_MEGABYTES * MEGABYTE // IMAGE_FILES), path.with_name("layer.tar")
    files = {f"usr/lib/{number // 100}/{number}": weights for number in range(IMAGE_FILES)}
    files |= {f"etc/{number}.conf": b"" for number in range(150)}
    with layer.open("w+b") as stream:
        write_tar(with_shell({"run": CLASSIFY, **files}), stream)
        stream.seek(0)
        rootfs = {"type": "layers", "diff_ids": [f"sha256:{hashlib.file_digest(stream, 'sha256').hexdigest()}"]}
    config = {"architecture": ARCHITECTURE, "os": "linux", "config": {"Entrypoint": ["/run"]}, "rootfs": rootfs}
    manifest = [{"Config": "config.json", "Layers": [layer.name]}]
    with path.open("wb") as stream:
        write_tar({"manifest.json": json.dumps(manifest), "config.json": json.dumps(config)}, stream)
    with tarfile.open(path, "a") as archive:
        archive.add(layer, layer.name)
    layer.unlink()


def _image_runner(folder: Path) -> Callable[[], None]:
    """As a worker runs an upload, whose digest is known. The program only writes its result."""
    _write_image(folder / "image.tar")
    upload = ImageUpload.of(Source("image.tar", folder / "image.tar"))
    invocations, images = [Invocation("run", ("{list}", "{result}"))], {"a": InputFile("a.png", 0, bytes)}
    start = partial(run_program, seed="s", cache=folder / "cache", caps=Caps(), limits=Limits(unpacked_megabytes=4096))

    def run_image() -> None:
        with staging_folder() as destination:
            outcome = start(upload, invocations, images, destination=destination)
        assert outcome.cause is Cause.FINISHED, outcome

    return run_image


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
