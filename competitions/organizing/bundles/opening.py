"""Opens a bundle of any origin as one of ours, and imports it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from django.conf import settings

from competitions.accounts.models import User
from competitions.catalog.models import Competition, Phase, State, audit
from competitions.catalog.runtime_building import build
from competitions.catalog.site_limits import check_program_settings
from competitions.organizing.bundles.checking import Check, check_solutions
from competitions.organizing.bundles.codabench.files import Files
from competitions.organizing.bundles.codabench.schema import YAML_NAME
from competitions.organizing.bundles.codabench.translating import Translator
from competitions.organizing.bundles.importing import NOTE, create_from_bundle, import_notes
from competitions.organizing.bundles.manifest import MANIFEST_NAME, Bundle, open_bundle, open_members
from evaluation.findings import refuse
from evaluation.sandbox.types import SandboxFault

HAS_CLOSED = "By the bundle's dates, every phase has closed. Change them to take submissions."


@dataclass(frozen=True)
class OpenedBundle:
    bundle: Bundle
    not_carried_over: Sequence[str] = ()
    # The zips that may solve a phase, by the short names of its task and itself. They last until it is closed.
    solutions: Mapping[tuple[str, str], Sequence[Path]] = field(default_factory=dict)


@dataclass(frozen=True)
class Imported:
    competition: Competition
    # What the import changed, and what must change before the competition can be published.
    notes: list[str]
    not_carried_over: Sequence[str]
    checks: list[Check]


@contextmanager
def open_any_bundle(path: Path, *, runtime: str = "") -> Iterator[OpenedBundle]:
    """`runtime` stands in for a Codabench bundle's Docker image. Raises Refusal."""
    with (
        open_members(path) as members,
        TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder,
        ExitStack() as kits,
    ):
        manifests = [name for name in map(PurePosixPath, members) if name.name in (MANIFEST_NAME, YAML_NAME)]
        topmost = min(manifests, key=lambda name: (len(name.parts), name.name), default=None)
        if not topmost or topmost.name == MANIFEST_NAME:
            if topmost and runtime:
                refuse(path.name, "", "is a bundle of Rubric, which names its own runtimes; import it without one")
            with open_bundle(path) as bundle:
                yield OpenedBundle(bundle)
            return
        if sum(len(name.parts) == len(topmost.parts) for name in manifests) > 1:
            refuse(path.name, "", "holds several bundles; import each by itself")
        check_program_settings("", {}, [runtime] if runtime else [])
        translator = Translator(Files(members, "/".join(topmost.parts[:-1]), Path(folder), kits), runtime)
        translator.write()
        solutions = {key: [Path(folder, name) for name in names] for key, names in translator.solutions.items()}
        with open_bundle(Path(folder)) as bundle:
            yield OpenedBundle(bundle, list(dict.fromkeys(translator.notes)), solutions)


def import_any_bundle(
    path: Path,
    *,
    organizer: User | None,
    slug: str | None = None,
    runtime: str = "",
    solutions: Sequence[Path] = (),
    most_seconds: float = math.inf,
) -> Imported:
    """`solutions` are tried in place of a Codabench bundle's own, each for `most_seconds`. Raises Refusal."""
    with open_any_bundle(path, runtime=runtime) as opened:
        if solutions and not opened.solutions:
            refuse(path.name, "", "is no Codabench bundle, so it takes no solution")
        competition = create_from_bundle(opened.bundle, organizer=organizer, slug=slug)
        # Fetching an image takes too long for a request, which leaves it to a worker.
        for own_runtime in competition.runtimes.all() if opened.solutions and most_seconds == math.inf else ():
            with suppress(SandboxFault):
                build(own_runtime)
        phases = Phase.objects.filter(task__competition=competition)
        notes, checks = import_notes(competition), []
        for (task_slug, phase_slug), own in opened.solutions.items():
            phase = phases.get(task__slug=task_slug, slug=phase_slug)
            checks.append(check_solutions(phase, solutions or own, actor=organizer, most_seconds=most_seconds))
    if checks and all(phase.state == State.CLOSED for phase in phases):
        notes.append(HAS_CLOSED)
    for note in [*opened.not_carried_over, *(f"{check.phase}: {check.outcome}" for check in checks)]:
        audit(competition.pk, organizer, NOTE, note)
    return Imported(competition, notes, opened.not_carried_over, checks)
