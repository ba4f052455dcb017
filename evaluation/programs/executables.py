"""Tells from a file's first bytes whether it is a program, and how to start it."""

import codecs
import platform
import re
import struct
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

HEAD_BYTES = 4096
X86, X86_64 = "32-bit x86", "x86-64"
ELF_PROCESSORS = {
    3: X86,
    8: "MIPS",
    21: "PowerPC",
    22: "S/390",
    40: "32-bit ARM",
    62: X86_64,
    183: "ARM64",
    243: "RISC-V",
}
PE_PROCESSORS = {0x14C: X86, 0x8664: X86_64, 0x1C4: "32-bit ARM", 0xAA64: "ARM64"}
HOST_PROCESSORS = {"x86_64": X86_64, "aarch64": "ARM64"}
MACH_O = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe\0\0\0")
LIBRARY = re.compile(r"\.(so(\.\d+)*|dylib)$")
INTERPRETERS = {
    ".py": ("python3",),
    ".sh": ("bash",),
    ".pl": ("perl",),
    ".rb": ("ruby",),
    ".r": ("Rscript",),
    ".jar": ("java", "-jar"),
}
BATCH_FILES = (".bat", ".cmd")


@dataclass(frozen=True)
class Executable:
    """`path` is within the upload. `obstacle` says why it cannot run here, if so."""

    path: str
    is_windows: bool = False
    interpreter: tuple[str, ...] = ()
    obstacle: str = ""


def recognize(path: str, head: bytes, *, wine32: bool) -> Executable | None:
    """None for anything else, such as a model or a library."""
    suffix = PurePosixPath(path).suffix.lower()
    text = head.removeprefix(codecs.BOM_UTF8)
    if LIBRARY.search(path):
        return None
    try:
        if head.startswith(b"\x7fELF"):
            return _linux(path, head)
        if head.startswith(b"MZ"):
            return _windows(path, head, wine32)
    except struct.error:
        return None
    if head.startswith(MACH_O):
        return Executable(path, obstacle="is a macOS program; expected one for Linux or Windows")
    if text.startswith(b"#!") and (interpreter := _shebang(text)):
        return Executable(path, interpreter=interpreter)
    if suffix in BATCH_FILES:
        return Executable(path, is_windows=True, interpreter=("cmd", "/c"))
    return Executable(path, interpreter=INTERPRETERS[suffix]) if suffix in INTERPRETERS else None


def _linux(path: str, head: bytes) -> Executable | None:
    kind, machine = struct.unpack_from(">HH" if head[5:6] == b"\2" else "<HH", head, 16)
    # ET_EXEC, and ET_DYN for position-independent programs.
    if kind not in (2, 3):
        return None
    processor = ELF_PROCESSORS.get(machine, "another processor")
    if (processor, _host()) == (X86, X86_64):
        if b"/lib/ld-linux.so.2" in head and not Path("/lib/ld-linux.so.2").exists():
            obstacle = "is a 32-bit Linux program, and this site has no 32-bit libraries; build it for 64 bits"
            return Executable(path, obstacle=obstacle)
        return Executable(path)
    return Executable(path, obstacle=_wrong_processor("Linux", processor))


def _windows(path: str, head: bytes, wine32: bool) -> Executable | None:
    (start,) = struct.unpack_from("<I", head, 0x3C)
    signature, machine, characteristics, layout = struct.unpack_from("<4sH16xHH", head, start)
    # IMAGE_FILE_DLL
    if signature != b"PE\0\0" or characteristics & 0x2000:
        return None
    # The 15th data directory is the CLR header. The directories start later in PE32+.
    (clr_header,) = struct.unpack_from("<I", head, start + 24 + (112 if layout == 0x20B else 96) + 14 * 8)
    processor = PE_PROCESSORS.get(machine, "another processor")
    if clr_header:
        obstacle = "needs the .NET Framework, which this site does not have; publish it as a self-contained program"
    elif (processor, _host()) == (X86, X86_64):
        obstacle = "" if wine32 else "is a 32-bit Windows program, and this site has no wine32; build it for 64 bits"
    else:
        obstacle = _wrong_processor("Windows", processor)
    return Executable(path, is_windows=True, obstacle=obstacle)


def _shebang(text: bytes) -> tuple[str, ...]:
    """The interpreter is looked up by name: the path is one on its author's machine."""
    words = text[2:].splitlines()[0].decode(errors="replace").split() if text[2:] else []
    if words and PurePosixPath(words[0]).name == "env":
        words = words[2:] if words[1:2] == ["-S"] else words[1:]
    if not words or not "".join(words).isprintable():
        return ()
    name = re.split(r"[/\\]", words[0])[-1].removesuffix(".exe")
    return (re.sub(r"^python3\.\d+$", "python3", name), *words[1:])


def _wrong_processor(system: str, processor: str) -> str:
    return "" if processor == _host() else f"is a {system} program for {processor}; build it for {_host()}"


def _host() -> str:
    return HOST_PROCESSORS.get(platform.machine(), platform.machine())
