"""Images by reference, from the registries that the operator allows."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from evaluation.sandbox.container_tools import SKOPEO, WORK, ImageCaps, refuse, run_tool, tool_command
from evaluation.sandbox.containers import head_of
from evaluation.sandbox.folders import staging_folder

HUB, PLAIN = "docker.io", "http://"
PART = r"[a-z0-9]+(?:[._-]+[a-z0-9]+)*"
REFERENCE = re.compile(
    rf"(?:(?P<host>(?=localhost[:/]|[^/]*[.:])[a-z0-9][a-z0-9.-]*(?::\d+)?)/)?(?P<path>{PART}(?:/{PART})*)"
    r"(?P<tag>:\w[\w.-]*)?(?P<digest>@sha256:[0-9a-f]{64})?",
    re.ASCII,
)
# The digest is asked for first, so that the image is the one that it names even if the tag moves meanwhile.
PULL = f"""
{SKOPEO} inspect --raw --tls-verify="$3" "docker://$1$2" > {WORK}/manifest
digest=$({SKOPEO} manifest-digest {WORK}/manifest)
{SKOPEO} copy --quiet --remove-signatures --src-tls-verify="$3" "docker://$1@$digest" oci-archive:{WORK}/image.tar
printf %s "$digest" > {WORK}/digest
"""


def allowed_source(reference: str, registries: Sequence[str]) -> tuple[str, str, bool]:
    """Its full repository, its tag or digest, and whether TLS is required. Raises Refusal.

    Each of `registries` is a host with or without a path, such as `ghcr.io/lab`. `http://` before it waives TLS.
    """
    parts = REFERENCE.fullmatch(reference)
    if not parts:
        refuse("", "Expected a reference such as ghcr.io/lab/ocr:1.2, in lower case and with no https://.")
    host, path = parts["host"] or HUB, parts["path"]
    repository = f"{host}/library/{path}" if host == HUB and "/" not in path else f"{host}/{path}"
    for registry in registries:
        if f"{repository}/".startswith(registry.removeprefix(PLAIN).rstrip("/") + "/"):
            return repository, parts["digest"] or parts["tag"] or ":latest", not registry.startswith(PLAIN)
    refuse("", f"{repository} is in no registry that this site's operator allows: {registry_names(registries)}.")


def registry_names(registries: Sequence[str]) -> str:
    return ", ".join(registry.removeprefix(PLAIN) for registry in registries) or "none"


@contextmanager
def pulled(reference: str, registries: Sequence[str], parent: Path, caps: ImageCaps) -> Iterator[tuple[Path, str]]:
    """An archive of the image in a folder under `parent`, and its digest. Raises Refusal or SandboxFault."""
    repository, version, needs_tls = allowed_source(reference, registries)
    command = replace(tool_command(PULL, repository, version, str(needs_tls)), has_network=True)
    with staging_folder(parent) as staging:
        work = staging / "pulled"
        run_tool(command, work, reference, caps, copies=2)
        if any(path.is_symlink() for path in work.iterdir()):
            refuse(reference, "cannot be fetched")
        yield work / "image.tar", head_of(work / "digest").decode()
