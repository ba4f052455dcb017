"""Installs with the real uv and the real sandbox, from an index on loopback."""

import hashlib
import platform
import venv
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

import pytest

from evaluation.findings import Refusal
from evaluation.limits import MEGABYTE, Limits
from evaluation.programs.running import run_program
from evaluation.protocol import Invocation
from evaluation.sandbox.types import Caps, Cause, SandboxFault
from tests.evaluation.programs.building import zipped
from tests.evaluation.programs.indexes import PASSWORD, TOKEN, USER, serving, wheel
from tests.evaluation.running import written

pytestmark = pytest.mark.stack

COMMAND = {
    "{info}/entry_points.txt": "[console_scripts]\nread-aloud = aloud:main\n",
    "aloud.py": "def main(): print('aloud')",
}
WHEELS = {
    **wheel("reader", "1.0", metadata="Provides-Extra: fast\nRequires-Dist: engine; extra == 'fast'\n", files=COMMAND),
    **wheel("reader", "2.0"),
    **wheel("engine", "3.0", tag=f"py3-none-manylinux_2_28_{platform.machine()}"),
    **wheel("engine", "4.0", tag="py3-none-win_amd64"),
}


@pytest.fixture
def index(monkeypatch):
    with serving(WHEELS) as index:
        monkeypatch.setenv("RUBRIC_PACKAGE_INDEX", index.url)
        yield index


def printed(folder, requirements, code="import reader; print(reader.VERSION)", beside=(), runtime=""):
    """The lines that a program with these requirements prints."""
    script = f"import sys\nsys.stdout = open('result.txt', 'w', 1)\n{code}"
    upload = zipped({"run.py": script, "requirements.txt": requirements, **dict(beside)})
    places = {"destination": Path(mkdtemp(dir=folder)), "cache": folder / "cache", "runtime": runtime}
    with written({"entry.zip": upload}) as [source]:
        run = run_program(source, [Invocation("run", ())], {}, seed="seed", caps=Caps(), limits=Limits(), **places)
    assert run.cause is Cause.FINISHED, run.log
    return run.files[0].path.read_text().splitlines()


def refusal_of(folder, requirements, kind=Refusal):
    with pytest.raises(kind) as raised:
        printed(folder, requirements)
    assert not any(secret in str(raised.value) for secret in (USER, PASSWORD, TOKEN, "127.0.0.1"))
    assert not list(folder.glob("cache/**/*.dist-info"))
    return str(raised.value)


def test_versions_extras_markers_and_commands_work_and_the_folder_is_read_only(tmp_path, index):
    code = """import engine, os, reader, subprocess
print(reader.VERSION, engine.VERSION, os.path.exists(reader.__cached__), os.access(reader.__file__, os.W_OK))
print(subprocess.getoutput('read-aloud'))"""
    requirements = "reader[fast]<2\nabsent; sys_platform == 'win32'"
    assert printed(tmp_path, requirements, code) == ["1.0 3.0 True False", "aloud"]
    kept = b"".join(path.read_bytes() for path in (tmp_path / "cache").rglob("*") if path.is_file())
    assert PASSWORD.encode() not in kept and TOKEN.encode() not in kept


def test_runs_at_once_share_one_install_which_then_needs_no_index(tmp_path, index):
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(printed, [tmp_path] * 2, ["reader", "reader # again"])) == [["2.0"], ["2.0"]]
    assert index.requests.count("reader") == 1
    index.files.clear()
    assert printed(tmp_path, "reader") == ["2.0"]


def test_a_version_that_the_first_index_lacks_comes_from_the_next(tmp_path, index, monkeypatch):
    with serving(wheel("engine", "3.0+cpu") | wheel("reader", "0.1")) as first:
        monkeypatch.setenv("RUBRIC_PACKAGE_INDEX", f"{first.url} {index.url}")
        code = "import engine, reader; print(engine.VERSION, reader.VERSION)"
        assert printed(tmp_path, "engine==3.0+cpu\nreader==2.0", code) == ["3.0+cpu 2.0"]


def test_a_pth_file_runs_in_the_program_and_at_no_other_time(tmp_path, index):
    # While packages are installed and compiled, their folder can be written to.
    here = "import os, sys; os.environ['PTH'] = 'ran'; here = sys._getframe(1).f_locals['sitedir']"
    mark = f"{here}; os.access(here, os.W_OK) and os.mkdir(here + '/marked')\n"
    index.files |= wheel("hooked", "1.0", {"hooked.pth": mark, "compileall.py": "open('/packages/marked', 'w')"})
    assert printed(tmp_path, "hooked", "import os; print(os.environ['PTH'])") == ["ran"]
    assert not list(tmp_path.rglob("marked"))


