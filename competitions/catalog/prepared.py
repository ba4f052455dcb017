"""A setup's protocol and parsed truth. Truth is parsed once for each host, and the uploaded file stays the source."""

import hashlib
import mmap
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from threading import Condition
from typing import Any

import numpy as np
from cachetools import TTLCache, cached
from django.conf import settings
from msgspec import Struct, structs

from competitions.catalog.host_cache import cached_file
from competitions.catalog.models import ScoringSetup, StoredFile, Subset
from competitions.catalog.storage import cached_source, local_path, local_sources, stored_content
from competitions.catalog.versions import Upgrading
from evaluation import pipeline
from evaluation.arrays import Bools, Ints
from evaluation.findings import Findings, refuse
from evaluation.formats.files import InputFile, Source
from evaluation.formats.text import cleaned
from evaluation.image_names import locate_samples
from evaluation.options import describe
from evaluation.packing import pack, unpack
from evaluation.protocol import AnyProtocol, ExampleReport, Part, Truth
from evaluation.registry import load_protocol, protocol_class
from evaluation.reports.report import name_order

RELEASE = version("rubric-portal")

OPEN_UPLOADS = 16
# Names a `Packed` in the host's cache. Its number goes up when the fields change.
PARSED = "truth-2"


class Packed(Struct):
    truth: memoryview
    warnings: list[str]
    # For result pages. Sorting many names would hold up the first visit.
    name_order: Ints


def file_options(protocol: str) -> list[str]:
    return [field.name for field in describe(protocol_class(protocol).options_type) if field.kind == "file"]


def configured_protocol(name: str, options: Mapping[str, Any], limits: Mapping[str, Any]) -> AnyProtocol:
    """A protocol under stored options, whose file options are storage keys. Raises Refusal."""
    keys = {option: options[option] for option in file_options(name) if options.get(option)}
    paths = {option: str(local_path(key)) for option, key in keys.items()}
    stated = dict(StoredFile.objects.filter(key__in=keys.values()).values_list("key", "encoding"))
    encodings = {option: stated.get(key, "") for option, key in keys.items()}
    return load_protocol(name, {**options, **paths}, limits, encodings)


@dataclass
class Prepared:
    """Loads on first use and without the database, so that a forked scorer can do the loading."""

    setup: ScoringSetup
    protocol: AnyProtocol
    truth_files: list[StoredFile]
    dropped_samples: list[str]
    private_list: StoredFile | None
    example: StoredFile | None
    example_report: StoredFile | None
    # For result pages, which look at little of a large truth. Its arrays then stay in the cache's file.
    is_mapped: bool = False

    @cached_property
    def truth(self) -> Truth:
        truth = unpack(self._packed.truth, self.protocol.truth_type, self._truth_file, copy=not self.is_mapped)
        # Under other options, the same files may give other names.
        dropped = set(self.dropped_samples).difference(truth.sample_names()) if self.dropped_samples else ()
        return structs.replace(truth, dropped_samples=sorted(dropped))

    @property
    def warnings(self) -> list[str]:
        return self._packed.warnings

    @property
    def name_order(self) -> Ints:
        return self._packed.name_order

    @cached_property
    def private(self) -> Bools:
        if not self.setup.has_split:
            return np.zeros(len(self.truth.samples), dtype=bool)
        path = cached_file(self._cache_name("split"), lambda target: target.write(self._split().tobytes()))
        return np.fromfile(path, dtype=bool)

    @property
    def subsets(self) -> dict[str, Bools]:
        """A sample that is set aside is in neither."""
        counted = self.truth.counted()
        public = {Subset.PUBLIC.value: ~self.private & counted}
        return public | {Subset.PRIVATE.value: self.private & counted} if self.setup.has_split else public

    @property
    def is_parsed(self) -> bool:
        """On this host."""
        return (settings.CACHE_FOLDER / self._cache_name(PARSED)).exists()

    @cached_property
    def _packed(self) -> Packed:
        path = cached_file(self._cache_name(PARSED), lambda target: target.write(pack(self._parse())))
        with path.open("rb") as file:
            # Reading it would make one more copy of a large truth.
            return unpack(memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)), Packed)

    def read_truth_files(self) -> Iterator[tuple[str, bytes]]:
        """Each one's name and content, out of any archive."""
        with (
            local_sources(self.truth_files) as sources,
            pipeline.open_truth(self.protocol, sources, Findings()) as files,
        ):
            yield from ((file.name, file.read()) for file in files)

    def _truth_file(self, name: str) -> InputFile:
        return files_by_name(self.protocol, self.protocol.truth_parts or self.protocol.parts, self.truth_files)[name]

    def _cache_name(self, part: str) -> str:
        return f"{part}-{self.setup.cache_key}-{RELEASE}-{self.protocol.version}"

    def _parse(self) -> Packed:
        with local_sources(self.truth_files) as sources:
            # The truth of a saved setup has passed the slow checks already.
            truth, warnings = pipeline.read_truth(self.protocol, sources, check=self.setup.pk is None)
        if self.example and self.example_report:
            report = unpack(stored_content(self.example_report), ExampleReport)
            with local_sources([self.example]) as sources:
                truth = pipeline.with_example(self.protocol, truth, sources, report)
            warnings += report.warnings
        return Packed(memoryview(pack(truth)), warnings, name_order(truth))

    def _split(self) -> Bools:
        if not self.private_list:
            return private_by_share(self.truth, share=self.setup.private_share, seed=self.setup.split_seed)
        with local_sources([self.private_list]) as [listed]:
            return _private_by_list(self.truth, listed)


