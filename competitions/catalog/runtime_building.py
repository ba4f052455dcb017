"""Making a new runtime ready, and what is known of each runtime's Python and packages."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
from django.conf import settings
from django.core.cache import cache
from django.core.files import File

from competitions.catalog.models import Runtime, StoredFile
from competitions.catalog.releasing import delete_files
from competitions.catalog.runtimes import opened_runtime, python_marker, runtime_caps
from competitions.catalog.site_limits import check_runtime_source, site_runtimes
from competitions.catalog.storage import store
from competitions.jobs.models import Priority, Queue
from competitions.jobs.queueing import enqueue
from evaluation.findings import Refusal
from evaluation.programs.packages import install_packages
from evaluation.programs.requirements import read_requirements
from evaluation.programs.versions import Versions, versions_of
from evaluation.sandbox.folders import staging_folder
from evaluation.sandbox.registries import pulled
from evaluation.sandbox.types import SandboxFault

BUILD_JOB, DESCRIBE_JOB = "build_runtime", "describe_runtimes"
# The name that stands for no runtime.
SYSTEM = ""
# The operator may install more packages at any time.
DESCRIBE_SECONDS = 3600


@dataclass(frozen=True)
class Offer:
    """A runtime as participants see it. `versions` is None until a worker has looked."""

    name: str
    versions: Versions | None
    has_failed: bool = False

    @property
    def packages(self) -> list[tuple[str, str]]:
        return sorted(self.versions.packages.items(), key=lambda pair: pair[0].lower()) if self.versions else []


def request_builds(runtimes: Iterable[Runtime]) -> None:
    enqueue(BUILD_JOB, [runtime.pk for runtime in runtimes], priority=Priority.UPLOAD, queue=Queue.PROGRAMS)


def build(runtime: Runtime) -> None:
    """Fetch or install it once for all hosts, and try it. Records how that went, or raises SandboxFault."""
    row = Runtime.objects.filter(pk=runtime.pk)
    try:
        if not runtime.archive:
            with _made(runtime) as (path, digest), path.open("rb") as stream:
                archive = store(File(stream, name=f"{runtime.name}.tar"))
            # Another worker may have been first, or the runtime may be gone.
            if not row.filter(archive=None).update(archive=archive, digest=digest):
                delete_files(StoredFile.objects.filter(pk=archive.pk))
        if (current := row.first()) and current.archive:
            with opened_runtime(current, current.archive):
                row.update(versions=msgspec.to_builtins(versions_of(runtime.name)), problem="")
    except Refusal as refusal:
        record_failure(runtime.pk, str(refusal))


def record_failure(runtime_id: int, problem: str) -> None:
    Runtime.objects.filter(pk=runtime_id, versions__isnull=True).update(problem=problem)


@contextmanager
def _made(runtime: Runtime) -> Iterator[tuple[Path, str]]:
    """Its archive, and the digest that it has in its registry."""
    check_runtime_source(runtime.packages, runtime.reference)
    if runtime.reference:
        with pulled(runtime.reference, settings.REGISTRIES, settings.CACHE_FOLDER, runtime_caps()) as image:
            yield image
        return
    with staging_folder(settings.CACHE_FOLDER) as staging:
        install_packages(read_requirements(runtime.packages), staging / "packages")
        (staging / "packages" / python_marker()).touch()
        yield Path(shutil.make_archive(str(staging / "archive"), "tar", staging / "packages")), ""


def offer_of(runtime: Runtime) -> Offer:
    return Offer(runtime.name, msgspec.convert(runtime.versions, Versions | None), bool(runtime.problem))


def offers(competition_id: int, names: Sequence[str]) -> list[Offer]:
    """A web host may not have the operator's runtimes, so a worker is asked about those from time to time."""
    own = {each.name: offer_of(each) for each in Runtime.objects.filter(competition=competition_id, name__in=names)}
    described: dict[str, Versions] = {}
    if (set(names) - own.keys()) & {SYSTEM, *site_runtimes()}:
        described = cache.get("runtime-versions", {})
        if cache.add("runtime-versions-asked", True, DESCRIBE_SECONDS):
            enqueue(DESCRIBE_JOB, [0], priority=Priority.NORMAL, queue=Queue.PROGRAMS)
    return [own.get(name) or Offer(name, described.get(name)) for name in names]


def describe_site_runtimes() -> None:
    described = {}
    for name in (SYSTEM, *site_runtimes()):
        # The checklist names a runtime that does not start.
        with suppress(SandboxFault):
            described[name] = versions_of(name)
    cache.set("runtime-versions", described, timeout=None)
