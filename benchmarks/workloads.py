"""The inputs that the protocols' generators declare, at each size. They are kept in the temporary folder."""

import hashlib
import math
import os
import shutil
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from inspect import getfile
from multiprocessing import get_context
from pathlib import Path
from tempfile import gettempdir
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec

from evaluation.families import generator_class
from evaluation.limits import Limits
from evaluation.registry import load_protocol, protocol_class, protocol_names
from evaluation.synthetic.files import Files
from evaluation.synthetic.generator import Benchmark

CACHE = Path(gettempdir()) / f"rubric-benchmarks-{os.getuid()}"
# Sizes, as shares of the full size.
TINY, DEMO, FULL, TENFOLD = 0.0005, 0.02, 1, 10
RAISED_LIMITS = ("upload_megabytes", "unpacked_megabytes", "unpacked_files", "total_characters", "total_points")
# More files than this are sent in a zip.
MOST_LOOSE_FILES = 12


@dataclass(frozen=True)
class Workload:
    protocol: str
    declared: Benchmark = field(hash=False)
    scale: float = FULL
    seed: int = 0

    @property
    def count(self) -> int:
        """A matrix grows by its entries, not by its side."""
        return max(1, round(self.declared.size * (math.sqrt(self.scale) if self.declared.is_matrix else self.scale)))

    @property
    def limits(self) -> dict[str, int]:
        defaults = msgspec.structs.asdict(Limits())
        return {name: defaults[name] * TENFOLD for name in RAISED_LIMITS if self.scale > FULL}

    def __str__(self) -> str:
        amount = f"{self.count:,} x {self.count:,}" if self.declared.is_matrix else f"{self.count:,}"
        return ", ".join(filter(None, [f"`{self.protocol}`", f"{amount} {self.declared.unit}", self.declared.shape]))

    def at(self, scale: float, seed: int) -> "Workload":
        return replace(self, scale=scale, seed=seed)

    def contents(self) -> tuple[Files, Files]:
        """The truth and the submission."""
        declared, protocol = self.declared, load_protocol(self.protocol, self.declared.options)
        samples = max(1, round(self.count / (declared.per_sample or 1)))
        per_sample = self.count / samples if declared.per_sample else 0
        generator = generator_class(type(protocol))(protocol, self.seed, per_sample=per_sample, **declared.settings)
        names, truths = generator.names(samples), generator.truths(samples)
        answers = generator.answers(truths, declared.method or generator.methods[1])
        order = generator.random.permutation(samples).tolist() if declared.shuffled else range(samples)
        truth = generator.truth_files(dict(zip(names, truths, strict=True)))
        return truth, generator.result_files({names[row]: answers[row] for row in order})

    def files(self) -> tuple[Path, Path]:
        """The truth and the submission, each a file or a folder. They are written anew if a generator has changed."""
        key = hashlib.sha256(repr(self).encode() + b"".join(path.read_bytes() for path in self._sources()))
        folder = CACHE / f"{self.protocol}-{key.hexdigest()[:12]}"
        sides = folder / "truth", folder / "submission"
        if not (folder / "finished").exists():
            shutil.rmtree(folder, ignore_errors=True)
            for side, files in zip(sides, self.contents(), strict=True):
                _write(side, files)
            (folder / "finished").touch()
        truth, submission = (paths[0] if len(paths := files_in(side)) == 1 else side for side in sides)
        return truth, submission

    def _sources(self) -> Iterator[Path]:
        generator = Path(getfile(generator_class(protocol_class(self.protocol))))
        yield from sorted(generator.parent.glob("*.py")) if generator.stem == "__init__" else [generator]
        yield from sorted(Path(getfile(Benchmark)).parent.glob("*.py"))
        yield Path(getfile(type(self)))


def _write(folder: Path, files: Files) -> None:
    folder.mkdir(parents=True)
    if len(files) > MOST_LOOSE_FILES:
        with ZipFile(folder / f"{folder.name}.zip", "w", ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
    else:
        for name, content in files.items():
            (folder / name).write_bytes(content)


def generate(workloads: Iterable[Workload]) -> None:
    """In parallel, and before any clock starts. One that fails here fails again in its own case."""
    with ProcessPoolExecutor(2, mp_context=get_context("spawn")) as pool:
        for workload in workloads:
            pool.submit(workload.files)
    # Or the disk would still be writing them out during the runs.
    os.sync()


def files_in(path: Path) -> list[Path]:
    return sorted(path.iterdir()) if path.is_dir() else [path]


def typical(protocol: str, unit: str = "") -> Workload:
    """A protocol's first workload, or its first in this unit."""
    return next(each for each in EVERY_PROTOCOL if each.protocol == protocol and unit in ("", each.declared.unit))


DECLARED = [
    Workload(name, benchmark)
    for name in protocol_names()
    if (generator_type := generator_class(protocol_class(name)))
    for benchmark in generator_type.benchmarks
]
EVERY_PROTOCOL = [workload for workload in DECLARED if not workload.declared.shape]
UNUSUAL_SHAPES = [workload for workload in DECLARED if workload.declared.shape]
# Those that are also timed beside a peer, or through the site.
END_TO_END, CROPPED_WORDS = typical("oov-end-to-end"), typical("oov-cropped-words")
CRISP, CVSI = typical("clamm-crisp"), typical("cvsi")
BOXES, MASKS = typical("evaltex"), typical("evaltex", "one-megapixel masks")
