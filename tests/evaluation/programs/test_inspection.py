import platform
import stat
import struct
from zipfile import ZipInfo

import pytest

from evaluation.findings import Refusal
from evaluation.limits import Limits
from evaluation.programs.inspection import inspect_program
from evaluation.programs.native import NativeExecutable
from evaluation.programs.scripts import Script
from evaluation.programs.unpacking import open_members, unpack
from evaluation.programs.windows import WindowsExecutable
from evaluation.protocol import Invocation
from tests.evaluation.programs.building import zipped
from tests.evaluation.running import written

SCRIPT = "#!/bin/sh\n"


def elf(machine=62, kind=3):
    return b"\x7fELF\2\1".ljust(16, b"\0") + struct.pack("<HH", kind, machine)


def pe(machine=0x8664, flags=0x22, clr=0):
    layout, directories = (0x10B, 96) if machine == 0x14C else (0x20B, 112)
    header = b"PE\0\0" + struct.pack("<H16xHH", machine, flags, layout).ljust(20 + directories + 14 * 8, b"\0")
    return b"MZ".ljust(0x3C, b"\0") + struct.pack("<I", 0x40) + header + struct.pack("<II", clr, clr)


def link(name):
    entry = ZipInfo(name)
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return entry


@pytest.fixture(autouse=True)
def on_x86_64(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")


def inspected(name, content, commands=("Classify",), wine32=False, **limits):
    with written({name: content}) as [source]:
        invocations = [Invocation(command, ()) for command in commands]
        return list(inspect_program(source, invocations, Limits(**limits), wine32=wine32).values())


def refusal(*arguments, **settings):
    with pytest.raises(Refusal) as raised:
        inspected(*arguments, **settings)
    return str(raised.value)


@pytest.mark.parametrize(
    ("name", "content", "kind", "interpreter"),
    [
        ("entry", elf(), NativeExecutable, ()),
        ("entry.exe", pe(), WindowsExecutable, ()),
        ("entry.BAT", "@echo off", WindowsExecutable, ("cmd", "/c")),
        ("entry.cmd", "#!/bin/sh\n", Script, ("sh",)),
        ("entry", "#!/bin/bash -e\r\n", Script, ("bash", "-e")),
        ("entry", "\ufeff#!/usr/bin/env python\r\n", Script, ("python",)),
        ("entry", "#! /usr/bin/env -S python3 -u\n", Script, ("python3", "-u")),
        ("entry", "#!/home/participant/venv/bin/python3.9\n", Script, ("python3",)),
        ("entry.py", "#!C:\\Python\\python.exe\r\n", Script, ("python",)),
        ("entry.py", "print()", Script, ("python3",)),
        ("entry.py", "#!\nprint()", Script, ("python3",)),
    ],
)
def test_single_file_is_recognized(name, content, kind, interpreter):
    [executable] = inspected(name, content)
    assert (executable.path, type(executable), executable.interpreter) == (name, kind, interpreter)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (pe(0x14C), "is a 32-bit Windows program, and this site has no wine32"),
        (pe(0xAA64), "is a Windows program for ARM64; build it for x86-64"),
        (pe(0x14C, clr=72), "needs the .NET Framework"),
        (elf(183), "is a Linux program for ARM64; build it for x86-64"),
        (b"\xcf\xfa\xed\xfe", "is a macOS program"),
        (pe(flags=0x2022), "found no program"),
        (elf(kind=1), "found no program"),
        (b"\x7fELF", "found no program"),
        (b"MZ", "found no program"),
        (b"", "found no program"),
    ],
)
def test_what_cannot_run_is_refused_by_name(content, reason):
    assert refusal("entry", content).startswith(f"entry: {reason}")


def test_32_bit_windows_program_is_accepted_with_wine32():
    assert isinstance(inspected("entry.exe", pe(0x14C), wine32=True)[0], WindowsExecutable)


@pytest.mark.parametrize(
    ("files", "path"),
    [
        ({"entry/v2/CLASSIFY.exe": pe(), "entry/v2/run.sh": SCRIPT, "__MACOSX/._x": ""}, "CLASSIFY.exe"),
        ({"entry\\bin\\only": elf(), "entry\\lib\\libm.so.6": elf(), "entry\\x.dll": pe(flags=0x2000)}, "bin/only"),
        ({"run.py": "", "model.py": "", "vendor/run.py": "", "classify.c": ""}, "run.py"),
        ({"classify": SCRIPT, "classify.py": "", "Icon\r": ""}, "classify"),
        ({"x86/classify.exe": pe(0x14C), "x64/classify.exe": pe()}, "x64/classify.exe"),
    ],
)
def test_executable_is_picked_from_a_zip(files, path):
    assert [executable.path for executable in inspected("entry.ZIP", zipped(files))] == [path]


def test_each_command_gets_its_own_executable_or_is_named_as_missing():
    upload = zipped({"ClassifyEngHinBen.exe": pe(), "classifyenghinori": elf()})
    chosen = inspected("entry.zip", upload, ["ClassifyEngHinOri", "ClassifyEngHinBen"])
    assert [executable.path for executable in chosen] == ["classifyenghinori", "ClassifyEngHinBen.exe"]
    assert refusal("entry.zip", upload, ["ClassifyEngHinGuj"]).endswith('name exactly one "ClassifyEngHinGuj"')


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"../escape": ""}, "leads out of its folder"),
        ({"a\\..\\..\\escape": ""}, "leads out of its folder"),
        ({"/tmp/escape": ""}, "leads out of its folder"),
        ({link("out"): "/tmp"}, "is a link that leads out"),
        ({link("a/out"): "../.."}, "is a link that leads out"),
        ({link("here"): ".", "here/file": ""}, "is also the name of another file or folder"),
        ({"a/b": "", "a/./b": ""}, "is also the name of another file or folder"),
        ({"x" * 256: ""}, "too long"),
    ],
)
def test_unsafe_zip_is_refused(files, reason):
    assert reason in refusal("entry.zip", zipped({"run": SCRIPT} | files))


def test_limits_hold():
    assert "the limit is 1" in refusal("entry.zip", zipped({"run": SCRIPT, "model": ""}), unpacked_files=1)
    assert "the limit is 1 MB" in refusal("entry.zip", zipped({"run": SCRIPT * 2**18}), unpacked_megabytes=1)


def test_links_within_a_zip_work_and_a_chain_of_them_stays_inside(tmp_path):
    files = {"lib/m.so.1": "library", link("lib/m.so"): "m.so.1", link("lib/up"): "..", link("chain"): "lib/up/.."}
    with written({"entry.zip": zipped(files)}) as [source], open_members(source, Limits()) as members:
        folder = unpack(members, tmp_path / "program")
    assert (folder / "lib/m.so").read_text() == "library"
    assert (folder / "chain").resolve().is_relative_to(folder)


def test_names_that_macos_writes_as_unflagged_utf8_are_kept():
    upload = zipped({"entrXXe.py": ""}).replace(b"XX", "é".encode())
    assert inspected("entry.zip", upload)[0].path == "entrée.py"


def test_a_zip_with_no_usable_name_is_refused():
    assert "control characters in their names" in refusal("entry.zip", zipped({"run\x01": elf()}))
