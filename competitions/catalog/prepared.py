"""A setup's protocol and parsed truth. Truth is parsed once for each host, and the uploaded file stays the source."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any

import numpy as np
from msgspec import Struct

from competitions.catalog.host_cache import cached_file
from competitions.catalog.models import ScoringSetup, StoredFile, Subset
from competitions.catalog.splits import private_by_list, private_by_share
from competitions.catalog.storage import as_sources, local_path
from evaluation import pipeline
from evaluation.arrays import Bools
from evaluation.formats.files import Source
from evaluation.options import describe
from evaluation.packing import pack, unpack
from evaluation.protocol import AnyProtocol, Truth
from evaluation.registry import load_protocol, protocol_class

RELEASE = version("rubric-portal")


class Packed(Struct):
    truth: bytes
    private: Bools
    warnings: list[str]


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
    truth_sources: list[Source]
    private_list: Source | None

    @cached_property
    def truth(self) -> Truth:
        return unpack(self._packed.truth, self.protocol.truth_type)

    @property
    def warnings(self) -> list[str]:
        return self._packed.warnings

    @property
    def subsets(self) -> dict[str, Bools]:
        private = self._packed.private
        public = {Subset.PUBLIC.value: ~private}
        return public | {Subset.PRIVATE.value: private} if self.setup.has_split else public

    @cached_property
    def _packed(self) -> Packed:
        name = f"truth-{self.setup.cache_key}-{RELEASE}-{self.protocol.version}"
        return unpack(cached_file(name, lambda target: target.write(pack(self._parse()))).read_bytes(), Packed)

    def _parse(self) -> Packed:
        truth, warnings = pipeline.read_truth(self.protocol, self.truth_sources)
        private = np.zeros(len(truth.samples), dtype=bool)
        if self.private_list:
            private = private_by_list(truth, self.private_list)
        elif self.setup.private_share:
            private = private_by_share(truth, share=self.setup.private_share, seed=self.setup.split_seed)
        return Packed(pack(truth), private, warnings)


def prepare(setup: ScoringSetup) -> Prepared:
    return Prepared(
        setup=setup,
        protocol=configured_protocol(setup.protocol, setup.options, setup.limits),
        truth_sources=as_sources(setup.truth.files.all()),
        private_list=as_sources([setup.private_list])[0] if setup.private_list else None,
    )
