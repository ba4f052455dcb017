"""`rubric import --update`: showing what a bundle would change, asking, and applying it. It needs Django started."""

import click

from competitions.accounts.models import User
from competitions.catalog.models import Competition, Phase
from competitions.organizing.admin.base import admin_url
from competitions.organizing.bundles.manifest import Bundle
from competitions.organizing.bundles.plan import planning
from competitions.participants.access import organized_competitions


def update_competition(bundle: Bundle, *, slug: str | None, organizer: User | None, yes: bool, dry_run: bool) -> None:
    """Raises Refusal."""
    slug = bundle.manifest.slug = slug or bundle.manifest.slug
    competition = Competition.objects.filter(slug=slug).first()
    if not competition:
        raise click.ClickException(f"There is no competition {slug!r}. Name it with --slug, or leave out --update.")
    if organizer and competition not in organized_competitions(organizer):
        raise click.ClickException(f"{organizer} does not organize {slug}.")
    with planning(bundle, competition, actor=organizer) as plan:
        differences = plan.differences()
        left_alone = ["Left alone, as the bundle does not hold them:", *(f"  {each}" for each in plan.left_alone)]
        for line in [*differences, *(left_alone if plan.left_alone else []), *plan.notes]:
            click.echo(line)
        if not differences:
            click.echo(f"Nothing to change in {slug}.")
            return
        if not (yes or dry_run):
            click.confirm(f"Apply these changes to {slug}?", abort=True)
        plan.apply(dry_run=dry_run)
    if dry_run:
        click.echo("These changes pass every check. Nothing was applied.")
        return
    click.echo(f"Updated {slug}.")
    for phase in Phase.objects.filter(task__competition=competition).exclude(next_setup=None):
        click.echo(
            f"Rescoring {phase.next_setup_id} of {phase} awaits your decision, at {admin_url(phase, 'rescoring')}."
        )
