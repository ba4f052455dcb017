"""`rubric serve`: a whole site on one machine."""

import os
import socket

import click

from portal.cli.manage import start_django
from portal.data_folder import data_folder
from portal.supervisor import Supervisor

HOST = "127.0.0.1"


@click.command()
@click.option("--demo", is_flag=True, help="Fill the site with synthetic competitions, and print logins.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
def serve(demo: bool, port: int) -> None:
    """Migrate, then run the web server, the workers and the scheduler on 127.0.0.1."""
    _require_free_port(port)
    folder = data_folder(demo=demo)
    os.environ["RUBRIC_DATA"] = str(folder)
    os.environ.setdefault("RUBRIC_URL", f"http://{HOST}:{port}")
    start_django()
    from django.core.management import call_command

    call_command("migrate", verbosity=0)
    with Supervisor() as supervisor:
        supervisor.start("web", f"--bind={HOST}:{port}")
        for process in ("worker", "programs", "scheduler"):
            supervisor.start(process)
        supervisor.wait_for_page(f"http://{HOST}:{port}/healthz")
        click.echo(f"Rubric is serving at {os.environ['RUBRIC_URL']}/")
        supervisor.watch()


def _require_free_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise click.ClickException(
            f"Port {port} cannot be used ({os.strerror(error.errno or 0)}). Choose another with --port."
        ) from error
