"""`rubric archive`."""

import logging
from pathlib import Path

import click
from rich.console import Console
from rich.progress import Progress, SpinnerColumn

from evaluation.findings import counted
from portal.cli.manage import competition_named, open_site


@click.command()
@click.argument("competition")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--with-data", is_flag=True, help="Add the downloads that are open to everyone.")
@click.option(
    "--entries",
    type=click.IntRange(min=0),
    default=1000,
    show_default=True,
    help="How many entries get a page of their own, the best first. Boards list them all.",
)
def archive(competition: str, folder: Path, with_data: bool, entries: int) -> None:
    """Write a competition's public pages, boards and figures to a new folder, as a site that needs no server."""
    open_site()
    from django.template.defaultfilters import filesizeformat

    from competitions.organizing.static_site.addresses import Scope
    from competitions.organizing.static_site.writing import write_site

    # Django would log each link that the public cannot follow.
    logging.getLogger("django.request").setLevel(logging.ERROR)
    scope = Scope(competition_named(competition), most_entries=entries, with_data=with_data)
    console = Console(stderr=True)
    columns = SpinnerColumn(), "{task.completed:,.0f} files"
    try:
        with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
            task = progress.add_task("", total=None)
            files = write_site(scope, folder, on_file=lambda: progress.advance(task))
    except OSError as error:
        raise click.ClickException(f"{folder} was not written: {error}") from error
    size = filesizeformat(sum(file.stat().st_size for file in files)).replace("\xa0", " ")
    click.echo(f"Wrote {counted(len(files), 'file')}, {size}. Open {folder / 'index.html'}.")
    if scope.left_out_entries:
        click.echo(f"Entries with no page of their own: {len(scope.left_out_entries):,}. Raise --entries to add them.")
    if scope.left_out_downloads:
        click.echo(f"Left out {counted(len(scope.left_out_downloads), 'download')}. Use --with-data to add them.")
