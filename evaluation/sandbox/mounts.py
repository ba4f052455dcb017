"""What a command sees of the host: bubblewrap's arguments for files and environment."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from evaluation.limits import MEGABYTE
from evaluation.sandbox import containers
from evaluation.sandbox.runtimes import added_runtime, runtime_folders
from evaluation.sandbox.types import Caps, Command, Container, SandboxFault

# What the distribution's packages install. /usr/local, /usr/src, /opt and most of /etc are the operator's own.
SYSTEM = (
    *("bin", "lib", "lib32", "lib64"),
    # Python's ctypes.util.find_library runs /sbin/ldconfig.
    *("sbin", "usr/sbin"),
    *("usr/bin", "usr/lib", "usr/lib32", "usr/lib64", "usr/libexec", "usr/share"),
    *("etc/alternatives", "etc/ld.so.cache", "etc/fonts", "etc/java-*", "etc/R"),
)
NETWORK = ("etc/resolv.conf", "etc/nsswitch.conf", "etc/hosts", "etc/ssl/certs")
PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
# Process 1 is bubblewrap's: its entry would show host paths, and let the command write to its memory.
# Terminals come from a pool that the whole host shares.
COVERED = ("/proc/1", "/dev/pts")
SYSTEM_PATH = "/usr/bin:/bin"
# Debian has no `python`. These come last in PATH, so that a runtime's own is preferred.
FALLBACKS = {"python": "/usr/bin/python3"}
USER = "sandbox"
USER_ID = 1000
WRITTEN_FILES = {
    "/etc/passwd": f"{USER}:x:{USER_ID}:{USER_ID}::/tmp:/bin/sh\n",
    "/etc/group": f"{USER}:x:{USER_ID}:\n",
    "/etc/hosts": f"127.0.0.1 localhost {USER}\n",
}
# Room in each writable folder for what the setup script puts there.
SETUP_MEGABYTES = 64


def writable_folders(command: Command) -> list[str]:
    return [command.output, "/tmp", "/dev/shm", *command.scratch]


def written_files(command: Command) -> dict[str, str]:
    return {place: text for place, text in WRITTEN_FILES.items() if not (command.has_network and place[1:] in NETWORK)}


def mount_arguments(command: Command, caps: Caps, accessible: Callable[[Path], str]) -> list[str]:
    """`accessible` gives the path by which bubblewrap can open a host folder."""
    runtime = runtime_folders(command.runtime)
    system = [] if command.container else [path for pattern in SYSTEM for path in Path("/").glob(pattern)]
    # A runtime keeps its own path, since its scripts and libraries have that path written in them.
    shown = [path for path in system if not path.is_symlink()]
    shown += [path for path in runtime if not any(path.is_relative_to(folder) for folder in system)]
    masked = list(dict.fromkeys(_masked(shown, command)))
    shown += [path for path in runtime if any(path.is_relative_to(place) for place in masked)]
    size = str((caps.disk_megabytes + SETUP_MEGABYTES) * MEGABYTE + command.copied_bytes)

    mounts = {"/proc": ["--proc"], "/dev": ["--dev"]}
    mounts |= {str(path): ["--symlink", str(path.readlink())] for path in system if path.is_symlink()}
    mounts |= {str(path): ["--ro-bind", accessible(path.resolve())] for path in shown}
    mounts |= {place: ["--ro-bind", accessible(path.resolve())] for place, path in command.inputs.items()}
    mounts |= {
        place: ["--bind", accessible(path.resolve())] for place, path in {**command.shared, **command.kept}.items()
    }
    mounts |= {place: ["--dev-bind", str(path)] for place, path in command.devices.items()}
    if command.has_network:
        mounts |= {f"/{name}": ["--ro-bind-try", f"/{name}"] for name in NETWORK}
    mounts |= {place: ["--size", size, "--tmpfs"] for place in writable_folders(command)}
    mounts |= {place: ["--tmpfs"] for place in (*COVERED, *masked)}
    links = {f"/fallback/{name}": target for name, target in FALLBACKS.items()} | dict(command.links)
    mounts |= {place: ["--symlink", target] for place, target in links.items()}
    if command.container:
        mounts |= containers.tool_mounts()
        mounts |= containers.root_mounts(command.container, [*mounts, *written_files(command)], accessible)

    arguments = [word for place in sorted(mounts) for word in (*mounts[place], place)]
    for place in ("/dev", *COVERED, *masked):
        arguments += ["--remount-ro", place]
    arguments += ["--chdir", command.folder or command.output]
    for name, value in _environment(command, runtime).items():
        arguments += ["--setenv", name, value]
    return arguments


def has_program(name: str, runtime: str) -> bool:
    """Whether a command finds it in its PATH."""
    added = added_runtime(runtime)
    if isinstance(added, Container):
        return bool(containers.find_program(added, name) or containers.find_program(added, FALLBACKS.get(name, name)))
    path = _search_path([added] if added else runtime_folders(runtime))
    return bool(shutil.which(name, path=path) or (name in FALLBACKS and shutil.which(FALLBACKS[name])))


def _search_path(runtime: list[Path]) -> str:
    return ":".join([*(str(prefix / "bin") for prefix in runtime[:1]), SYSTEM_PATH])


def _environment(command: Command, runtime: list[Path]) -> dict[str, str]:
    path = ":".join([_search_path(runtime), "/fallback", *command.program_folders])
    return {
        "PATH": containers.TOOLS if command.container else path,
        "HOME": "/tmp",
        "USER": USER,
        "LANG": "C.UTF-8",
        # A script that is killed at a cap would otherwise lose what it printed.
        "PYTHONUNBUFFERED": "1",
        **{name: os.environ[name] for name in PROXY_VARIABLES if command.has_network and name in os.environ},
        **({} if command.container else command.environment),
    }


def _masked(shown: list[Path], command: Command) -> Iterator[str]:
    for private in _private_folders(command):
        for folder in shown:
            if private == folder.resolve():
                raise SandboxFault(f"{folder} holds the site's own files, so programs cannot be given it as a runtime.")
            if private.is_relative_to(folder.resolve()):
                yield str(folder / private.relative_to(folder.resolve()))


def _private_folders(command: Command) -> list[Path]:
    installed_in = Path(__file__).parents[2]
    is_checkout = (installed_in / "pyproject.toml").exists()
    folders = [installed_in if is_checkout else installed_in / "portal", Path(tempfile.gettempdir()), *command.hidden]
    if data := os.environ.get("RUBRIC_DATA"):
        folders.append(Path(data).expanduser())
    return [folder.resolve() for folder in folders if folder.is_dir()]
