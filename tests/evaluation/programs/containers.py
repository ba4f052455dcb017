"""Container images, written byte by byte in the three forms that tools save them in."""

import gzip
import hashlib
import io
import json
import platform
import re
import subprocess
import tarfile
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL

import httpx

from tests.stack.services import free_port, wait_until

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
OCI = "application/vnd.oci.image"
CLASSIFY = '#!/bin/sh\nwhile read -r image; do echo "$image | $(cat $image)"; done < "$1" > "$2"\n'


def entry(kind, **fields):
    """For what is no regular file."""
    return {"type": kind, **fields}


def link(target):
    return entry(tarfile.SYMTYPE, linkname=target)


def tar(files):
    buffer = io.BytesIO()
    write_tar(files, buffer)
    return buffer.getvalue()


def write_tar(files, stream):
    """Each value is a file's content, or the fields of its header with any `content`."""
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, value in files.items():
            fields = dict(value) if isinstance(value, dict) else {"content": value}
            content = fields.pop("content", b"")
            content = content.encode() if isinstance(content, str) else content
            header = tarfile.TarInfo(name).replace(mode=0o755)
            for field, setting in {**fields, "size": len(content)}.items():
                setattr(header, field, setting)
            archive.addfile(header, io.BytesIO(content))


def with_shell(files):
    return {"bin/busybox": Path("/bin/busybox").read_bytes(), "bin/sh": link("/bin/busybox"), **files}


def python_layer():
    """The system's Python, its standard library, and the libraries that it links."""
    python = Path("/usr/bin/python3").resolve()
    linked = re.findall(r"(/\S+) \(", subprocess.check_output(["ldd", python], text=True))
    modules = [path for path in Path("/usr/lib", python.name).rglob("*.py") if path.exists()]
    files = {str(path)[1:]: Path(path).read_bytes() for path in (python, *linked, *modules)}
    return files | {"usr/bin/python3": link(python.name), f"usr/lib/{python.name}/lib-dynload": entry(tarfile.DIRTYPE)}


def script_image(script=CLASSIFY, files=None, **settings):
    return image(with_shell({"app/run": script, **(files or {})}), **{"Entrypoint": ["/app/run"], **settings})


def image(*layers, form="docker", architecture=ARCHITECTURE, compress=("", bytes), **settings):
    """`form` is "docker" (before Docker 25), "oci", or "both" (since). `settings` are those of its configuration."""
    tars, files = [tar(layer) for layer in layers], {}

    def blob(content, kind):
        files[f"blobs/sha256/{_sha256(content)}"] = content
        return {"mediaType": f"{OCI}.{kind}", "digest": f"sha256:{_sha256(content)}", "size": len(content)}

    rootfs = {"type": "layers", "diff_ids": [f"sha256:{_sha256(layer)}" for layer in tars]}
    config = _json({"architecture": architecture, "os": "linux", "config": settings, "rootfs": rootfs})
    if form == "docker":
        files = {f"{_sha256(config)}.json": config} | {f"{_sha256(layer)}/layer.tar": layer for layer in tars}
    else:
        described = {"schemaVersion": 2, "config": blob(config, "config.v1+json")}
        described["layers"] = [blob(compress[1](layer), f"layer.v1.tar{compress[0]}") for layer in tars]
    first, *others = files
    if form != "oci":
        files["manifest.json"] = _json([{"Config": first, "RepoTags": ["entry:latest"], "Layers": others}])
    if form != "docker":
        index = {"schemaVersion": 2, "manifests": [blob(_json(described), "manifest.v1+json")]}
        files |= {"index.json": _json(index), "oci-layout": _json({"imageLayoutVersion": "1.0.0"})}
    return tar(files)


def gzipped(content):
    return gzip.compress(content, compresslevel=1, mtime=0)


def _json(value):
    return json.dumps(value).encode()


def _sha256(content):
    return hashlib.sha256(content).hexdigest()


def push_changed(host, repository, tag, change):
    """Replaces a tag's manifest with what `change` makes of it and of its descriptor. Gives the new digest."""
    with httpx.Client(base_url=f"http://{host}/v2/{repository}/manifests/", trust_env=False) as client:
        old = client.get(tag, headers={"Accept": "application/vnd.docker.distribution.manifest.v2+json"})
        described = {"mediaType": old.headers["Content-Type"], "digest": old.headers["Docker-Content-Digest"]}
        new = change(old.json(), described | {"size": len(old.content)})
        answer = client.put(tag, content=_json(new), headers={"Content-Type": new["mediaType"]})
    return answer.raise_for_status().headers["Docker-Content-Digest"]


@contextmanager
def registry(folder):
    """docker-registry on loopback. Gives its host, and a function that pushes an image and gives its digest."""
    port = free_port()
    settings = {"version": "0.1", "storage": {"filesystem": {"rootdirectory": str(folder / "registry")}}}
    (folder / "registry.yml").write_bytes(_json(settings | {"http": {"addr": f"127.0.0.1:{port}"}}))

    def push(content, name):
        (folder / "image.tar").write_bytes(content)
        places = [f"docker-archive:{folder}/image.tar", f"docker://127.0.0.1:{port}/{name}"]
        options = ["--quiet", "--dest-tls-verify=false", f"--digestfile={folder}/digest"]
        subprocess.run(["skopeo", "--insecure-policy", "copy", *options, *places], check=True)
        return (folder / "digest").read_text()

    with subprocess.Popen(
        ["docker-registry", "serve", folder / "registry.yml"], stdout=DEVNULL, stderr=DEVNULL
    ) as server:
        try:
            wait_until(
                lambda: httpx.get(f"http://127.0.0.1:{port}/v2/", trust_env=False), ignoring=httpx.TransportError
            )
            yield f"127.0.0.1:{port}", push
        finally:
            server.kill()
