"""Reads devices from Container Device Interface specifications, such as `nvidia-ctk cdi generate` writes."""

import os
from pathlib import Path

import msgspec
import msgspec.yaml
from msgspec import Struct

from evaluation.findings import quoted
from evaluation.sandbox.types import SandboxFault

# A later folder wins, as the specification says.
USUAL_FOLDERS = "/etc/cdi:/var/run/cdi"
DECODERS = {".json": msgspec.json.decode, ".yaml": msgspec.yaml.decode}


class GpuFault(SandboxFault):
    """The worker has no GPU that it can provide."""


class DeviceNode(Struct, rename="camel"):
    path: str
    host_path: str = ""


class Mount(Struct, rename="camel"):
    host_path: str
    container_path: str


class Hook(Struct):
    args: list[str] = []


class Edits(Struct, rename="camel"):
    env: list[str] = []
    device_nodes: list[DeviceNode] = []
    mounts: list[Mount] = []
    hooks: list[Hook] = []


class Device(Struct, rename="camel"):
    name: str
    container_edits: Edits


class Specification(Struct, rename="camel"):
    kind: str
    devices: list[Device]
    container_edits: Edits = msgspec.field(default_factory=Edits)


def find_device(name: str) -> tuple[Specification, Device]:
    """By its full name, such as nvidia.com/gpu=0. Raises GpuFault."""
    folders = os.environ.get("RUBRIC_CDI_FOLDERS") or USUAL_FOLDERS
    files = [file for folder in folders.split(":") for file in sorted(Path(folder).glob("*"))]
    devices: dict[str, tuple[Specification, Device]] = {}
    unreadable = ""
    for file in (file for file in files if file.suffix in DECODERS):
        try:
            specification = DECODERS[file.suffix](file.read_bytes(), type=Specification)
        except (OSError, msgspec.DecodeError) as error:
            # It may be another vendor's, and of no concern.
            unreadable += f" {file} cannot be read ({' '.join(str(error).split())})."
            continue
        devices |= {f"{specification.kind}={device.name}": (specification, device) for device in specification.devices}
    if name not in devices:
        found = f"the CDI specifications in {folders} have: {', '.join(devices) or 'none'}"
        raise GpuFault(f"RUBRIC_GPUS names {quoted(name)}, and {found}.{unreadable}")
    return devices[name]


def hook_values(edits: list[Edits], hook: str, option: str) -> list[str]:
    """What all calls of a hook give for one option, whether as `--option value` or as `--option=value`."""
    values = []
    for arguments in (each.args for edit in edits for each in edit.hooks if hook in each.args):
        for previous, word in zip(["", *arguments], arguments, strict=False):
            if previous == option or word.startswith(f"{option}="):
                values.append(word.removeprefix(f"{option}="))
    return values
