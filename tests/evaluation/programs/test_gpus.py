"""A made-up device, /dev/zero or /dev/full, with a driver of one library and one tool."""

import json
import re
import socket
import subprocess
from pathlib import Path

import pytest
import yaml

from evaluation.limits import Limits
from evaluation.programs.gpus import GpusBusy, free_gpu, read_gpu, with_gpu
from evaluation.programs.running import run_program
from evaluation.protocol import Invocation
from evaluation.sandbox.running import run
from evaluation.sandbox.types import Caps, Cause, Command, SandboxFault
from tests.evaluation.programs.containers import script_image
from tests.evaluation.running import written

LIBRARIES = "/usr/lib/x86_64-linux-gnu"
USE = """
import ctypes, os, subprocess
print(ctypes.CDLL("libtoy.so.1").answer(), ctypes.CDLL("libtoy.so").answer(), subprocess.getoutput("toy-smi"))
print(sorted(name for name in os.listdir("/dev") if "toy" in name), os.write(os.open("/dev/toy0", os.O_RDWR), b"abc"))
print(os.environ["TOY_VISIBLE_DEVICES"], sorted(os.listdir(os.environ["TOY_FOLDER"])), os.path.exists("/gpu/run"))
print(os.memfd_create("as CUDA does") > 0, os.path.isdir("/sys/devices/system/cpu"), os.path.exists("/sys/fs"))
open("/proc/thread-self/comm", "w").write("named")
"""


def offer_toy_gpus(folder, monkeypatch, names="0", suffix=".yaml"):
    """Writes a specification with the layout that nvidia-ctk gives one. The caller builds the library, if it runs."""
    (folder / "libtoy.so.550.54").touch()
    (folder / "toy-smi").write_text("#!/bin/sh\necho toy-ready\n")
    (folder / "toy-smi").chmod(0o755)
    nodes = [{"path": "/dev/toy0", "hostPath": "/dev/zero"}, {"path": "/dev/toy1", "hostPath": "/dev/full"}]
    devices = {"0": nodes[:1], "1": nodes[1:], "GPU-5a1f": nodes[:1], "all": nodes}
    hooks = [
        ["create-symlinks", "--link", f"libtoy.so.1::{LIBRARIES}/libtoy.so"],
        ["enable-cuda-compat", "--host-driver-version=550.54"],
        ["update-ldcache", f"--folder={LIBRARIES}"],
    ]
    mounts = {"libtoy.so.550.54": LIBRARIES, "toy-smi": "/usr/bin", "socket": "/run/toy"}
    specification = {
        "cdiVersion": "0.5.0",
        "kind": "example.com/gpu",
        "devices": [{"name": name, "containerEdits": {"deviceNodes": own}} for name, own in devices.items()],
        "containerEdits": {
            "env": ["TOY_VISIBLE_DEVICES=void", f"TOY_FOLDER={LIBRARIES}"],
            "deviceNodes": [{"path": "/dev/toyctl", "hostPath": "/dev/null"}],
            "hooks": [{"hookName": "createContainer", "path": "/absent", "args": ["hook", *words]} for words in hooks],
            "mounts": [
                {"hostPath": str(folder / name), "containerPath": f"{place}/{name}", "options": ["ro", "bind"]}
                for name, place in mounts.items()
            ],
        },
    }
    (folder / f"toy{suffix}").write_text(json.dumps(specification) if suffix == ".json" else yaml.dump(specification))
    monkeypatch.setenv("RUBRIC_CDI_FOLDERS", f"{folder}/absent:{folder}")
    monkeypatch.setenv("RUBRIC_GPUS", ",".join(f"example.com/gpu={name}" for name in names.split()))


def build_driver(folder):
    arguments = ["gcc", "-shared", "-xc", "-", "-Wl,-soname,libtoy.so.1", "-o", folder / "libtoy.so.550.54"]
    subprocess.run(arguments, input=b"int answer(void) { return 42; }", check=True)


