"""Fuzzes the API of a throwaway site on Postgres and Redis: python -m benchmarks.fuzz.api [SECONDS]

It needs the extra `fuzz`. It fails on a server error, and on a reply that the API's description does not allow.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from tests.stack.services import Postgres, Redis
from tests.stack.site import Site

SCHEMATHESIS = Path(sys.executable).with_name("schemathesis")
CHECKS = "not_a_server_error,response_schema_conformance,content_type_conformance"
# Two scored entries and a queued one, in a phase that has finals.
FILLING = """
from tests.competitions.cast import make_cast
from tests.competitions.submissions.uploads import split_phase
cast = make_cast()
cast.phase.delete()
cast.phase = split_phase(cast, total_quota=None)
cast.submit(), cast.submit("12", by=cast.rival), cast.queue()
"""
# Invented names would get no further than a 404.
CONFIGURATION = """
[parameters]
"path.competition" = "signs"
"path.task" = "words"
"""


@click.command()
@click.argument("seconds", type=click.IntRange(min=1), default=180)
@click.option("--seed", type=int, default=0)
def main(seconds: int, seed: int) -> None:
    with (
        TemporaryDirectory() as folder,
        Postgres() as postgres,
        Redis() as redis,
        Site(folder, DATABASE_URL=postgres.new_database(), REDIS_URL=redis.url) as site,
    ):
        site.python(FILLING)
        site.start("web", "worker")
        Path(folder, "schemathesis.toml").write_text(CONFIGURATION)
        token = site.rubric("manage", "create_token", "participant").strip()
        options = {
            "--header": f"Authorization: Bearer {token}",
            "--checks": CHECKS,
            "--max-time": seconds,
            "--seed": seed,
            "--max-redirects": 0,
            "--request-timeout": 60,
            # Most other routes would refuse a caller who has left the team.
            "--exclude-path-regex": "/leave$",
        }
        arguments = [f"{name}={value}" for name, value in options.items()]
        ended = subprocess.run([SCHEMATHESIS, "run", f"{site.url}/api/v1/openapi.json", *arguments], cwd=folder)
        if ended.returncode:
            click.echo("".join(line for line in site.log().splitlines(keepends=True) if "Traceback" in line))
    sys.exit(ended.returncode)


if __name__ == "__main__":
    main()
