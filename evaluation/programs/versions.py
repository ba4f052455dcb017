"""Which Python and which packages a runtime has."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from evaluation.findings import printable
from evaluation.sandbox.folders import staging_folder
from evaluation.sandbox.mounts import has_program
from evaluation.sandbox.running import run
from evaluation.sandbox.types import Caps, Cause, Command

# It imports no package. Old images have a Python without importlib.metadata, or Python 2.
LIST_VERSIONS = """
import json, platform
try:
    from importlib.metadata import distributions
    found = [(each.metadata["Name"], each.version) for each in distributions()][::-1]
except ImportError:
    from pkg_resources import working_set
    found = [(each.project_name, each.version) for each in working_set]
with open("versions", "w") as file:
    json.dump({"python": platform.python_version(), "packages": dict(each for each in found if all(each))}, file)
"""
Text = Annotated[str, Meta(max_length=200)]


class Versions(Struct):
    """Empty if the runtime has no Python, or none that can tell."""

    python: Text = ""
    packages: dict[Text, Text] = {}


def versions_of(runtime: str) -> Versions:
    """Raises SandboxFault."""
    python = "python3" if has_program("python3", runtime) else "python"
    with staging_folder() as folder:
        command = Command(arguments=[python, "-c", LIST_VERSIONS], runtime=runtime)
        if run(command, Caps(seconds=120, output_megabytes=1), folder, only="versions").cause is not Cause.FINISHED:
            return Versions()
        try:
            found = msgspec.json.decode((folder / "versions").read_bytes(), type=Versions)
        except (msgspec.DecodeError, UnicodeError, OSError):
            return Versions()
    return Versions(
        printable(found.python), {printable(name): printable(each) for name, each in found.packages.items()}
    )
