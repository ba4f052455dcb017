"""Prints a run's log while it grows."""

import re

import click

from evaluation.findings import printable

GAP = re.compile(r"\n\[(\d[\d,]{0,20}) bytes left out\]\n")


class LogPrinter:
    """Call it with the whole log so far. A long log loses its middle, so new text is told by its offset."""

    def __init__(self) -> None:
        self._printed = 0

    def __call__(self, log: str) -> None:
        # The last line may be unfinished. A progress bar ends its lines with CR.
        log = log[: max(log.rfind("\n"), log.rfind("\r")) + 1]
        place = 0
        for number, part in enumerate(GAP.split(log)):
            if number % 2:
                place += int(part.replace(",", ""))
                if place > self._printed:
                    click.echo(f"[{place - self._printed:,} bytes left out]")
                    self._printed = place
                continue
            data = part.encode()
            for line in data[self._printed - place :].decode(errors="replace").splitlines():
                click.echo(printable(line.expandtabs()))
            place += len(data)
            self._printed = max(self._printed, place)
