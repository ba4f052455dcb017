"""`rubric manage`, and opening the site for the other commands."""

import os
import sys
from typing import TYPE_CHECKING

import click

from portal.cli import kept_from_collector

if TYPE_CHECKING:
    from competitions.catalog.models import Competition

SETTINGS_MODULE = "portal.settings"
NEEDS_LINUX = "A site needs Linux: use a virtual machine or a container. Here, score, check, protocols and submit work."


def require_linux() -> None:
    """The workers rely on how Linux forks. Elsewhere, a site would take uploads and never score them."""
    if sys.platform != "linux":
        raise click.ClickException(NEEDS_LINUX)


def start_django() -> None:
    # On macOS, a site's data can still be backed up, to move it.
    if sys.platform == "win32":
        raise click.ClickException(NEEDS_LINUX)
    import django
    from django.core.exceptions import ImproperlyConfigured

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", SETTINGS_MODULE)
    try:
        with kept_from_collector():
            django.setup()
    except ImproperlyConfigured as error:
        raise click.ClickException(str(error)) from error


def open_database() -> None:
    """Start Django, for a command that cannot wait for the database."""
    from django.db import OperationalError, connection

    start_django()
    try:
        connection.ensure_connection()
    except OperationalError as error:
        raise click.ClickException(f"The database does not answer: {str(error).strip()}") from error


def open_site() -> None:
    """Start Django, on a database that is up to date."""
    from django.core.management import call_command

    open_database()
    call_command("migrate", verbosity=0)


def competition_named(slug: str) -> "Competition":
    from competitions.catalog.models import Competition

    found = Competition.objects.filter(slug=slug).first()
    if not found:
        known = ", ".join(Competition.objects.values_list("slug", flat=True)) or "none"
        raise click.ClickException(f"There is no competition {slug!r}. This site has: {known}.")
    return found


@click.command(context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def manage(arguments: tuple[str, ...]) -> None:
    """Run a Django management command, such as createsuperuser or create_token."""
    from django.core.management import execute_from_command_line

    start_django()
    execute_from_command_line(["rubric manage", *arguments])