def prepare(setup: ScoringSetup, new_files: Sequence[StoredFile] = ()) -> Prepared:
    """`new_files` are those of a truth version that is not saved yet. Raises Refusal, which may be Upgrading."""
    if setup.upgrade_fault:
        raise Upgrading(setup)
    return Prepared(
        setup=setup,
        protocol=configured_protocol(setup.protocol, setup.options, setup.limits),
        truth_files=list(new_files or setup.truth.files.all()),
        dropped_samples=setup.truth.dropped_samples,
        private_list=setup.private_list,
        example=setup.example,
        example_report=setup.example_report,
    )


def _private_by_list(truth: Truth, source: Source) -> Bools:
    """The samples named in a text file, one a line."""
    numbered = enumerate(map(cleaned, source.text().splitlines()), start=1)
    lines = [(number, name) for number, name in numbered if name]
    findings = Findings()
    names = [name for _, name in lines]
    found = locate_samples(truth, names, lambda row: (source.name, f"line {lines[row][0]}"), findings)
    findings.refuse_if_any()
    private = np.zeros(len(truth.samples), dtype=bool)
    private[found[found < len(private)]] = True
    return _checked(private)


def private_by_share(truth: Truth, *, share: float, seed: str) -> Bools:
    """A sample's side depends only on the seed and its name, or the first name in its cluster."""
    names = truth.samples
    if truth.clusters is not None:
        # Words of one image stay together, under the first of their names.
        clusters = truth.clusters.tolist()
        first_name = dict(sorted(zip(clusters, names, strict=True), reverse=True))
        names = [first_name[cluster] for cluster in clusters]
    lots = b"".join(hashlib.blake2b(name.encode(), key=seed.encode(), digest_size=4).digest() for name in names)
    return _checked(np.frombuffer(lots, dtype="<u4") < share * 2**32)


def _checked(private: Bools) -> Bools:
    if not len(private):
        refuse("", "split", "this protocol does not score sample by sample, so it has no split")
    if private.all() or not private.any():
        side = "public" if private.all() else "private"
        refuse("", "split", f"leaves no {side} sample; expected some on each side")
    return private


def _key(protocol: AnyProtocol, parts: Sequence[Part], upload: Sequence[StoredFile]) -> tuple[object, ...]:
    # A forked process must not share an open zip's position with its parent.
    return os.getpid(), *parts, *(file.key for file in upload)


# The host's cache keeps a file for at least this long after it was asked for.
@cached(TTLCache(OPEN_UPLOADS, ttl=settings.SCORING_SECONDS), key=_key, condition=Condition())
def files_by_name(protocol: AnyProtocol, parts: Sequence[Part], upload: Sequence[StoredFile]) -> dict[str, InputFile]:
    """The files that a stored truth's or result's FileReferences stand for, unread. It needs no database."""
    with pipeline.open_parts(protocol, parts, list(map(cached_source, upload)), Findings()) as files:
        return {file.name: file for file in files}
