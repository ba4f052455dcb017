"""Writes the bundle of ours that a Codabench bundle stands for. The same input always gives the same files."""

import io
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count
from pathlib import PurePosixPath
from textwrap import shorten
from typing import Any

import msgspec
import tomli_w
from django.conf import settings
from django.core.files import File
from django.utils.text import capfirst, slugify
from msgspec import UNSET

from competitions.catalog.logos import check_picture
from competitions.catalog.models import Accepts, Audience, BoardMode, BoardRows, DetailsAudience, FactKind, Registration
from competitions.catalog.models.tasks import RESERVED_SLUGS
from competitions.organizing.bundles import manifest
from competitions.organizing.bundles.codabench import columns, schema
from competitions.organizing.bundles.codabench.files import Files
from competitions.organizing.bundles.codabench.pages import Figures, page_text
from competitions.organizing.bundles.codabench.schema import YAML_NAME, items, moment
from evaluation.findings import Refusal, first_few, quoted, refuse
from evaluation.programs.ingestion import INPUT_DATA_IN_TRUTH, METADATA_NAMES
from evaluation.sandbox.registries import allowed_source

PROTOCOL = "codabench-program"
TITLE_LENGTH, SUMMARY_LENGTH, SLUG_LENGTH = 200, 300, 40
# Few bundles list their solutions, and most hold one under such a name.
SOLUTION_NAME = re.compile(r"(.*/)?[^/]*(solution|submission)[^/.]*(?=/|\.zip$)", re.IGNORECASE)
MOST_SOLUTIONS = 4
LONGEST_DESCRIPTION = 20_000
KEY = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
ON_OLD_SITE = "lies on the old site. Dump the bundle with its files."
NO_TRUTH = b"This task has no reference data.\n"
FACT_KINDS = {"text": FactKind.TEXT, "checkbox": FactKind.YES_NO, "select": FactKind.CHOICE}
IMAGE_RUNTIME = "docker-image"
ADD_IMAGE = "To use it, upload it under Runtimes, and name that runtime in the task."


@dataclass
class Track:
    """One of our tasks: Codabench's tasks of successive phases, which share their programs."""

    scorer: str
    ingestion: str
    during_scoring: bool
    takes_code: bool
    steps: list[tuple[schema.Phase, schema.Task]] = field(default_factory=list, compare=False)


def _fetched_image(reference: str) -> list[manifest.RuntimeEntry]:
    """Empty unless the operator allows its registry."""
    try:
        allowed_source(reference, settings.REGISTRIES)
    except Refusal:
        return []
    return [manifest.RuntimeEntry(name=IMAGE_RUNTIME, reference=reference)]


