"""Turns an empty data folder into the demo site."""

import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from evaluation.sandbox.running import probe
from portal.cli.manage import open_site
from portal.demo.plan import planned_tasks


def install_demo(folder: Path) -> None:
    """Start Django, and add what the demo lacks."""
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 4), mp_context=get_context("spawn")) as pool:
        # Pictures are drawn while the database is being migrated.
        generated = [(task, pool.submit(task.datasets)) for task in planned_tasks()]
        try:
            open_site()
            from portal.demo import site

            site.add_users(folder)
            for task, datasets in generated:
                site.add_task(task, datasets.result())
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