@pytest.mark.stack
@pytest.mark.parametrize("suffix", [".yaml", ".json"])
def test_a_run_gets_its_own_device_and_the_driver(tmp_path, monkeypatch, suffix):
    offer_toy_gpus(tmp_path, monkeypatch, suffix=suffix)
    build_driver(tmp_path)
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as service, free_gpu(tmp_path / "cache") as gpu:
        service.bind("socket")
        result = run(with_gpu(Command(arguments=["python3", "-c", USE]), gpu), Caps(), tmp_path / "output")
    assert result.log.splitlines() == [
        "42 42 toy-ready",
        "['toy0', 'toyctl'] 3",
        "void ['libtoy.so', 'libtoy.so.1', 'libtoy.so.550.54'] False",
        "True True False",
    ]
    assert result.cause is Cause.NO_OUTPUT


@pytest.mark.stack
def test_an_image_gets_the_device_and_loads_the_driver(tmp_path, monkeypatch):
    offer_toy_gpus(tmp_path, monkeypatch)
    build_driver(tmp_path)
    arguments = ["gcc", "-xc", "-", "-xnone", tmp_path / "libtoy.so.550.54", "-o", tmp_path / "ask"]
    subprocess.run(arguments, input=b"int answer(void); int main(void) { return answer(); }", check=True)
    needed = re.findall(r"/\S+", subprocess.check_output(["ldd", tmp_path / "ask"], text=True))
    files = {path[1:]: Path(path).read_bytes() for path in needed} | {"app/ask": (tmp_path / "ask").read_bytes()}
    script = "#!/bin/sh\n/app/ask\necho $? $(toy-smi) $(ls /dev/toy*) $LD_LIBRARY_PATH > /output/result.txt"
    upload = script_image(script, files, Env=["LD_LIBRARY_PATH=/own"])
    settings = {"destination": tmp_path / "output", "cache": tmp_path / "cache", "caps": Caps(), "limits": Limits()}
    with written({"image.tar": upload}) as [source], free_gpu(tmp_path) as gpu:
        result = run_program(source, [Invocation("run", ())], {}, seed="seed", gpu=gpu, **settings)
    assert result.cause is Cause.FINISHED, result.log
    assert result.files[0].path.read_text() == f"42 toy-ready /dev/toy0 /dev/toyctl /gpu{LIBRARIES}:/own\n"


def test_a_device_serves_one_run_at_a_time_under_any_of_its_names(tmp_path, monkeypatch):
    offer_toy_gpus(tmp_path, monkeypatch, "0 GPU-5a1f 1")
    with free_gpu(tmp_path) as first:
        with free_gpu(tmp_path) as second, pytest.raises(GpusBusy), free_gpu(tmp_path):
            pass
        with free_gpu(tmp_path) as third:
            assert third == second
    assert (sorted(first.nodes), sorted(second.nodes)) == (["/dev/toy0", "/dev/toyctl"], ["/dev/toy1", "/dev/toyctl"])


def test_a_wrong_name_or_a_stale_specification_says_what_to_mend(tmp_path, monkeypatch):
    offer_toy_gpus(tmp_path, monkeypatch)
    (tmp_path / "other.yaml").write_text("devices: [")
    with pytest.raises(SandboxFault, match=r"have: example\.com/gpu=0, .*other\.yaml cannot be read"):
        read_gpu("example.com/gpu=7")
    with pytest.raises(SandboxFault, match="a run gets one GPU"):
        read_gpu("example.com/gpu=all")
    (tmp_path / "libtoy.so.550.54").unlink()
    with pytest.raises(SandboxFault, match=r"libtoy\.so\.550\.54, which is not there; generate"):
        read_gpu("example.com/gpu=0")


@pytest.mark.stack
def test_files_in_memory_count_against_the_cap_without_control_groups(tmp_path, monkeypatch):
    monkeypatch.setenv("RUBRIC_CGROUP", "off")
    script = "import os, time; os.posix_fallocate(os.memfd_create('a/b'), 0, 100 * 2**20); time.sleep(60)"
    command = Command(arguments=["python3", "-c", script], devices={"/dev/toy0": Path("/dev/zero")})
    assert run(command, Caps(memory_megabytes=64), tmp_path).cause is Cause.MEMORY
