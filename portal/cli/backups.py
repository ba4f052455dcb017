"""`rubric backup` and `rubric restore`."""

import signal
from pathlib import Path

import click

from evaluation.findings import counted
from portal.cli.manage import open_database, start_django
from portal.cli.writing import whole_or_nothing


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, writable=True, path_type=Path))
def backup(file: Path) -> None:
    """Copy the database and the files to one zip, while the site runs. It holds the truth: keep it secret."""
    open_database()
    from competitions.organizing.backups.saving import save_backup

    with whole_or_nothing(file) as target:
        contents = save_backup(target)
    click.echo(f"Wrote {file}, with the database and {counted(len(contents.files), 'file')}.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def restore(file: Path) -> None:
    """Check a backup, and load it into an empty site, on SQLite or Postgres."""
    start_django()
    from competitions.organizing.backups.restoring import restore_backup

    # Being told to stop then empties the site again, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    contents, notes = restore_backup(file)
    files = counted(len(contents.files), "file")
    click.echo(f"Restored the site as it was at {contents.created_at:%Y-%m-%d %H:%M:%S} UTC, with {files}.")
    for note in notes:
        click.echo(note)
