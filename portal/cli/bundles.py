"""`rubric export` and `rubric import`."""

from pathlib import Path

import click

from evaluation.findings import Refusal
from portal.cli.manage import open_site
from portal.cli.output import whole_or_nothing


@click.command("export")
@click.argument("competition")
@click.argument("file", type=click.Path(dir_okay=False, writable=True, path_type=Path))
@click.option("--with-truth", is_flag=True, help="Add the truth and the split. Keep such a bundle secret.")
@click.option("--with-data", is_flag=True, help="Add the downloads and the images.")
def export_bundle(competition: str, file: Path, with_truth: bool, with_data: bool) -> None:
    """Write a competition's settings and pages to a zip."""
    open_site()
    from competitions.catalog.models import Competition
    from competitions.organizing.bundles import exporting

    found = Competition.objects.filter(slug=competition).first()
    if not found:
        known = ", ".join(Competition.objects.values_list("slug", flat=True)) or "none"
        raise click.ClickException(f"There is no competition {competition!r}. This site has: {known}.")
    with whole_or_nothing(file) as target:
        exporting.export_bundle(found, target, with_truth=with_truth, with_data=with_data)
    if with_truth:
        found.audit_entries.create(action="Exported a bundle with truth", detail="On the command line")
    click.echo(f"Wrote {file}.")


@click.command("import")
@click.argument("file", type=click.Path(exists=True, path_type=Path))
@click.option("--slug", help="A short name other than the bundle's.")
@click.option("--organizer", "username", help="The user who will manage it. Superusers always can.")
@click.option("--publish", is_flag=True, help="Show it to everyone at once.")
def import_bundle(file: Path, slug: str | None, username: str | None, publish: bool) -> None:
    """Make a competition from a bundle, zipped or as a folder."""
    open_site()
    from django.core.exceptions import ValidationError

    from competitions.accounts.models import User
    from competitions.organizing import schedule
    from competitions.organizing.bundles import importing

    organizer = User.objects.filter(username=username, is_staff=True).first()
    if username and not organizer:
        raise click.ClickException(f"There is no organizer {username!r}.")
    try:
        competition = importing.import_bundle(file, organizer=organizer, slug=slug)
    except Refusal as refusal:
        raise click.ClickException(f"The bundle was refused.\n{refusal}") from refusal
    for note in importing.import_notes(competition):
        click.echo(note, err=True)
    if publish:
        try:
            schedule.publish(competition, published=True, actor=None)
        except ValidationError as error:
            reasons = " ".join(error.messages)
            raise click.ClickException(f"Imported {competition.slug}, but did not publish it. {reasons}") from error
    state = "published" if publish else "not published yet"
    click.echo(f"Imported {competition.slug}, at {competition.get_absolute_url()} ({state}).")
