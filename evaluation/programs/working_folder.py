"""Programs open their models by relative path, so the working folder mirrors what lies beside them."""

import re
import shlex
from pathlib import Path

from evaluation.limits import MEGABYTE
from evaluation.protocol import Invocation
from evaluation.sandbox.mounts import SETUP_MEGABYTES
from evaluation.sandbox.output import UNTOUCHED_TIME

PROGRAM, IMAGES, LISTS, OUTPUT = "/program", "/images", "/input", "/output"
# These bounds keep an upload from making the sandbox's start fail, which would count as our fault.
MOST_LINKS = 200
MOST_COPIES = 30
COPIED_BYTES = SETUP_MEGABYTES * MEGABYTE // 2
# Such a file may be a result or a log that its author left in the zip, and that the program will overwrite.
REWRITTEN = re.compile(r"[\w .-]+\.(csv|tsv|txt|json|xml|log)", re.IGNORECASE)


def placeholder_paths(invocation: Invocation) -> dict[str, str]:
    """The path inside the sandbox for each placeholder that stands for one."""
    list_file, result_file = f"{LISTS}/{invocation.list_name}", f"{OUTPUT}/{invocation.result_name}"
    return {"images": IMAGES, "list": list_file, "output": OUTPUT, "result": result_file}


def mirror_program(program: Path, executable: str, invocation: Invocation) -> tuple[dict[str, str], str]:
    """Links to make in the working folder, and a script that copies in the files that must be writable."""
    home = (program / executable).parent
    entries = {path.name: path for folder in (program, home) for path in sorted(folder.iterdir())[:MOST_LINKS]}
    reserved = (invocation.result_name.lower(), invocation.list_name.lower())
    entries = {name: path for name, path in entries.items() if name.lower() not in reserved}
    copied = _to_copy([path for path in entries.values() if path.parent == home])
    links = {
        f"{OUTPUT}/{name}": f"{PROGRAM}/{path.relative_to(program)}"
        for name, path in entries.items()
        if name not in copied
    }
    links[f"{OUTPUT}/{invocation.list_name}"] = f"{LISTS}/{invocation.list_name}"
    if not copied:
        return links, ":"
    folder, names = shlex.quote(f"{PROGRAM}/{home.relative_to(program)}"), shlex.join(copied)
    return links, f"(cd {folder}; cp -- {names} {OUTPUT}; cd {OUTPUT}; touch -d @{UNTOUCHED_TIME} -- {names})"


def _to_copy(paths: list[Path]) -> list[str]:
    files = (path for path in paths if REWRITTEN.fullmatch(path.name) and not path.is_symlink() and path.is_file())
    sizes = {path.name: path.stat().st_size for path in files}
    copied, total = [], 0
    for name in sorted(sizes, key=sizes.__getitem__)[:MOST_COPIES]:
        total += sizes[name]
        if total <= COPIED_BYTES:
            copied.append(name)
    return copied
