"""`python -m benchmarks [GROUP...]`: prints the figures as Markdown tables."""

import os
import platform
import signal
import time
from importlib import import_module
from pathlib import Path

import click
import psutil

from benchmarks.report import Report
from benchmarks.stage import MODES
from evaluation.registry import protocol_names

GROUPS = (
    *("cli", "tiny", "peers", "library", "shapes", "tenfold", "audit"),
    *("uploads", "busy", "results", "burst", "boards", "pages", "demo", "operations", "storage", "paper"),
)


@click.command()
@click.argument("groups", nargs=-1, type=click.Choice(GROUPS))
@click.option("--seed", default=0, show_default=True, type=click.IntRange(0), help="Of all generated inputs.")
@click.option("--protocol", "protocols", multiple=True, type=click.Choice(protocol_names()), help="Narrows `cli`.")
@click.option("--mode", type=click.Choice(list(MODES)), help="Measures a site in this mode alone.")
def main(groups: tuple[str, ...], seed: int, protocols: tuple[str, ...], mode: str | None) -> None:
    """Run these groups of benchmarks, or all. Exits with 1 if a case broke; a missed target is no error."""
    click.echo(f"{_hardware()} Seed {seed}. Load average at the start: {os.getloadavg()[0]:.1f}.")
    # Either signal then stops the sites and servers that a group has started.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    report = Report(mode)
    for name in groups or GROUPS:
        started = time.monotonic()
        with report.guarding(f"The rest of `{name}`"):
            narrowing = {"protocols": protocols} if name == "cli" else {}
            import_module(f"benchmarks.groups.{name}").run(report, seed, **narrowing)
        click.echo(f"[{name} took {time.monotonic() - started:.0f} s]", err=True)
    click.echo(f"\n{report.summary()}")
    raise SystemExit(report.has_failures)


def _hardware() -> str:
    cores, memory = os.cpu_count(), psutil.virtual_memory().total / 2**30
    facts = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.partition(":")[2].strip() for line in facts if line.startswith("model name")]
    processor = models[0] if models else platform.machine()
    return f"{processor}, {cores} cores, {memory:.0f} GB, {platform.system()}, Python {platform.python_version()}."


if __name__ == "__main__":
    main()
