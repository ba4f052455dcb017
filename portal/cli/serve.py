"""`rubric serve`: a whole site on one machine."""

import json
import os
import socket
from pathlib import Path

import click

from portal.cli.manage import open_site, require_linux
from portal.data_folder import DEMO_LOGINS, data_folder
from portal.supervisor import Supervisor

HOST = "127.0.0.1"
DEMO_FINISHED = "demo-finished"


@click.command()
@click.option("--demo", is_flag=True, help="Fill the site with synthetic competitions, and print logins.")
@click.option("--port", default=8000, show_default=True, type=click.IntRange(1, 65535))
def serve(demo: bool, port: int) -> None:
    """Migrate, then run the web server, the workers and the scheduler on 127.0.0.1."""
    require_linux()
    _require_free_port(port)
    folder = data_folder(demo=demo)
    os.environ["RUBRIC_DATA"] = str(folder)
    os.environ.setdefault("RUBRIC_URL", f"http://{HOST}:{port}")
    with Supervisor() as supervisor:
        if demo and not (folder / DEMO_FINISHED).exists():
            from portal.demo.installing import install_demo

            click.echo("Generating the demo's synthetic data ...")
            install_demo(folder)
            (folder / DEMO_FINISHED).touch()
        else:
            open_site()
        supervisor.start("web", f"--bind={HOST}:{port}")
        supervisor.start("worker")
        supervisor.wait_for_page(f"http://{HOST}:{port}/healthz")
        supervisor.start("scheduler")
        supervisor.start("programs")
        click.echo("\n".join(_welcome(folder)))
        supervisor.watch()


def _welcome(folder: Path) -> list[str]:
    from competitions.accounts.models import User

    lines = ["", f"Rubric is serving at {os.environ['RUBRIC_URL']}/", f"Its data is in {folder}", ""]
    if (folder / DEMO_LOGINS).exists():
        from portal.demo.installing import needs

        passwords = json.loads((folder / DEMO_LOGINS).read_text())
        lines += ["This is the demo. Sign in with a username and password:"]
        lines += [f"  {username:<12} {password}" for username, password in passwords.items()]
        lines += [f"Files to upload are in {folder / 'samples'}", "", *needs()]
    elif not User.objects.filter(is_superuser=True).exists():
        lines += ["To make the first organizer, run in another terminal: rubric manage createsuperuser", ""]
    return [*lines, "Press Ctrl+C to stop."]


def _require_free_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise click.ClickException(f"Port {port} cannot be used ({reason}). Choose another with --port.") from error
