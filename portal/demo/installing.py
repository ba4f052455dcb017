"""Turns an empty data folder into the demo site."""

import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from portal.cli.manage import open_site
from portal.demo import clamm, cvsi, evaltex, oov
from portal.demo.closed import CLOSED_TASKS
from portal.demo.data import DemoData

SEED = 2022
GENERATORS: dict[tuple[str, str], Callable[[int], DemoData]] = {
    ("evaltex", "boxes"): evaltex.boxes,
    ("evaltex", "masks"): evaltex.masks,
    **{("cvsi", f"task-{number}"): partial(cvsi.task, number) for number in range(1, 7)},
    ("clamm", "crisp"): clamm.crisp,
    ("clamm", "fuzzy"): clamm.fuzzy,
    ("oov", "end-to-end"): oov.end_to_end,
    ("oov", "cropped-words"): oov.cropped_words,
}


def install_demo(folder: Path) -> None:
    """Start Django, and add what the demo lacks."""
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 4), mp_context=get_context("spawn")) as pool:
        # Pictures are drawn while the database is being migrated.
        generated = {place: pool.submit(generate, SEED) for place, generate in GENERATORS.items()}
        closed = {task: pool.submit(task.data, SEED) for task in CLOSED_TASKS}
        try:
            open_site()
            from portal.demo import site

            site.add_users(folder)
            for (competition, slug), data in generated.items():
                task = site.add_competition(competition).tasks.get(slug=slug)
                if not task.phases.exclude(setup=None).exists():
                    site.fill_task(task, data.result())
            for closed_task, phases in closed.items():
                site.add_closed_task(closed_task, *phases.result())
        finally:
            pool.shutdown(cancel_futures=True)
