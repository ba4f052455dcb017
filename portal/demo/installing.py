"""Turns an empty data folder into the demo site."""

import os
from collections.abc import Collection, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from inspect import getfile
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from zlib import crc32

import click

from evaluation.families import generator_class, starter
from evaluation.registry import load_protocol, protocol_class, protocol_names
from evaluation.sandbox.running import probe
from evaluation.synthetic.generator import AnyGenerator, Dataset, DemoTask
from portal.cli.manage import open_site

# Lists the protocols whose tasks are in the demo.
FINISHED = "demo-finished"
TRIAL_SAMPLES = 30
SHARED_COMPETITION = {
    "slug": "general",
    "title": "Document Analysis Tasks",
    "summary": "The field's common tasks, each scored by its usual rules.",
}


@dataclass(frozen=True)
class PlannedTask:
    """`competition` and `fields` are tables of a manifest, whose keys are the names of the models' fields."""

    competition: dict[str, Any]
    fields: dict[str, Any]
    position: int
    generator_type: type[AnyGenerator]
    declared: DemoTask

    def __str__(self) -> str:
        return f"{self.competition['slug']}/{self.fields['slug']}"

    def datasets(self) -> dict[str, Dataset]:
        """By the phase's slug."""
        trial = {"trial": self._dataset("trial", TRIAL_SAMPLES)} if self.declared.program else {}
        return {"test": self._dataset("test", self.declared.samples), **trial}

    def program(self) -> Path:
        return Path(getfile(self.generator_type)).with_name(self.declared.program)

    def _dataset(self, phase: str, samples: int) -> Dataset:
        protocol = load_protocol(self.fields["protocol"], self.fields.get("options"))
        # Each phase has a seed of its own, so that no two share their truth.
        generator = self.generator_type(protocol, crc32(f"{self}/{phase}".encode()), **self.declared.settings)
        return generator.dataset(samples, pictures=True, wrong_truths=self.declared.wrong_truths)


def planned_tasks(without: Collection[str] = ()) -> list[PlannedTask]:
    """Those of the shared competition come first, which puts it last on the front page."""
    planned = [task for name in protocol_names() if name not in without for task in _tasks_of(name)]
    return sorted(planned, key=lambda task: (task.declared.own_competition, bool(task.declared.program)))


def _tasks_of(protocol: str) -> Iterator[PlannedTask]:
    protocol_type = protocol_class(protocol)
    if not (generator_type := generator_class(protocol_type)):
        return
    manifest = starter(protocol_type)
    entries = manifest.get("tasks", [])
    own = {entry["slug"]: entry for entry in entries if entry["protocol"] == protocol}
    own = own or {protocol: {"slug": protocol, "title": protocol_type.title, "protocol": protocol}}
    for declared in generator_type.demo_tasks:
        entry = own[declared.starter_task or next(iter(own))]
        fields = {name: value for name, value in entry.items() if name != "phases"}
        if declared.own_competition:
            competition, position = manifest, entries.index(entry)
        else:
            competition, position = SHARED_COMPETITION, 0
            fields["slug"] = f"{protocol}-{declared.starter_task}".rstrip("-")
        if declared.program:
            position += len(entries)
            fields |= {"slug": f"{fields['slug']}-closed", "title": f"{fields['title']}, closed"}
        yield PlannedTask(competition, fields, position, generator_type, declared)


def open_demo(folder: Path) -> None:
    """Start Django. The first start makes the demo, and a later one adds the tasks of newly installed protocols."""
    finished = folder / FINISHED
    present = finished.read_text().split() if finished.exists() else []
    if not (tasks := planned_tasks(without=present)):
        open_site()
        return
    click.echo("Generating the demo's synthetic data ...")
    _install(folder, tasks, is_first=not finished.exists())
    finished.write_text("\n".join(sorted({*present, *(task.fields["protocol"] for task in tasks)})))


def _install(folder: Path, tasks: list[PlannedTask], *, is_first: bool) -> None:
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 4), mp_context=get_context("spawn")) as pool:
        # Pictures are drawn while the database is being migrated.
        generated = [(task, pool.submit(task.datasets)) for task in tasks]
        try:
            open_site()
            from portal.demo import certificates, divisions, presentation, site, threads

            site.add_users(folder)
            for task, datasets in generated:
                site.add_task(task, datasets.result())
            # Later, these would bring back what someone has deleted while trying the admin.
            if is_first:
                divisions.add_divisions()
                presentation.add_presentation()
                certificates.add_certificate()
                threads.add_threads()
        finally:
            pool.shutdown(cancel_futures=True)


def needs() -> list[str]:
    """Lines on what the closed tasks lack on this machine, if anything."""
    if not (obstacle := probe()):
        return []
    names = " and ".join(str(task) for task in planned_tasks() if task.declared.program)
    return [
        f"The tasks {names} run programs, which needs Linux, bubblewrap and the system's python3",
        f"(apt install bubblewrap python3). Their entries wait until then. {obstacle}",
        "",
    ]
