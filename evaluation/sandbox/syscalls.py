"""A seccomp filter, in the classic BPF form that bubblewrap loads."""

import errno
import struct

# AUDIT_ARCH_X86_64, AUDIT_ARCH_I386 and AUDIT_ARCH_AARCH64, in the order of the numbers below.
ARCHITECTURES = (0xC000003E, 0x40000003, 0xC00000B7)
DENIED = {
    # These hold memory that shows in no process and no folder.
    "memfd_create": (319, 356, 279),
    "memfd_secret": (447, 447, 447),
    "shmget": (29, 395, 194),
    "msgget": (68, 399, 186),
    "semget": (64, 393, 190),
    "ipc": (None, 117, None),
    # These could take over the sandbox's first process, whose death ends the run.
    "ptrace": (101, 26, 117),
    "process_vm_writev": (311, 348, 271),
    "pidfd_getfd": (438, 438, 438),
    # Keyrings are inherited from the worker, and shared between runs.
    "add_key": (248, 286, 217),
    "request_key": (249, 287, 218),
    "keyctl": (250, 288, 219),
    # Large parts of the kernel that no classifier needs.
    "bpf": (321, 357, 280),
    "io_uring_setup": (425, 425, 425),
    "perf_event_open": (298, 336, 241),
    "userfaultfd": (323, 374, 282),
    "syslog": (103, 103, 116),
}
LINKS = {"symlink": (88, 83, None), "symlinkat": (266, 304, 36)}
SOCKET = (41, 359, 198)
# The one kind of socket that reaches out of a network namespace, to a virtual machine's host.
AF_VSOCK = 40
IOCTL = (16, 54, 29)
# On its terminal, these would fake input, and load the kernel's seldom used line disciplines.
TIOCSTI, TIOCSETD = 0x5412, 0x5423
FIRST_X32_CALL = 0x40000000

LOAD, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x15, 0x35, 0x06
NUMBER, ARCHITECTURE, FIRST_ARGUMENT, SECOND_ARGUMENT = 0, 4, 16, 24
ALLOW = 0x7FFF0000
# "Not implemented" makes libraries fall back on older system calls.
DENY = 0x00050000 | errno.ENOSYS


def seccomp_filter(*, allows_links: bool = True, has_devices: bool = False) -> bytes:
    denied = DENIED if allows_links else DENIED | LINKS
    if has_devices:
        # CUDA does not start without it: https://github.com/NVIDIA/OpenShell/issues/1696
        denied = {name: numbers for name, numbers in denied.items() if name != "memfd_create"}
    deny = _step(RETURN, DENY)
    steps = [_step(LOAD, ARCHITECTURE)]
    for column, architecture in enumerate(ARCHITECTURES):
        checks = [_step(LOAD, NUMBER), _step(IF_AT_LEAST, FIRST_X32_CALL, else_skip=1), deny]
        for numbers in denied.values():
            if (number := numbers[column]) is not None:
                checks += [_step(IF_EQUAL, number, else_skip=1), deny]
        checks += _deny_values(SOCKET[column], FIRST_ARGUMENT, [AF_VSOCK])
        checks += _deny_values(IOCTL[column], SECOND_ARGUMENT, [TIOCSTI, TIOCSETD])
        checks.append(_step(RETURN, ALLOW))
        steps += [_step(IF_EQUAL, architecture, else_skip=len(checks)), *checks]
    return b"".join([*steps, deny])


def _deny_values(call: int, argument: int, values: list[int]) -> list[bytes]:
    """Steps that decide on this call, by the lower 32 bits of one argument, and pass over any other."""
    steps = [_step(LOAD, argument)]
    for value in values:
        steps += [_step(IF_EQUAL, value, else_skip=1), _step(RETURN, DENY)]
    return [_step(IF_EQUAL, call, else_skip=len(steps) + 1), *steps, _step(RETURN, ALLOW)]


def _step(code: int, value: int, else_skip: int = 0) -> bytes:
    return struct.pack("=HBBI", code, 0, else_skip, value)
