"""Turns the archive of a container image into a root folder, once for each host."""

import platform
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from evaluation.findings import quoted, refuse
from evaluation.limits import MEGABYTE
from evaluation.sandbox.container_tools import SKOPEO, WORK, ImageCaps, run_tool, tool_command
from evaluation.sandbox.containers import TOOLS, head_of, host_path, tool_mounts
from evaluation.sandbox.folder_cache import FolderCache
from evaluation.sandbox.folders import share, staging_folder
from evaluation.sandbox.running import run
from evaluation.sandbox.types import Caps, Command, Container, SandboxFault
from evaluation.stopping import raise_if_stopped

HEAD_BYTES = 2**14
TAR_BLOCK = 512
# What `docker save`, Podman, BuildKit and skopeo put first in an archive.
FIRST_NAME = re.compile(
    rb"(\./)?(blobs[/\0]|oci-layout\0|(index|manifest)\.json\0|repositories\0|(sha256:)?[0-9a-f]{64})"
)
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
PLATFORM = f"linux/{ARCHITECTURES.get(platform.machine())}"
# Since version 25, `docker save` writes both forms. Only Docker's own is sure to name one image and nothing else.
# skopeo 1.9 fails on a gzipped archive of that form, and on an OCI archive unless it may change files' owners.
# It labels every layer as gzip, which umoci takes at its word. Level 0 makes that true at no cost.
CONVERT = f"""
cd {WORK}
if ! tar --list --occurrence=1 --file=/archive/image manifest.json > /dev/null 2>&1; then
    mkdir source
    tar --extract --file=/archive/image --directory=source
    source=oci:source
elif [ "$(head -c 2 /archive/image | od -An -tx1)" = " 1f 8b" ]; then
    gzip --decompress < /archive/image > source
    source=docker-archive:source
else
    source=docker-archive:/archive/image
fi
{SKOPEO} copy --quiet --remove-signatures --format=oci --dest-compress-format=gzip --dest-compress-level=0 \\
    $source oci:layout:image
{SKOPEO} inspect --config --raw oci:layout:image > config.json
chmod -R u+rwX .
rm -rf source
"""
EXTRACT = f"umoci raw unpack --rootless --image=/converted/layout:image {WORK}/root"
CONFIG_MEGABYTES = 4
MOST_CHARACTERS = 30_000


class Settings(Struct, rename="pascal"):
    user: str | None = None
    env: list[str] | None = None
    entrypoint: list[str] | None = None
    cmd: list[str] | None = None
    working_dir: str | None = None


class Config(Struct):
    architecture: str = ""
    os: str = ""
    config: Settings | None = None


class Unpacked(Struct):
    settings: Settings
    megabytes: int
    files: int


def is_image_archive(head: bytes) -> bool:
    """From a file's first HEAD_BYTES."""
    with suppress(zlib.error):
        head = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(head, HEAD_BYTES)
    headers = (head[start : start + TAR_BLOCK] for start in range(0, len(head), TAR_BLOCK))
    return any(header[257:262] == b"ustar" and FIRST_NAME.match(header) for header in headers)


@contextmanager
def open_image(
    name: str, sha256: str, read: Callable[[], Iterable[bytes]], cache: FolderCache, caps: ImageCaps
) -> Iterator[Container]:
    """`sha256` is of the archive, and never one that the image states. Only a host that lacks the image calls `read`.

    Raises Refusal, in which the archive is called `name`, or SandboxFault.
    """
    with cache.opened(f"image-{sha256}", partial(_unpack, name, read, caps)) as folder:
        unpacked = msgspec.json.decode((folder.with_name("image.json")).read_bytes(), type=Unpacked)
        caps.check(name, unpacked.megabytes, unpacked.files)
        yield _container(folder / "root", unpacked.settings)


