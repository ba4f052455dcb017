"""`rubric serve --demo` on a throwaway folder."""

import json
import subprocess

from tests.stack.browser import sign_in
from tests.stack.services import wait_until
from tests.stack.site import Site

FINISH_JOBS = """
from tests.stack.services import wait_until
wait_until(lambda: not Job.objects.exists(), seconds=400, what="the demo's jobs")
"""


class Demo(Site):
    """On entry, every simulated method has its scores and intervals."""

    def __enter__(self):
        with (self.folder / "log").open("w") as log:
            command = [*self.command, "serve", "--demo", f"--port={self.port}"]
            self.server = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)
        try:
            wait_until(lambda: self.server.poll() is not None or "Ctrl+C" in self.log(), seconds=300, what="the demo")
            assert self.server.poll() is None, self.log()
            self.python(FINISH_JOBS)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error):
        self.server.terminate()
        self.server.wait()

    def sign_in(self, page, username):
        passwords = json.loads((self.folder / "data" / "demo-logins.json").read_text())
        sign_in(page, self.url, username, passwords[username])
