"""`rubric report`."""

from pathlib import Path

import click

from portal.cli.manage import competition_named, open_site
from portal.cli.progress import tracked
from portal.cli.writing import whole_or_nothing


@click.command()
@click.argument("competition")
@click.argument("file", type=click.Path(dir_okay=False, writable=True, path_type=Path))
def report(competition: str, file: Path) -> None:
    """Write the results section of a competition's paper to a zip: LaTeX, figures and CSV. It is all public."""
    open_site()
    from competitions.organizing.report.writing import write_report

    found = competition_named(competition)
    with whole_or_nothing(file) as target:
        write_report(found, target, tracked)
    click.echo(f"Wrote {file}. The first line of its report.tex says how to compile it.")
