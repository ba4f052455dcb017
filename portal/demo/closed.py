"""The demo's closed tasks, which take programs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.resources import files

from evaluation.sandbox.running import probe
from portal.demo import clamm, cvsi
from portal.demo.data import DemoData, Files

TRIAL_SAMPLES = 30
DESCRIPTION = """\
The test set is closed: you send a program, and it is run here on images that you do not see. Try it first in the \
trial phase, which is free and shows the program's log and output. The images are 8-bit BMP files.
"""


@dataclass(frozen=True)
class ClosedTask:
    """It is scored as the task `like` of its competition is."""

    competition: str
    like: str
    generate: Callable[..., DemoData]
    program: str

    @property
    def slug(self) -> str:
        return f"{self.like}-closed"

    def data(self, seed: int) -> tuple[DemoData, DemoData]:
        """For the test phase and for the trial. Neither shares its truth with the task that takes result files."""
        return self.generate(seed + 1, pictures="bmp"), self.generate(seed + 2, pictures="bmp", samples=TRIAL_SAMPLES)

    def sample(self) -> Files:
        return {self.program: files("portal.demo").joinpath("programs", self.program).read_bytes()}


CLOSED_TASKS = (
    ClosedTask("cvsi", "task-6", partial(cvsi.task, 6), "classify_scripts.py"),
    ClosedTask("clamm", "crisp", clamm.crisp, "classify_pages.py"),
)


def needs() -> list[str]:
    """Lines on what these tasks lack on this machine, if anything."""
    obstacle = probe()
    if not obstacle:
        return []
    names = " and ".join(f"{task.competition}/{task.slug}" for task in CLOSED_TASKS)
    return [
        f"The tasks {names} run programs, which needs Linux, bubblewrap and the system's python3",
        f"(apt install bubblewrap python3). Their entries wait until then. {obstacle}",
        "",
    ]
