"""`rubric export` and `rubric import`."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import indent

import click

from evaluation.findings import Refusal
from portal.cli.manage import competition_named, open_site
from portal.cli.writing import whole_or_nothing


@click.command("export")
@click.argument("competition")
@click.argument("file", type=click.Path(dir_okay=False, writable=True, path_type=Path))
@click.option("--with-truth", is_flag=True, help="Add the truth and the split. Keep such a bundle secret.")
@click.option("--with-data", is_flag=True, help="Add the downloads and the images.")
def export_bundle(competition: str, file: Path, with_truth: bool, with_data: bool) -> None:
    """Write a competition's settings and pages to a zip."""
    open_site()
    from competitions.organizing.bundles import exporting

    found = competition_named(competition)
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
@click.option("--runtime", default="", help="For a Codabench bundle: the runtime that stands in for its Docker image.")
@click.option(
    "--solution",
    "solutions",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="For a Codabench bundle: a submission to check it with, in place of its own. May be repeated.",
)
@click.option("--update", is_flag=True, help="Apply it to its competition, after showing the differences and asking.")
@click.option("--yes", is_flag=True, help="With --update: do not ask.")
@click.option("--dry-run", is_flag=True, help="With --update: show the differences and check them, and change nothing.")
def import_bundle(
    file: Path,
    slug: str | None,
    username: str | None,
    publish: bool,
    runtime: str,
    solutions: tuple[Path, ...],
    update: bool,
    yes: bool,
    dry_run: bool,
) -> None:
    """Make or update a competition from a bundle of Rubric, Codabench or CodaLab, zipped or as a folder."""
    if update and (publish or solutions):
        raise click.UsageError("--publish and --solution are for a new competition, and not for --update.")
    if (yes or dry_run) and not update:
        raise click.UsageError("--yes and --dry-run go with --update.")
    open_site()
    from django.core.exceptions import ValidationError

    from competitions.accounts.models import User
    from competitions.organizing import schedule
    from competitions.organizing.bundles.opening import import_any_bundle, open_any_bundle
    from portal.cli.updating import update_competition

    organizer = User.objects.filter(username=username, is_staff=True).first()
    if username and not organizer:
        raise click.ClickException(f"There is no organizer {username!r}.")
    try:
        if update:
            with open_any_bundle(file, runtime=runtime) as opened:
                _list("Not carried over", opened.not_carried_over)
                update_competition(opened.bundle, slug=slug, organizer=organizer, yes=yes, dry_run=dry_run)
            return
        imported = import_any_bundle(file, organizer=organizer, slug=slug, runtime=runtime, solutions=solutions)
    except Refusal as refusal:
        raise click.ClickException(f"The bundle was refused.\n{refusal}") from refusal
    competition = imported.competition
    for note in imported.notes:
        click.echo(note, err=True)
    checks = [f"{check.phase}: {check.outcome}\n{indent(check.log, '    ')}".rstrip() for check in imported.checks]
    _list("Checked with a solution", checks)
    _list("Not carried over", imported.not_carried_over)
    if publish:
        try:
            schedule.publish(competition, published=True, actor=None)
        except ValidationError as error:
            reasons = " ".join(error.messages)
            raise click.ClickException(f"Imported {competition.slug}, but did not publish it. {reasons}") from error
    state = "published" if publish else "not published yet"
    click.echo(f"Imported {competition.slug}, at {competition.get_absolute_url()} ({state}).")


def _list(heading: str, items: Sequence[str]) -> None:
    if items:
        click.echo("".join([f"{heading}:\n", *(f"- {item}\n" for item in items)]))
