"""Compiled programs that the kernel starts itself."""

import platform
import struct
from pathlib import Path
from typing import Self

from evaluation.programs.executables import Executable

X86, X86_64 = "32-bit x86", "x86-64"
HOST_PROCESSORS = {"x86_64": X86_64, "aarch64": "ARM64"}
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
MACH_O = (b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe\0\0\0")
NO_32_BIT_LIBRARIES = "is a 32-bit Linux program, and this site has no 32-bit libraries; build it for 64 bits"


class NativeExecutable(Executable):
    @classmethod
    def recognize(cls, path: str, head: bytes, *, wine32: bool) -> Self | None:
        if head.startswith(MACH_O):
            return cls(path, problem="is a macOS program; expected one for Linux or Windows")
        if not head.startswith(b"\x7fELF") or len(head) < 20:
            return None
        kind, machine = struct.unpack_from(">HH" if head[5] == 2 else "<HH", head, 16)
        # ET_EXEC, and ET_DYN for position-independent programs.
        if kind not in (2, 3):
            return None
        needs_loader = b"/lib/ld-linux.so.2" in head and not Path("/lib/ld-linux.so.2").exists()
        if_32_bit = NO_32_BIT_LIBRARIES if needs_loader else ""
        return cls(path, problem=processor_problem("Linux", ELF_PROCESSORS.get(machine), if_32_bit=if_32_bit))


def processor_problem(system: str, processor: str | None, *, if_32_bit: str) -> str:
    """Empty if this host runs it. An x86-64 host runs 32-bit x86 programs too, unless `if_32_bit` says why not."""
    host = HOST_PROCESSORS.get(platform.machine(), platform.machine())
    if (processor, host) == (X86, X86_64):
        return if_32_bit
    if processor == host:
        return ""
    return f"is a {system} program for {processor or 'another processor'}; build it for {host}"
