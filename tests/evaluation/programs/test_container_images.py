"""Images as programs, with the real skopeo, umoci and sandbox."""

import hashlib
import os
import stat
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import zstandard

from evaluation.findings import Refusal
from evaluation.formats.files import InputFile
from evaluation.limits import Limits
from evaluation.programs.inspection import inspect_program
from evaluation.programs.running import run_program
from evaluation.protocol import Invocation
from evaluation.sandbox.container_archives import open_image
from evaluation.sandbox.container_tools import ImageCaps
from evaluation.sandbox.folder_cache import FolderCache
from evaluation.sandbox.registries import pulled
from evaluation.sandbox.types import Caps, Cause
from tests.evaluation.programs.building import zipped
from tests.evaluation.programs.containers import (
    ARCHITECTURE,
    CLASSIFY,
    entry,
    gzipped,
    image,
    link,
    push_changed,
    registry,
    script_image,
    tar,
    with_shell,
)
from tests.evaluation.running import written
from tests.evaluation.sandbox.workers import USERS, as_worker

stack = pytest.mark.stack
INVOCATIONS = [Invocation("run", ("{list}", "{result}"))]
RUN = {"Entrypoint": ["/app/run"]}


def run_image(content, **caps):
    """Its cause, its log, and its result file."""
    with TemporaryDirectory() as folder, written({"image.tar": content}) as [source]:
        places = {"destination": Path(folder, "output"), "cache": Path(folder, "cache")}
        images = {"a.jpg": InputFile("a.jpg", 0, lambda: b"Tam")}
        result = run_program(source, INVOCATIONS, images, seed="s", caps=Caps(**caps), limits=Limits(), **places)
        return result.cause, result.log, "".join(file.path.read_text() for file in result.files)


def printed(script, files=None, **settings):
    cause, log, output = run_image(script_image(f'#!/bin/sh\nexec > "$2" 2>&1\n{script}\n:', files, **settings))
    assert cause is Cause.FINISHED, log
    return output.splitlines()


def opened(content, folder, **caps):
    digest = hashlib.sha256(content).hexdigest()
    return open_image("image.tar", digest, lambda: [content], FolderCache(folder, 100), ImageCaps(**caps))


@pytest.mark.parametrize("form", ["docker", "oci", "both"])
@pytest.mark.parametrize("pack", [bytes, gzipped])
def test_an_image_is_taken_at_upload_under_any_name(form, pack):
    with written({"entry": pack(image({"run": "x"}, form=form))}) as [source]:
        assert type(inspect_program(source, INVOCATIONS, Limits())["run"]).__name__ == "ContainerImage"


@pytest.mark.parametrize(
    ("upload", "message"),
    [
        ({"entry.zip": zipped({"image.tar": image({"run": "x"})})}, "upload it by itself, and not in a zip"),
        ({"entry.tar.gz": gzipped(tar({"run.sh": "echo"}))}, "a zip that holds one, or an image from docker save"),
    ],
)
def test_a_zipped_image_and_a_tar_of_scripts_are_refused_at_upload(upload, message):
    with written(upload) as [source], pytest.raises(Refusal, match=message):
        inspect_program(source, INVOCATIONS, Limits())


@stack
@pytest.mark.parametrize(
    ("form", "pack", "compress"),
    [
        ("docker", bytes, ("", bytes)),
        ("docker", gzipped, ("", bytes)),
        ("both", gzipped, ("", bytes)),
        ("both", bytes, ("+gzip", gzipped)),
        ("oci", bytes, ("+gzip", gzipped)),
        ("oci", gzipped, ("", bytes)),
        ("oci", bytes, ("+zstd", zstandard.compress)),
    ],
)
def test_each_form_runs_with_its_layers_in_order(form, pack, compress):
    layers = (
        with_shell({"app/run": "#!/bin/sh\nexit 1", "old": ""}),
        {"app/run": f"{CLASSIFY}! test -e /old", ".wh.old": ""},
    )
    cause, log, output = run_image(pack(image(*layers, form=form, compress=compress, **RUN)))
    assert (cause, output[-6:]) == (Cause.FINISHED, "| Tam\n"), log


