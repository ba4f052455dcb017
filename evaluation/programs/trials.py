"""A trial phase in one zip: the site writes it, and `rubric try` runs programs on it."""

import hashlib
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import msgspec
from msgspec import Struct, structs

from evaluation.findings import quoted
from evaluation.formats.files import InputFile, Source
from evaluation.limits import Limits
from evaluation.programs.aliases import can_keep_names, content_for_programs
from evaluation.programs.inputs import Inputs
from evaluation.protocol import Ingestion, Invocation
from evaluation.sandbox.types import Caps

MANIFEST = "trial.json"


class Member(Struct):
    """Files lie in the zip under numbers, since their own names need be no safe paths."""

    name: str
    number: int
    encoding: str = ""

    def source(self, folder: Path) -> Source:
        return Source(self.name, folder / str(self.number), self.encoding)

    def file(self, folder: Path) -> InputFile:
        return InputFile(self.name, 0, self.source(folder).path.read_bytes)


class Scoring(Struct, kw_only=True):
    protocol: str
    version: int
    options: dict[str, Any]
    option_files: dict[str, Member]
    truth: list[Member]
    # For an outside scorer, whose truth names none.
    samples: list[str] | None


class Trial(Struct, kw_only=True):
    title: str
    release: str
    caps: Caps
    limits: dict[str, Any]
    program_limits: Limits
    runtimes: list[str]
    installs_packages: bool
    invocations: list[Invocation] = []
    # Each sample's files, in the truth's order.
    samples: dict[str, list[Member]] = {}
    shared: list[Member] = []
    prompts: dict[str, str] = {}
    ingestion: Ingestion | None = None
    ingestion_program: Member | None = None
    input_data: Member | None = None
    # None unless the organizers offer the truth.
    scoring: Scoring | None = None

    def __post_init__(self) -> None:
        """These names become paths on the participant's machine, outside the sandbox."""
        names = [member.name for member in (*self.shared, *(self.scoring.truth if self.scoring else ()))]
        for invocation in self.invocations:
            names += [invocation.command, invocation.list_name, invocation.result_name]
        for name in names:
            if name.startswith("/") or ".." in name.split("/"):
                raise ValueError(f"the name {quoted(name)} leads out of its folder")

    def inputs(self, folder: Path) -> Inputs:
        """`folder` holds the zip's files."""
        ingestion = self.ingestion
        if ingestion and self.ingestion_program:
            ingestion = structs.replace(ingestion, program=str(self.ingestion_program.source(folder).path))
        files = {sample: [each.file(folder) for each in members] for sample, members in self.samples.items()}
        return Inputs(
            invocations=self.invocations,
            images={sample: each[0] for sample, each in files.items()},
            beside={sample: each[1:] for sample, each in files.items()},
            shared={each.name: each.file(folder) for each in self.shared},
            prompts=self.prompts,
            ingestion=ingestion,
            input_data=self.input_data.source(folder).path if self.input_data else None,
        )

    def forget_samples(self) -> None:
        """Their names, their files' names and their order may follow the labels."""
        names = list(self.samples)
        order = sorted(names, key=lambda sample: self.samples[sample][0].number)
        places = {sample: place for place, sample in enumerate(order)}
        # A sample that a run would show under its file's name keeps that name.
        keeps_names = can_keep_names(self.inputs(Path())["images"])
        renamed = {each: self.samples[each][0].name if keeps_names else f"#{places[each]}" for each in order}
        for first, *others in self.samples.values():
            for member in others if keeps_names else [first, *others]:
                member.name = "file" + Path(member.name).suffix.lower()
        self.samples = {new: self.samples[old] for old, new in renamed.items()}
        self.prompts = {new: self.prompts[old] for old, new in renamed.items() if old in self.prompts}
        for number, invocation in enumerate(self.invocations):
            if invocation.samples is not None:
                shown = sorted(places[names[index]] for index in invocation.samples)
                self.invocations[number] = structs.replace(invocation, samples=tuple(shown))


class TrialZip(zipfile.ZipFile):
    def __init__(self, target: IO[bytes]) -> None:
        super().__init__(target, "w", strict_timestamps=False)

    def add(self, source: Source) -> Member:
        member = Member(source.name, len(self.infolist()), source.encoding)
        if source.path.is_file():
            self.write(source.path, str(member.number))
            return member
        with self.open(str(member.number), "w", force_zip64=True) as stream, TrialZip(stream) as inner:
            for path in source.path.rglob("*"):
                if path.is_file() and path.resolve().is_relative_to(source.path):
                    inner.write(path, path.relative_to(source.path))
        return member

    def add_inputs(self, trial: Trial, inputs: Inputs) -> None:
        """Only what a program could read on the site. Raises UnknownImage."""
        trial.invocations, trial.prompts = list(inputs["invocations"]), dict(inputs["prompts"])
        trial.samples = self._add_samples(inputs["images"], inputs["beside"])
        trial.shared = [self._add_content(name, file.read()) for name, file in inputs["shared"].items()]
        if ingestion := inputs["ingestion"]:
            trial.ingestion = structs.replace(ingestion, program="")
            if ingestion.program:
                trial.ingestion_program = self.add(Source("ingestion.zip", Path(ingestion.program)))
        if inputs["input_data"]:
            trial.input_data = self.add(Source("input_data.zip", inputs["input_data"]))

    def finish(self, trial: Trial) -> None:
        self.writestr(MANIFEST, msgspec.json.encode(trial))

    def _add_samples(
        self, images: Mapping[str, InputFile], beside: Mapping[str, Sequence[InputFile]]
    ) -> dict[str, list[Member]]:
        # Labels could show in the order of the files, and in the names of their folders.
        added = {
            sample: [
                self._add_content(file.name.rpartition("/")[2], content_for_programs(file))
                for file in (images[sample], *beside.get(sample, ()))
            ]
            for sample in sorted(images, key=lambda sample: hashlib.sha256(images[sample].read()).digest())
        }
        return {sample: added[sample] for sample in images}

    def _add_content(self, name: str, content: bytes) -> Member:
        member = Member(name, len(self.infolist()))
        self.writestr(str(member.number), content)
        return member
