import codecs
import sys
from pathlib import Path

import pytest

from evaluation.findings import Refusal
from evaluation.limits import Limits
from evaluation.programs.inspection import inspect_program, open_program
from evaluation.programs.requirements import read_requirements, requirements_of
from evaluation.protocol import Invocation
from tests.evaluation.programs.building import zipped
from tests.evaluation.running import written

CALLS = [Invocation("run", ("{images}", "{output}"))]
SCRIPT = {"run.py": "print()"}
FROZEN = "# Modèle\r\ntorch==2.5.1+cpu\r\n\r\nPillow == 11.0.0  # images\r\n"
DIGEST = "sha256:" + "ab" * 32


@pytest.fixture
def with_index(monkeypatch):
    monkeypatch.setenv("RUBRIC_PACKAGE_INDEX", "http://127.0.0.1/never-asked")


@pytest.fixture
def without_index(monkeypatch):
    monkeypatch.delenv("RUBRIC_PACKAGE_INDEX", raising=False)


def inspected(files):
    with written({"entry.zip": zipped(files)}) as [source]:
        return inspect_program(source, CALLS, Limits())


def to_install(files):
    with written({"entry.zip": zipped(files)}) as [source], open_program(source, CALLS, Limits()) as (members, found):
        return requirements_of(members, found.values())


@pytest.mark.parametrize(
    "saved",
    [
        FROZEN.encode(),
        FROZEN.encode("utf-8-sig"),
        FROZEN.encode("cp1252"),
        codecs.BOM_UTF16_LE + FROZEN.encode("utf-16-le"),
    ],
    ids=["plain", "marked", "Notepad", "PowerShell"],
)
def test_a_file_reads_the_same_however_it_was_saved(with_index, saved):
    assert to_install(SCRIPT | {"Requirements.txt": saved}) == ["Pillow==11.0.0", "torch==2.5.1+cpu"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("transformers[torch, vision] >=4.40", ["transformers[torch,vision]>=4.40"]),
        ("colorama ; sys_platform == 'win32'", ['colorama; sys_platform == "win32"']),
        (
            f"six==1.0 \\\n    --hash={DIGEST} \\\n    --hash {DIGEST}c\n    # via x",
            [f"six==1.0 --hash={DIGEST} --hash={DIGEST}c"],
        ),
        ("b\na\nb\npkg_resources==0.0.0\nzope.interface\\", ["a", "b", "zope.interface"]),
    ],
)
def test_what_pip_and_its_kin_write_is_read(text, expected):
    assert read_requirements(text) == expected


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("--extra-index-url https://me:secret@example.org/simple", "found an option"),
        ("-r other.txt", "found an option"),
        ("-e .", "found an option"),
        ("numpy --no-binary :all:", "found an option"),
        ("numpy \\\n --config-settings=a=b", "found an option"),
        ("git+https://me:secret@example.org/tool.git", "found a file or an address"),
        ("numpy @ file:///croot/numpy_1/work", "pip list --format=freeze"),
        ("tool-1.0-py3-none-any.whl", "found a file or an address"),
        ("tool.tar.gz", "found a file or an address"),
        (".", "found a file or an address"),
        ("tool===${HOME}", "found a file or an address"),
        ("numpy=1.26.4=py311_0", "such as numpy==2.2.1"),
        ("pip install numpy", "such as numpy==2.2.1"),
        ("a;" + "(" * 240 + "os_name>''" + ")" * 5000, "such as numpy==2.2.1"),
    ],
    ids=lambda value: value[:20],
)
def test_anything_but_a_name_is_refused_with_its_line(with_index, line, said):
    with pytest.raises(Refusal) as refusal:
        inspected(SCRIPT | {"requirements.txt": f"# first\n{line}\n"})
    assert str(refusal.value).startswith("requirements.txt, line 2: ")
    assert said in str(refusal.value) and "secret" not in str(refusal.value)


def test_a_huge_file_is_refused(with_index):
    with pytest.raises(Refusal, match="larger than 1 MB"):
        inspected(SCRIPT | {"requirements.txt": "numpy\n" * 200_000})


def test_the_file_beside_the_script_counts_and_a_librarys_own_does_not(with_index):
    assert to_install({"src/run.py": "", "src/requirements.txt": "near", "requirements.txt": "top"}) == ["near"]
    assert to_install({"src/run.py": "", "requirements.txt": "top"}) == ["top"]
    assert to_install(SCRIPT | {"vendor/requirements.txt": "-e ."}) == []


def test_without_an_index_it_is_refused_at_upload_and_one_that_was_accepted_still_runs(without_index):
    files = SCRIPT | {"requirements.txt": "numpy\n-e ."}
    with pytest.raises(Refusal, match=r"requirements\.txt: this site installs no packages\. Choose a runtime"):
        inspected(files)
    assert to_install(files) == []


@pytest.mark.parametrize("beside", [SCRIPT, {"model.bin": "weights"}], ids=["a script", "no program"])
def test_a_dockerfile_is_refused_with_what_to_do(with_index, beside):
    with pytest.raises(Refusal, match=r"Dockerfile: this site builds no images.*docker save"):
        inspected(beside | {"Dockerfile": "FROM python"})


@pytest.mark.parametrize(
    "files",
    [
        SCRIPT | {"requirements.txt": "# Nothing is needed.\n"},
        SCRIPT | {"vendor/requirements.txt": "numpy", "vendor/Dockerfile": "FROM python"},
        {"run": Path(sys.executable).read_bytes()[:4096], "requirements.txt": "numpy", "Dockerfile": "FROM python"},
    ],
    ids=["empty", "a library's", "compiled"],
)
def test_files_that_ask_for_nothing_are_accepted(without_index, files):
    assert inspected(files)["run"].path.startswith("run")