@stack
@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize(("named", "home"), [("", "/root"), ("reader:staff", "/home/reader")])
def test_it_has_its_own_variables_folder_and_home_and_nothing_of_the_host(user, named, home):
    files = {
        "etc/passwd": "root:x:0:0::/root:/bin/sh\nreader:x:1234:50::/home/reader:/bin/sh\n",
        home[1:]: entry(tarfile.DIRTYPE, mode=0o700, uid=1234),
        f"{home[1:]}/model": {"content": "weights\n", "mode": 0o600, "uid": 1234},
    }
    script = "echo $MODE $RUBRIC_COMMAND $PWD; cat ~/model; ls /usr; touch /app/new; ulimit -u; ulimit -n"
    settings = {"User": named, "Env": ["MODE=a b=c"], "WorkingDir": "/app"}
    assert as_worker(f"{user}-plain", lambda: printed(script, files, **settings)) == [
        "a b=c run /app",
        "weights",
        "ls: /usr: No such file or directory",
        "touch: /app/new: Read-only file system",
        "640",
        "4096",
    ]


@stack
def test_an_image_needs_no_shell_and_none_of_its_code_runs_before_the_clock():
    files = {"bin/cp": Path("/bin/busybox").read_bytes(), ".rubric/sh": "#!/bin/false", "usr/bin/prlimit": "broken"}
    assert run_image(image(files, Entrypoint=["cp"], Env=["PATH=/bin", "LD_PRELOAD=/none"]))[2].startswith("/images/")


@stack
@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("sleep 60", Cause.TIME),
        ("while :; do sleep 60 & done", Cause.PROCESSES),
        ("cat /dev/zero > /tmp/full", Cause.DISK),
    ],
)
def test_it_runs_under_the_caps(script, cause):
    caps = {"seconds": 1 if cause is Cause.TIME else 60, "processes": 20, "disk_megabytes": 4}
    assert run_image(script_image(f"#!/bin/sh\n{script}"), **caps)[0] is cause


@stack
@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: image({"a": ""}, architecture="s390x", **RUN), '"linux/s390x"; build it with --platform=linux/'),
        (lambda: image({"a": ""}, Cmd=["python", "a.py"]), 'has no ENTRYPOINT, only the CMD "python a.py"'),
        (lambda: script_image(Entrypoint=["/bin/sh", "-c", "/app/run"]), "shell form"),
        (lambda: image({"app/run": link("/usr/bin/env")}, **RUN), "not an executable file in the image"),
        (lambda: image({"app/run": {"content": "x", "mode": 0o644}}, **RUN), "not an executable file in the image"),
        (lambda: script_image("#!/bin/bash\n"), 'needs "/bin/bash", and the image lacks that'),
        (lambda: script_image("#!/bin/sh\r\n"), "Windows line ends"),
        (lambda: script_image(Env=["A=\0"]), "has a NUL"),
        (lambda: script_image()[:100_000], "cannot be read as a container image"),
        (lambda: script_image().replace(b"while read", b"WHILE read"), "cannot be read as a container image"),
        (lambda: script_image(files={f"etc/{n}": "" for n in range(1001)}), "over 1,000 entries"),
    ],
)
def test_an_image_that_cannot_run_is_refused_with_what_to_do(build, message):
    with pytest.raises(Refusal, match=message):
        run_image(build())


