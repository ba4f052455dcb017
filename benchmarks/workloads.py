"""Each protocol's inputs at each size. They are generated on first use, and kept in the temporary folder."""

import hashlib
import json
import math
import os
import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import gettempdir
from typing import Any

import msgspec

from benchmarks.inputs import evaltex, scene_text, tables
from evaluation.limits import Limits

CACHE = Path(gettempdir()) / f"rubric-benchmarks-{os.getuid()}"
# Sizes, as shares of the full size.
TINY, DEMO, FULL, TENFOLD = 0.0005, 0.02, 1, 10
RAISED_LIMITS = ("upload_megabytes", "unpacked_megabytes", "unpacked_files")
GENERATORS = sorted(Path(tables.__file__).parent.glob("*.py"))
GENERATORS_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in GENERATORS if path.stem != "entries"))


@dataclass(frozen=True)
class Workload:
    """`write` takes a folder, a seed, and the count under the name `counted`."""

    protocol: str
    write: Callable[..., tuple[Path, Path]]
    counted: str
    full_count: int
    unit: str
    shape: str = ""
    options: dict[str, str] = field(default_factory=dict, compare=False)
    is_matrix: bool = False
    scale: float = FULL
    seed: int = 0

    @property
    def count(self) -> int:
        """A matrix grows by its entries, not by its side."""
        return max(1, round(self.full_count * (math.sqrt(self.scale) if self.is_matrix else self.scale)))

    @property
    def limits(self) -> dict[str, int]:
        defaults = msgspec.structs.asdict(Limits())
        return {name: defaults[name] * TENFOLD for name in RAISED_LIMITS if self.scale > FULL}

    def __str__(self) -> str:
        amount = f"{self.count:,} x {self.count:,}" if self.is_matrix else f"{self.count:,}"
        return ", ".join(filter(None, [f"`{self.protocol}`", f"{amount} {self.unit}", self.shape]))

    def at(self, scale: float, seed: int) -> "Workload":
        return replace(self, scale=scale, seed=seed)

    def shaped(self, name: str, options: dict[str, str] | None = None, **arguments: Any) -> "Workload":
        return replace(self, shape=name, options=options or {}, write=partial(self.write, **arguments))

    def files(self) -> tuple[Path, Path]:
        """The truth and the submission, each a file or a folder."""
        key = f"{self} {self.seed} {GENERATORS_DIGEST.hexdigest()}"
        folder = CACHE / f"{self.protocol}-{hashlib.sha256(key.encode()).hexdigest()[:12]}"
        index = folder / "index.json"
        if not index.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            paths = self.write(folder, seed=self.seed, **{self.counted: self.count})
            index.write_text(json.dumps([path.name for path in paths]))
        truth, submission = json.loads(index.read_text())
        return folder / truth, folder / submission


def generate(workloads: Iterable[Workload]) -> None:
    """In parallel, and before any clock starts. One that fails here fails again in its own case."""
    with ProcessPoolExecutor(2, mp_context=get_context("spawn")) as pool:
        for workload in workloads:
            pool.submit(workload.files)
    # Or the disk would still be writing them out during the runs.
    os.sync()


def files_in(path: Path) -> list[Path]:
    return sorted(path.iterdir()) if path.is_dir() else [path]


END_TO_END = Workload("oov-end-to-end", scene_text.end_to_end, "words", 340_000, "words")
CROPPED_WORDS = Workload("oov-cropped-words", scene_text.cropped_words, "words", 313_000, "words")
ICDAR_END_TO_END = Workload("icdar2015-end-to-end", scene_text.icdar2015, "words", 100_000, "words")
ICDAR_LOCALIZATION = replace(
    ICDAR_END_TO_END, protocol="icdar2015-localization", write=partial(scene_text.icdar2015, transcribed=False)
)
CRISP = Workload("clamm-crisp", tables.write_clamm, "images", 2_000, "distances", is_matrix=True)
FUZZY = replace(CRISP, protocol="clamm-fuzzy", write=partial(tables.write_clamm, fuzzy=True))
CVSI = Workload("cvsi", tables.write_cvsi, "lines", 100_000, "lines")
CLASSIFICATION = Workload("classification", tables.write_classification, "samples", 100_000, "labels")
BOXES = Workload("evaltex", evaltex.boxes, "count", 100_000, "boxes")
MASKS = Workload("evaltex", evaltex.masks, "count", 100, "one-megapixel masks")
EVERY_PROTOCOL = (
    END_TO_END,
    CROPPED_WORDS,
    ICDAR_END_TO_END,
    ICDAR_LOCALIZATION,
    CRISP,
    FUZZY,
    CVSI,
    CLASSIFICATION,
    BOXES,
    MASKS,
)
