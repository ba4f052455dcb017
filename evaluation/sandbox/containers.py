"""An unpacked container image as a command's root.

Whatever runs before the clock starts is the host's static BusyBox, which loads nothing from the image.
"""

import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path, PurePosixPath

from evaluation.sandbox.runtimes import merged
from evaluation.sandbox.types import Command, Container, SandboxFault

TOOLS = "/.rubric"
APPLETS = ("sh", "env", "cp", "touch")
USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# The sandbox has its own, so an image's files there are out of a program's reach.
REPLACED = {"dev", "proc", "tmp", "images", "input", "output", "program", "fallback", TOOLS[1:]}
MOST_MOUNTS = 1000
MOST_LINKS = 40


def tool_mounts() -> dict[str, list[str]]:
    busybox = shutil.which("busybox", path="/usr/bin:/bin")
    if not busybox or b"/lib" in head_of(Path(busybox)):
        raise SandboxFault(
            "Container images need a static BusyBox, such as Debian's busybox-static, and there is none."
        )
    links = {f"{TOOLS}/{name}": ["--symlink", "busybox"] for name in APPLETS}
    return {f"{TOOLS}/busybox": ["--ro-bind", busybox], **links}


def root_mounts(container: Container, taken: Sequence[str], accessible: Callable[[Path], str]) -> dict[str, list[str]]:
    """Bubblewrap's arguments for the image's files around the places that are `taken`, by place.

    A folder on the way to such a place is rebuilt from its entries. So nothing is ever mounted through a link of the
    image, which bubblewrap would follow while it still sees the host's files.
    """
    source = accessible(container.root)
    places = {PurePosixPath(place) for place in taken}
    on_the_way = {parent for place in places for parent in place.parents}
    mounts, folders = {}, [PurePosixPath("/")]
    for folder in folders:
        for entry in (container.root / folder.relative_to("/")).iterdir():
            place = folder / entry.name
            if place in places or place.parts[1] in REPLACED:
                continue
            if place not in on_the_way:
                is_link = entry.is_symlink()
                mounts[str(place)] = ["--symlink", os.readlink(entry)] if is_link else ["--ro-bind", f"{source}{place}"]  # noqa: PTH115 (as it is written)
            elif not entry.is_symlink() and entry.is_dir():
                folders.append(place)
            if len(mounts) > MOST_MOUNTS:
                raise SandboxFault(
                    f"The image has over {MOST_MOUNTS:,} entries directly in {' and '.join(map(str, folders))}."
                )
    return mounts


def arguments_in(container: Container, command: Command) -> list[str]:
    """The image's variables are set only as the command starts, since some of them make any program load code."""
    variables = merged(container.environment, command.environment)
    variables["PATH"] = ":".join([variables.get("PATH", USUAL_PATH), "/fallback", *command.program_folders, TOOLS])
    # Given a bare name, BusyBox would prefer its own applet to the image's program.
    program = find_program(container, command.arguments[0], command.folder or command.output) or command.arguments[0]
    assignments = [f"{name}={value}" for name, value in variables.items()]
    return [f"{TOOLS}/env", "--", *assignments, program, *command.arguments[1:]]


def find_program(container: Container, name: str, folder: str = "/") -> str | None:
    """Its path inside, as a shell in `folder` would find it."""
    searched = [""] if "/" in name else container.environment.get("PATH", USUAL_PATH).split(":")
    for place in (str(PurePosixPath(folder, prefix, name)) for prefix in searched):
        path = host_path(container.root, place)
        if path and path.is_file() and path.stat().st_mode & 0o111:
            return place
    return None


def host_path(root: Path, place: str) -> Path | None:
    """What a path inside leads to, if anything. Links are followed as they are inside, so never out of `root`."""
    path, left, links = root, place.split("/"), 0
    while left:
        part = left.pop(0)
        step = (path if path == root else path.parent) if part == ".." else path / part
        if not os.path.lexists(step) or links > MOST_LINKS or (path == root and part in REPLACED):
            return None
        if step.is_symlink():
            target = step.readlink()
            path, left, links = root if target.is_absolute() else path, str(target).split("/") + left, links + 1
        else:
            path = step
    return path


def head_of(path: Path, size: int = 1024) -> bytes:
    with path.open("rb") as stream:
        return stream.read(size)