@stack
def test_links_devices_and_setuid_files_stay_inside(tmp_path):
    (tmp_path / "secret").write_text("planted")
    files = {
        "out": link(str(tmp_path)),
        "out/through-link": "x",
        f"../../../../../..{tmp_path}/by-dots": "x",
        **dict.fromkeys(["etc", "output", "images", "tmp", "proc"], link(f"/oldroot{tmp_path}")),
        "app/null": entry(tarfile.CHRTYPE, devmajor=1, devminor=3),
        "app/pipe": entry(tarfile.FIFOTYPE),
        "app/setuid": {"content": "x", "mode": 0o6755},
    }
    assert printed("cat /out/secret; ls /app; grep NoNewPrivs /proc/self/status", files) == [
        "cat: can't open '/out/secret': No such file or directory",
        *("null", "run", "setuid"),
        "NoNewPrivs:\t1",
    ]
    assert os.listdir(tmp_path) == ["secret"]  # noqa: PTH208
    with opened(script_image(files=files), tmp_path / "cache") as container:
        assert {path.lstat().st_mode for path in (container.root / "app").iterdir()} == {stat.S_IFREG | 0o755}


@stack
def test_a_hard_link_to_a_file_of_the_host_is_refused(tmp_path):
    (tmp_path / "secret").write_text("planted")
    with pytest.raises(Refusal, match="cannot be read as a container image"):
        run_image(script_image(files={"copy": entry(tarfile.LNKTYPE, linkname=f"../../..{tmp_path}/secret")}))


@stack
@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (lambda: {"zeros": bytes(200 * 2**20)}, "limit of 8 MB"),
        (lambda: {f"many/{number}": "" for number in range(3000)}, "limit of 500 files"),
        (lambda: {"deep/" * 600 + "file": ""}, "limit of 500 files"),
    ],
)
def test_an_oversized_layer_is_refused_and_leaves_nothing(tmp_path, layer, message):
    content = image(layer(), form="oci", compress=("+gzip", gzipped))
    with pytest.raises(Refusal, match=message), opened(content, tmp_path, megabytes=8, files=500):
        pass
    assert list(tmp_path.iterdir()) == []


@stack
def test_workers_unpack_an_image_once_and_each_task_applies_its_own_limit(tmp_path):
    content, reads = script_image(), []

    def use(megabytes):
        cache, caps = FolderCache(tmp_path, 100), ImageCaps(megabytes=megabytes)
        with open_image("image.tar", "digest", lambda: reads.append(1) or [content], cache, caps) as container:
            return (container.root / "app/run").read_text()

    with ThreadPoolExecutor() as pool:
        assert (list(pool.map(use, [50] * 3)), reads) == ([CLASSIFY] * 3, [1])
    with pytest.raises(Refusal, match="limit of 1 MB"):
        use(1)


@stack
@pytest.mark.parametrize(
    ("key", "architecture", "message"),
    [
        ("note", ARCHITECTURE, None),
        ("note", "s390x", "has no variant for linux/"),
        ("urls", None, "names parts that lie outside it"),
        ("URL\N{LATIN SMALL LETTER LONG S}", ARCHITECTURE, "names parts that lie outside it"),
    ],
)
def test_this_hosts_variant_is_pulled_unless_it_names_other_addresses(tmp_path, key, architecture, message):
    def with_address(manifest, _):
        return manifest | {"config": manifest["config"] | {key: [f"http://{host}/elsewhere"]}}

    def as_index(_, described):
        variant = described | {"platform": {"os": "linux", "architecture": architecture}}
        kind = "application/vnd.docker.distribution.manifest.list.v2+json"
        return {"schemaVersion": 2, "mediaType": kind, "manifests": [variant]}

    with registry(tmp_path) as (host, push):
        push(image({"a": "b"}), "tools:1")
        digest = push_changed(host, "tools", "1", with_address)
        if architecture:
            digest = push_changed(host, "tools", "1", as_index)
        pulling = pulled(f"{host}/tools:1", [f"http://{host}"], tmp_path, ImageCaps())
        if message:
            with pytest.raises(Refusal, match=message), pulling:
                pass
        else:
            with pulling as (archive, pinned), opened(archive.read_bytes(), tmp_path / "cache") as container:
                assert (pinned, (container.root / "a").read_text()) == (digest, "b")
