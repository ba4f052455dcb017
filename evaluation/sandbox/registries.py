"""Images by reference, from the registries that the operator allows."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated
from uuid import uuid4

import msgspec
from msgspec import Meta, Struct

from evaluation.findings import refuse
from evaluation.sandbox.container_archives import PLATFORM
from evaluation.sandbox.container_tools import SKOPEO, WORK, ImageCaps, run_tool, tool_command
from evaluation.sandbox.containers import head_of, host_path
from evaluation.sandbox.folders import staging_folder

HUB, PLAIN = "docker.io", "http://"
PART = r"[a-z0-9]+(?:[._-]+[a-z0-9]+)*"
DIGEST = "sha256:[0-9a-f]{64}"
REFERENCE = re.compile(
    rf"(?:(?P<host>(?=localhost[:/]|[^/]*[.:])[a-z0-9][a-z0-9.-]*(?::\d+)?)/)?(?P<path>{PART}(?:/{PART})*)"
    rf"(?P<tag>:\w[\w.-]*)?(?P<digest>@{DIGEST})?",
    re.ASCII,
)
INSPECT = f'{SKOPEO} inspect --raw --tls-verify="$2" "docker://$1" > {WORK}/fetched'
COPY = f'{SKOPEO} copy --quiet --remove-signatures --src-tls-verify="$2" "docker://$1" oci-archive:{WORK}/fetched'
MANIFEST_BYTES = 2**22


class Platform(Struct, frozen=True):
    os: str = ""
    architecture: str = ""


class Variant(Struct):
    digest: Annotated[str, Meta(pattern=f"^{DIGEST}$")]
    platform: Platform = Platform()


class Index(Struct):
    """It lists an image's variants. The manifest of a single one lists none."""

    manifests: list[Variant] = []


def allowed_source(reference: str, registries: Sequence[str]) -> tuple[str, str, bool]:
    """Its full repository, its tag or digest, and whether TLS is required. Raises Refusal.

    Each of `registries` is a host with or without a path, such as `ghcr.io/lab`. `http://` before it waives TLS.
    """
    parts = REFERENCE.fullmatch(reference)
    if not parts:
        refuse("", "", "Expected a reference such as ghcr.io/lab/ocr:1.2, in lower case and with no https://.")
    host, path = parts["host"] or HUB, parts["path"]
    repository = f"{host}/library/{path}" if host == HUB and "/" not in path else f"{host}/{path}"
    for registry in registries:
        if f"{repository}/".startswith(registry.removeprefix(PLAIN).rstrip("/") + "/"):
            return repository, parts["digest"] or parts["tag"] or ":latest", not registry.startswith(PLAIN)
    refuse("", "", f"{repository} is in no registry that this site's operator allows: {registry_names(registries)}.")


def registry_names(registries: Sequence[str]) -> str:
    return ", ".join(registry.removeprefix(PLAIN) for registry in registries) or "none"


@contextmanager
def pulled(reference: str, registries: Sequence[str], parent: Path, caps: ImageCaps) -> Iterator[tuple[Path, str]]:
    """An archive of the image in a folder under `parent`, and its digest. Raises Refusal or SandboxFault."""
    repository, version, needs_tls = allowed_source(reference, registries)
    with staging_folder(parent) as staging:

        def fetch(script: str, version: str) -> Path:
            command = replace(tool_command(script, repository + version, str(needs_tls)), has_network=True)
            work = staging / uuid4().hex
            run_tool(command, work, reference, caps, copies=2)
            return host_path(work, "fetched") or refuse(reference, "", "cannot be fetched")

        named = manifest = head_of(fetch(INSPECT, version), MANIFEST_BYTES)
        if variant := _variant_for_host(reference, named):
            manifest = head_of(fetch(INSPECT, f"@{variant}"), MANIFEST_BYTES)
        _require_own_layers(reference, manifest)
        # By digest, so that it is the image that was checked even if the tag has moved meanwhile.
        yield fetch(COPY, f"@{_digest(manifest)}"), _digest(named)


def _variant_for_host(reference: str, manifest: bytes) -> str | None:
    try:
        variants = msgspec.json.decode(manifest, type=Index).manifests
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        refuse(reference, "", f"has a manifest that cannot be read ({error})")
    digests = [each.digest for each in variants if f"{each.platform.os}/{each.platform.architecture}" == PLATFORM]
    if variants and not digests:
        refuse(reference, "", f"has no variant for {PLATFORM}")
    return digests[0] if digests else None


def _require_own_layers(reference: str, manifest: bytes) -> None:
    """skopeo would fetch from any address in it, or follow a further index. It reads keys in any letter case."""

    def check(pairs: list[tuple[str, object]]) -> None:
        if any(key.casefold() in ("urls", "manifests") and value for key, value in pairs):
            refuse(
                reference, "", "names parts that lie outside it; upload the archive that `docker save` writes instead"
            )

    try:
        json.loads(manifest, object_pairs_hook=check)
    except (ValueError, RecursionError) as error:
        refuse(reference, "", f"has a manifest that cannot be read ({error})")


def _digest(manifest: bytes) -> str:
    return f"sha256:{hashlib.sha256(manifest).hexdigest()}"
