"""`rubric try`: runs a program here as the site would, on a task's trial data, and scores it."""

import sys
from pathlib import Path
from typing import Any

import click

from portal.cli.submit import NO_RESULT

USE_THE_SITE = "The site's trial runs it for free: send it with rubric submit --phase and the trial's short name."


@click.command("try")
@click.argument("competition")
@click.argument("task")
@click.argument("program", type=click.Path(exists=True, path_type=Path))
@click.option("--url", envvar="RUBRIC_URL", show_envvar=True, required=True, help="The site's address.")
@click.option("--token", envvar="RUBRIC_TOKEN", show_envvar=True, required=True, help="Your API token.")
@click.option("--phase", default="", help="The trial phase's short name. Default: the first that is open.")
@click.option("--runtime", default="", help="The runtime that the program needs, among those that the task offers.")
@click.option("--output", type=click.Path(file_okay=False, path_type=Path), help="Copy its output into this folder.")
@click.option("--report", type=click.Path(file_okay=False, path_type=Path), help="Write result pages into this folder.")
def try_program(**given: Any) -> None:
    """Run a program here as the site would, on the task's trial data, and score it. Nothing is uploaded.

    Exits with 0 if it worked, 1 if the site would reject it, 3 if the data is refused, and 4 if it cannot run here.
    """
    if sys.platform != "linux":
        click.echo(f"The sandbox needs Linux; on Windows, use WSL 2. {USE_THE_SITE}", err=True)
        raise SystemExit(NO_RESULT)
    from portal.cli.trial_runs import run_trial  # It imports what other systems lack.

    run_trial(**given)