class Translator:
    def __init__(self, files: Files, runtime: str) -> None:
        self.files = files
        # What was not carried over.
        self.notes: list[str] = []
        # The paths of the zips to try, by the short names of a task and its phase.
        self.solutions: dict[tuple[str, str], list[str]] = {}
        self.source = schema.read_competition(files.text(YAML_NAME) or "", self.notes)
        self.runtimes = [] if runtime else _fetched_image(self.source.docker_image)
        self.runtime = IMAGE_RUNTIME if self.runtimes else runtime
        self.figures: Figures = {}
        self.image_sets: dict[str, manifest.ImageSetEntry] = {}
        self.downloads: dict[str, manifest.DownloadEntry] = {}

    def write(self) -> None:
        source = self.source
        tracks, slugs = self._tracks(), set(RESERVED_SLUGS)
        facts = {"Reward": source.reward, "Contact": source.contact_email}
        overview, pages = self._pages()
        # A short description is shown as the summary.
        about = [source.description if len(source.description) > SUMMARY_LENGTH else "", overview]
        about += [f"**{label}:** {text}" for label, text in facts.items() if text]
        described = manifest.Manifest(
            format=manifest.FORMAT_VERSION,
            slug=_slug(source.title, set(), "competition"),
            title=source.title[:TITLE_LENGTH],
            summary=shorten(source.description, SUMMARY_LENGTH, placeholder="…"),
            description="\n\n".join(filter(None, about)),
            logo=self._logo(),
            terms=page_text(self.files, source.terms, self.notes, self.figures) if source.terms else "",
            registration=(Registration.OPEN if source.registration_auto_approve else Registration.APPROVAL).value,
            pages=pages,
            facts=self._facts(),
            runtimes=self.runtimes,
            tasks=[self._task(track, slugs, is_only=len(tracks) == 1) for track in tracks],
        )
        described.image_sets, described.downloads = list(self.image_sets.values()), list(self.downloads.values())
        described.figures = list(self.figures.values())
        self._note_differences()
        document = msgspec.to_builtins(described, builtin_types=[datetime])
        (self.files.target / manifest.MANIFEST_NAME).write_text(tomli_w.dumps(document), encoding="utf-8")

    def _note_differences(self) -> None:
        source, note = self.source, self.notes.append
        instead = (
            f"the runtime {quoted(self.runtime)}" if self.runtime else "the system's Python, since no runtime was named"
        )
        if not self.runtimes:
            note(f"The Docker image {source.docker_image} is not used. Programs run on {instead}. {ADD_IMAGE}")
        for phase in source.phases:
            if phase.auto_migrate_to_this_phase:
                note(f"Entries are not moved on to {quoted(phase.name)}. Teams submit to it themselves.")
            if len(phase.tasks) > 1:
                note(f"One upload went to all tasks of {quoted(phase.name)}. Here each has its own uploads and quota.")
        if source.leaderboards[0].submission_rule != "Force_Best":
            note("Leaderboards show the best entry, and not the last or a chosen one.")

    def _logo(self) -> str:
        path = self._found(self.files.copied, self.source.image, "The logo")
        try:
            if path:
                with (self.files.target / path).open("rb") as stream:
                    check_picture(File(stream, name=self.source.image), "logo")
        except Refusal as refusal:
            self.notes.append(f"The logo is left out. {refusal}.")
            return ""
        return path

    def _pages(self) -> tuple[str, list[manifest.PageEntry]]:
        """The text for our own front page, which is called Overview too, and the other pages."""
        texts = [
            (each, page_text(self.files, each.file, self.notes, self.figures, each.title)) for each in self.source.pages
        ]
        links = [f"- [{each.name}]({each.url}) {each.description}\n" for each in self.source.datasets if each.url]
        overview, entries, slugs = "", [], set[str]()
        (self.files.target / "pages").mkdir()
        for page, text in [*texts, (schema.Page("Data sets", "", is_for_participants=True), "".join(links))]:
            is_overview = page.title.lower() == "overview"
            # The competition's row is read for every page, so it holds no long text.
            if is_overview and not overview and len(text) <= LONGEST_DESCRIPTION:
                overview = text
            elif text.strip():
                title = "About" if is_overview else capfirst(page.title)[:TITLE_LENGTH]
                audience = Audience.REGISTERED.value if page.is_for_participants else UNSET
                slug = _slug(page.title, slugs, "page")
                entries.append(manifest.PageEntry(title=title, slug=slug, audience=audience))
                (self.files.target / "pages" / f"{slug}.md").write_text(text, encoding="utf-8")
        return overview, entries

    def _facts(self) -> list[manifest.FactEntry]:
        entries, keys = [], set[str]()
        for key, fact in self.source.fact_sheet.items():
            choices = items(fact.selection) if fact.type == "select" else []
            entry = manifest.FactEntry(
                label=(fact.title or key)[:TITLE_LENGTH],
                key=_slug(key, keys, "fact"),
                kind=(FactKind.TEXT if fact.type == "select" and not choices else FACT_KINDS[fact.type]).value,
                choices=choices,
                required=fact.is_required,
                on_leaderboard=fact.is_on_leaderboard,
            )
            entries.append(entry)
        return entries

    def _tracks(self) -> list[Track]:
        tasks = {task.index: task for task in self.source.tasks}
        if len(tasks) < len(self.source.tasks):
            refuse(YAML_NAME, "tasks", "has two with the same index")
        tracks: list[Track] = []
        for phase in sorted(self.source.phases, key=lambda phase: phase.index):
            for index in phase.tasks:
                if index not in tasks:
                    refuse(YAML_NAME, phase.name, f"names the task {index}, which is not among the tasks")
                task = tasks[index]
                if task.key:
                    self.notes.append(f"The task {quoted(task.key)} {ON_OLD_SITE}")
                scorer = self._found(self.files.zipped, task.scoring_program, "The scoring program")
                ingestion = self._found(self.files.zipped, task.ingestion_program, "The ingestion program")
                during_scoring = bool(ingestion) and task.ingestion_only_during_scoring
                new = Track(scorer, ingestion, during_scoring, bool(ingestion) or not task.is_scoring_only)
                track = next((each for each in tracks if each == new and each.steps[-1][0] is not phase), new)
                track.steps.append((phase, task))
                if track is new:
                    tracks.append(new)
        return tracks

    def _task(self, track: Track, slugs: set[str], *, is_only: bool) -> manifest.TaskEntry:
        first = track.steps[0][1]
        title = self.source.title if is_only else first.name or f"Task {first.index}"
        slug, phase_slugs = _slug("main" if is_only else title, slugs, "task"), set[str]()
        seconds = max(phase.execution_time_limit or 600 for phase, _ in track.steps)
        # An update leaves alone what is not named, so these may stay out of a repository.
        optional = {"scorer": track.scorer, "ingestion": track.ingestion, "runtime": self.runtime}
        options: dict[str, Any] = {
            **{name: value for name, value in optional.items() if value},
            "columns": columns.columns_option(self.source.leaderboards, self.notes),
            "computed": columns.computed_option(self.source.leaderboards),
            "seconds": self._within(seconds, settings.SCORING_SECONDS, "the scorer"),
            "ingestion_during_scoring": track.during_scoring,
            "own_commands": track.takes_code and not track.ingestion,
            "drop_code": True,
        }
        texts = [(phase.name, task.description or phase.description) for phase, task in track.steps]
        is_multiple = self.source.leaderboards[0].submission_rule.endswith("Multiple")
        entry = manifest.TaskEntry(
            slug=slug,
            title=title[:TITLE_LENGTH],
            protocol=PROTOCOL,
            description="\n\n".join(f"**{name}.** {text}" for name, text in texts if text),
            board_rows=(BoardRows.METHOD if is_multiple else BoardRows.TEAM).value,
            options=options,
            phases=[self._phase(track, slug, _slug(step[0].name, phase_slugs, "phase"), *step) for step in track.steps],
        )
        if track.takes_code:
            # Codabench scores an upload of results in a code competition too.
            entry.accepts = (Accepts.PROGRAMS if track.during_scoring else Accepts.BOTH).value
            entry.program_caps = {"seconds": self._within(seconds, settings.PROGRAM_CEILINGS["seconds"], "a program")}
        if self.source.make_programs_available:
            self._offer(track.scorer, "Scoring program", None)
            self._offer(track.ingestion, "Ingestion program", None)
        return entry

    def _phase(
        self, track: Track, task_slug: str, slug: str, phase: schema.Phase, task: schema.Task
    ) -> manifest.PhaseEntry:
        source, opens_at = self.source, moment(phase.start, phase.name)
        is_hidden = columns.is_hidden(source.leaderboards) or phase.leaderboard_management_mode == "hide_results"
        has_details = source.enable_detailed_results and source.show_detailed_results_in_submission_panel
        shows_details = has_details and not (phase.hide_output or phase.hide_score_output)
        if shows_details and track.takes_code:
            self.notes.append(
                "A code submission's log and detailed results are for organizers: they could hold test data."
            )
        input_data = self._found(self.files.zipped, task.input_data, "The input data")
        entry = manifest.PhaseEntry(
            slug=slug,
            title=phase.name[:TITLE_LENGTH],
            opens_at=opens_at or UNSET,
            closes_at=moment(phase.end, phase.name) or UNSET,
            daily_quota=phase.max_submissions_per_day or manifest.UNLIMITED,
            total_quota=phase.max_submissions or manifest.UNLIMITED,
            board=(BoardMode.HIDDEN if is_hidden else BoardMode.LIVE).value,
            details=(DetailsAudience.OWNERS if shows_details else DetailsAudience.ORGANIZERS).value,
            truth=self._truth(track, phase, task, input_data),
        )
        if input_data and track.takes_code and not track.during_scoring:
            name, title = f"input-{len(self.image_sets) + 1}", f"Input data: {task.name or phase.name}"[:TITLE_LENGTH]
            new = manifest.ImageSetEntry(name=name, title=title, archive=input_data)
            entry.images = self.image_sets.setdefault(input_data, new).name
        for label, name in {"Starting kit": phase.starting_kit, "Public data": phase.public_data}.items():
            self._offer(
                self._found(self.files.copied, name, f"The {label.lower()}"), f"{label}: {phase.name}", opens_at
            )
        if source.make_input_data_available:
            self._offer(input_data, f"Input data: {phase.name}", opens_at)
        self.files.look_inside(phase.starting_kit)
        self.solutions[task_slug, slug] = self._solutions(task)
        return entry

    def _truth(self, track: Track, phase: schema.Phase, task: schema.Task, input_data: str) -> list[str]:
        truth = self._found(self.files.zipped, task.reference_data, "The reference data")
        if task.reference_data and not truth:
            return []
        scorer_files = self.files.checksums(track.scorer).values() if track.scorer else []
        if not any(PurePosixPath(name).name in METADATA_NAMES for name in scorer_files):
            self.notes.append(
                f"{quoted(phase.name)} has no scoring program with a metadata file, so it gets no truth. "
                "Give its task a scorer and a command, and upload the reference data."
            )
            return []
        if not (truth and self.files.checksums(truth)):
            placeholder = {"no-reference-data.txt": (len(NO_TRUTH), lambda: io.BytesIO(NO_TRUTH))}
            truth = self.files.joined("reference_data.zip", {}, placeholder)
        if input_data and track.takes_code:
            in_truth, in_input = self.files.checksums(truth), self.files.checksums(input_data)
            if both := sorted(in_truth[checksum] for checksum in in_truth.keys() & in_input):
                self.notes.append(
                    f"The input data of {quoted(phase.name)} holds files of its reference data ({first_few(both)}). "
                    "Submitted code can read them, as on Codabench."
                )
        if input_data and track.during_scoring:
            truth = self.files.joined(PurePosixPath(truth).name, {"": truth, INPUT_DATA_IN_TRUTH: input_data})
        return [truth]

    def _solutions(self, task: schema.Task) -> list[str]:
        """The task's own first."""
        listed = [each.path for each in self.source.solutions if task.index in each.tasks]
        likely = {found[0] for name in self.files.members if (found := SOLUTION_NAME.match(name))}
        secret = (task.reference_data.strip("/").removesuffix(".zip") for task in self.source.tasks)
        names = [*listed, *sorted(likely.difference(secret), key=lambda name: (name.count("/"), name))]
        return list(dict.fromkeys(filter(None, map(self.files.zipped, names[:MOST_SOLUTIONS]))))

    def _offer(self, path: str, title: str, release_at: datetime | None) -> None:
        entry = manifest.DownloadEntry(
            title=title[:TITLE_LENGTH], audience=Audience.REGISTERED.value, release_at=release_at or UNSET, file=path
        )
        if path:
            self.downloads.setdefault(path, entry)

    def _found(self, copy: Callable[[str], str], name: str, label: str) -> str:
        path = copy(name) if name else ""
        if name and not path:
            self.notes.append(
                f"{label} {quoted(name)} {ON_OLD_SITE if KEY.fullmatch(name) else 'is not in the bundle.'}"
            )
        return path

    def _within(self, seconds: int, ceiling: int, whose: str) -> int:
        if seconds > ceiling:
            self.notes.append(f"The time limit of {seconds:,} s is {ceiling:,} s for {whose}, the most on this site.")
        return min(seconds, ceiling)


def _slug(title: str, taken: set[str], fallback: str) -> str:
    base = slugify(title)[:SLUG_LENGTH].strip("-") or fallback
    candidates = (base if number == 1 else f"{base}-{number}" for number in count(1))
    slug = next(each for each in candidates if each not in taken)
    taken.add(slug)
    return slug