def _unpack(name: str, read: Callable[[], Iterable[bytes]], caps: ImageCaps, target: Path) -> int:
    # Before any work, and so that a lack of BusyBox is not taken for a fault of the image.
    tool_mounts()
    with staging_folder(target.parent) as staging:
        archive, converted, extracted = staging / "archive", staging / "converted", staging / "extracted"
        convert = tool_command(CONVERT, inputs=[archive])
        _write(read(), archive)
        # For a while, the layers are there in both forms.
        run_tool(convert, converted, name, caps, copies=2)
        (archive / "image").unlink()
        settings = _settings(name, host_path(converted, "config.json"))
        megabytes, files = run_tool(tool_command(EXTRACT, inputs=[converted]), extracted, name, caps)
        if (extracted / "root").is_symlink() or not (extracted / "root").is_dir():
            refuse(name, "", "has no root folder")
        _try_start(name, _container(extracted / "root", settings), staging / "output")
        extracted.rename(target)
    target.with_name("image.json").write_bytes(msgspec.json.encode(Unpacked(settings, megabytes, files)))
    return megabytes


@contextmanager
def open_folder(
    name: str, sha256: str, read: Callable[[], Iterable[bytes]], cache: FolderCache, caps: ImageCaps
) -> Iterator[Path]:
    """Like `open_image`, for a plain tar."""

    def extract(target: Path) -> int:
        with staging_folder(target.parent) as staging:
            arguments = ["tar", "--extract", "--file=/archive/image", f"--directory={WORK}"]
            command = Command(arguments=arguments, inputs={"/archive": _write(read(), staging / "archive")})
            megabytes, _ = run_tool(command, staging / "extracted", name, caps)
            (staging / "extracted").rename(target)
        return megabytes

    with cache.opened(f"folder-{sha256}", extract) as folder:
        yield folder


def _write(chunks: Iterable[bytes], folder: Path) -> Path:
    """The sandbox's user cannot read a stored file itself."""
    folder.mkdir()
    with (folder / "image").open("wb") as stream:
        for chunk in chunks:
            raise_if_stopped()
            stream.write(chunk)
    return share(folder)


def _settings(name: str, path: Path | None) -> Settings:
    try:
        config = msgspec.json.decode(head_of(path, CONFIG_MEGABYTES * MEGABYTE) if path else b"", type=Config)
    except (msgspec.DecodeError, UnicodeError, OSError) as error:
        refuse(name, "", f"has a configuration that cannot be read ({error})")
    if (found := f"{config.os}/{config.architecture}") != PLATFORM:
        refuse(name, "", f"is an image for {quoted(found)}; build it with --platform={PLATFORM}")
    settings = config.config or Settings()
    text = " ".join([*(settings.env or ()), *(settings.entrypoint or ()), settings.working_dir or ""])
    if len(text) > MOST_CHARACTERS or "\0" in text:
        refuse(name, "", f"has a NUL, or over {MOST_CHARACTERS:,} characters, in its ENV, ENTRYPOINT and WORKDIR")
    return settings


def _container(root: Path, settings: Settings) -> Container:
    pairs = (variable.partition("=") for variable in settings.env or ())
    environment = {"HOME": _home(root, settings.user or "0")} | {name: value for name, _, value in pairs if name}
    folder = f"/{settings.working_dir or ''}".replace("//", "/")
    found = host_path(root, folder)
    # Docker would make a folder that is missing, and the image's root cannot be written to.
    folder = folder if found and found.is_dir() else "/output"
    return Container(root, environment, settings.entrypoint or (), settings.cmd or (), folder)


def _home(root: Path, user: str) -> str:
    """That of the image's USER, where `pip install --user` and model downloads put their files."""
    passwd = host_path(root, "/etc/passwd")
    lines = head_of(passwd, 2**14).decode(errors="replace").splitlines() if passwd and passwd.is_file() else []
    for fields in (line.split(":") for line in lines if line.isprintable()):
        if len(fields) == 7 and user.partition(":")[0] in (fields[0], fields[2]) and host_path(root, fields[5]):
            return fields[5]
    return "/tmp"


def _try_start(name: str, container: Container, output: Path) -> None:
    """With none of the image's code. Later, a sandbox that fails to start counts as the site's fault."""
    try:
        run(Command(arguments=[f"{TOOLS}/sh", "-c", ":"], container=container, folder=container.folder), Caps(), output)
    except SandboxFault as fault:
        refuse(name, "", f"cannot be started. {str(fault).rstrip('.')}")
