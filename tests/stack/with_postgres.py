"""Runs a command with DATABASE_URL set to a throwaway Postgres server."""

import subprocess
import sys

from tests.stack.services import Postgres
from tests.stack.site import clean_environment

if __name__ == "__main__":
    with Postgres(fsync=False) as server:
        sys.exit(subprocess.call(sys.argv[1:], env=clean_environment(DATABASE_URL=server.url())))
