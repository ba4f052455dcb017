"""Lends a run one of the GPUs in RUBRIC_GPUS.

A sandbox's root is read-only, so the driver's files appear below /gpu. A specification's hooks are never run: links and
search paths stand for them.
"""

import hashlib
import os
import posixpath
import re
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from evaluation.programs.cdi import Edits, GpuFault, find_device, hook_values
from evaluation.sandbox.folders import locked
from evaluation.sandbox.runtimes import merged
from evaluation.sandbox.types import Command

DRIVER = "/gpu"
# Where a driver's libraries look for its kernel module, the bus, and the processors' and memory's layout.
SYSTEM_FACTS = ("module/nvidia*", "module/amdgpu", "bus/pci", "devices/pci*", "devices/system", "devices/virtual/kfd")
SONAME = re.compile(r"^\s+(\S+) -> (\S+)", re.MULTILINE)


class GpusBusy(Exception):
    """Other runs hold all of this host's GPUs."""


@dataclass(frozen=True)
class Gpu:
    """Its files are by their place in the sandbox. `key` is the same under each of a device's names."""

    key: str
    nodes: Mapping[str, Path]
    files: Mapping[str, Path]
    links: Mapping[str, str]
    environment: Mapping[str, str]


def gpu_names() -> list[str]:
    return os.environ.get("RUBRIC_GPUS", "").replace(",", " ").split()


@contextmanager
def free_gpu(cache: Path) -> Iterator[Gpu]:
    """No other process with this `cache` gets it meanwhile. Raises GpusBusy or GpuFault."""
    if not gpu_names():
        raise GpuFault("This worker has no GPU. The site's operator names them in RUBRIC_GPUS.")
    with ExitStack() as stack:
        for gpu in map(read_gpu, gpu_names()):
            lock = cache / "gpus" / gpu.key
            lock.mkdir(parents=True, exist_ok=True)
            with suppress(BlockingIOError):
                stack.enter_context(locked(lock))
                break
        else:
            raise GpusBusy
        yield gpu


def with_gpu(command: Command, gpu: Gpu) -> Command:
    programs = {posixpath.dirname(place) for place in gpu.files if PurePosixPath(place).parent.name in ("bin", "sbin")}
    facts = {str(path): path for pattern in SYSTEM_FACTS for path in Path("/sys").glob(pattern)}
    return replace(
        command,
        devices=gpu.nodes,
        inputs={**command.inputs, **gpu.files, **facts},
        links={**command.links, **gpu.links},
        environment=merged(gpu.environment, command.environment),
        program_folders=[*command.program_folders, *sorted(programs)],
    )


def read_gpu(name: str) -> Gpu:
    """Raises GpuFault."""
    specification, device = find_device(name)
    if device.name == "all" and len(specification.devices) > 1:
        raise GpuFault(f"RUBRIC_GPUS names {name}, and a run gets one GPU; name each, as {specification.kind}=0.")
    edits = [specification.container_edits, device.container_edits]
    nodes = {node.path: Path(node.host_path or node.path) for edit in edits for node in edit.device_nodes}
    mounts = {DRIVER + mount.container_path: Path(mount.host_path) for edit in edits for mount in edit.mounts}
    # A socket leads to a service of the host, and computing needs none.
    files = {place: path for place, path in mounts.items() if not (path.is_socket() or place.endswith("/socket"))}
    if missing := [path for path in (*nodes.values(), *files.values()) if not path.exists()]:
        raise GpuFault(f"{name} needs {missing[0]}, which is not there; generate its CDI specification again.")

    environment = {}
    for variable, _, value in (entry.partition("=") for edit in edits for entry in edit.env):
        is_mounted = value.startswith("/") and any(Path(place).is_relative_to(DRIVER + value) for place in files)
        environment[variable] = DRIVER + value if is_mounted else value
    if folders := hook_values(edits, "update-ldcache", "--folder"):
        environment = merged({"LD_LIBRARY_PATH": ":".join(DRIVER + folder for folder in folders)}, environment)
    links = _soname_links(files) | _hook_links(edits)
    own_nodes = sorted(str(nodes[node.path].resolve()) for node in device.container_edits.device_nodes)
    key = hashlib.sha256(repr(own_nodes or name).encode()).hexdigest()
    return Gpu(key, nodes, files, {place: target for place, target in links.items() if place not in files}, environment)


def _hook_links(edits: list[Edits]) -> dict[str, str]:
    links = {}
    for target, _, place in (link.partition("::") for link in hook_values(edits, "create-symlinks", "--link")):
        if place.startswith("/dev/"):
            links[place] = target
        else:
            links[DRIVER + place] = DRIVER + target if target.startswith("/") else target
    return links


def _soname_links(files: Mapping[str, Path]) -> dict[str, str]:
    """Programs ask for libcuda.so.1, and the file has the driver's version in its name. ldconfig would link the two."""
    libraries = {path: PurePosixPath(place) for place, path in files.items() if ".so" in path.name}
    links = {}
    for folder in {path.parent for path in libraries}:
        # With -n and -X it only lists the folder, and changes nothing.
        listing = subprocess.run(["/sbin/ldconfig", "-nXv", folder], capture_output=True, text=True, check=False)
        for soname, name in SONAME.findall(listing.stdout):
            if place := libraries.get(folder / name):
                links[str(place.with_name(soname))] = place.name
    return links
