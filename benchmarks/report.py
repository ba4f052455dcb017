"""Markdown tables, printed a row at a time."""

import math
import traceback
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import click

from benchmarks.measuring import Figure

COLUMNS = ("Case", "Time", "Peak memory", "Peer or baseline", "Target", "Result")


class Target(NamedTuple):
    text: str
    is_met: bool


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.2f} s"


def size(megabytes: float | None) -> str:
    return f"{math.ceil(megabytes):,} MB" if megabytes else ""


def under(figure: Figure, seconds: float) -> Target:
    return Target(f"under {seconds * 1000:.0f} ms" if seconds < 1 else f"under {seconds:g} s", figure.seconds < seconds)


def within(figure: Figure, megabytes: int) -> Target:
    return Target(f"under {size(megabytes)}", figure.megabytes is not None and figure.megabytes < megabytes)


def at_most(figure: Figure, factor: float, baseline: Figure) -> Target:
    return Target(f"at most {factor:g} x", figure.seconds <= factor * baseline.seconds)


def beside(figure: Figure, name: str, baseline: Figure) -> str:
    """The baseline's figures, and Rubric's time as a multiple of its time."""
    figures = ", ".join(filter(None, [duration(baseline.seconds), size(baseline.megabytes)]))
    return f"{name}: {figures} ({figure.seconds / baseline.seconds:.2f} x)"


@dataclass
class Report:
    # The one kind of site that it covers, if not both.
    mode: str | None = None
    results: Counter[str] = field(default_factory=Counter)

    def table(self, title: str) -> None:
        click.echo(f"\n### {title}\n")
        _print_row(*COLUMNS)
        click.echo("|---|--:|--:|---|---|---|")

    def row(self, case: str, figure: Figure, *targets: Target, baseline: str = "") -> None:
        missed = [target.text for target in targets if not target.is_met]
        result = ""
        if targets:
            self.results["missed" if missed else "met"] += 1
            result = f"**missed**: {', '.join(missed)}" if missed else "met"
        wanted = ", ".join(target.text for target in targets)
        _print_row(case, duration(figure.seconds), size(figure.megabytes), baseline, wanted, result)

    @contextmanager
    def guarding(self, case: str) -> Iterator[str]:
        """A case that breaks gets a row and a traceback on stderr, and the run goes on."""
        try:
            yield case
        except Exception as error:
            traceback.print_exc()
            self.results["failed"] += 1
            _print_row(case, "", "", "", "", f"**failed**: {type(error).__name__}")

    @property
    def has_failures(self) -> bool:
        return self.results["failed"] > 0

    def summary(self) -> str:
        met, missed, failed = (self.results[result] for result in ("met", "missed", "failed"))
        return f"Of the cases with a target, {met} met it and {missed} missed it. Cases that broke: {failed}."


def _print_row(*cells: str) -> None:
    click.echo(f"| {' | '.join(cells)} |")