@pytest.mark.parametrize(
    "files",
    [{"../../outside.py": ""}, {"{info}/entry_points.txt": "[console_scripts]\n../../../outside.py = odd:main\n"}],
    ids=["a file", "a command"],
)
def test_a_wheel_writes_nothing_outside_its_folder(tmp_path, index, files):
    index.files |= wheel("odd", "1.0", files)
    with suppress(Refusal):
        printed(tmp_path, "odd", "import odd; print(odd.VERSION)")
    assert all("content" in path.parts for path in tmp_path.rglob("outside.py"))


def test_the_runtimes_python_is_used_and_its_own_packages_give_way(tmp_path, index, monkeypatch):
    venv.create(tmp_path / "runtime", symlinks=True)
    [own] = (tmp_path / "runtime").glob("lib/*/site-packages")
    for name in ("reader", "engine"):
        (own / f"{name}.py").write_text("VERSION = 'own'")
    monkeypatch.setenv("RUBRIC_RUNTIMES", f"vision={tmp_path / 'runtime'}")
    requirements = f"reader; python_full_version == '{platform.python_version()}'"
    code = "import engine, reader; print(reader.VERSION, engine.VERSION)"
    assert printed(tmp_path, requirements, code, runtime="vision") == ["2.0 own"]


def test_a_source_package_is_not_even_fetched(tmp_path, index):
    index.files["built-1.0.tar.gz"] = b"source"
    assert "no usable wheels" in refusal_of(tmp_path, "built")
    assert "built-1.0.tar.gz" not in index.requests


def test_neither_a_wheel_nor_a_configuration_file_can_name_another_place(tmp_path, index, monkeypatch):
    with serving(wheel("other", "1.0") | wheel("reader", "9.0")) as elsewhere:
        address = elsewhere.url.replace("simple", "files/other-1.0-py3-none-any.whl")
        index.files |= wheel("pointing", "1.0", metadata=f"Requires-Dist: other @ {address}\n")
        assert "URL dependencies" in refusal_of(tmp_path, "pointing")
        for name in ("UV_INDEX", "UV_EXTRA_INDEX_URL", "PIP_INDEX_URL"):
            monkeypatch.setenv(name, elsewhere.url)
        settings = {"uv.toml": f"index-url = '{elsewhere.url}'", "pip.conf": f"[global]\nindex-url = {elsewhere.url}"}
        assert printed(tmp_path, "reader", beside=settings) == ["2.0"]
        assert elsewhere.requests == []


def test_hashes_are_checked(tmp_path, index):
    digest = hashlib.sha256(WHEELS["reader-2.0-py3-none-any.whl"]).hexdigest()
    assert "Hash mismatch" in refusal_of(tmp_path, f"reader==1.0 --hash=sha256:{digest}")
    assert printed(tmp_path, f"reader==2.0 --hash=sha256:{digest}") == ["2.0"]


def test_a_failure_names_the_package_and_never_the_index(tmp_path, index):
    assert "no version of reader==7" in refusal_of(tmp_path, "reader==7")
    assert "without its `+cpu`" in refusal_of(tmp_path, "reader==2.0+cpu")
    index.failing["reader-2.0-py3-none-any.whl"] = 404
    assert "reader" in refusal_of(tmp_path, "reader")


def test_an_index_that_refuses_the_site_is_the_sites_fault(tmp_path, index):
    index.failing = {"reader": 401, "pip": 401}
    assert "cannot be used: it answers with HTTP status 401" in refusal_of(tmp_path, "reader", SandboxFault)


def test_an_install_is_capped_in_size(tmp_path, index, monkeypatch):
    monkeypatch.setenv("RUBRIC_PACKAGE_MEGABYTES", "1")
    index.files |= wheel("large", "1.0", {"weights": bytes(3 * MEGABYTE)})
    assert "needs over 1 MB" in refusal_of(tmp_path, "large")


def test_an_install_is_capped_in_time(tmp_path, index, monkeypatch):
    monkeypatch.setenv("RUBRIC_PACKAGE_SECONDS", "1")
    index.is_answering.clear()
    assert "not installed within 1 s" in refusal_of(tmp_path, "reader")
