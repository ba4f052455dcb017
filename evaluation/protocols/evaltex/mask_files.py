"""Mask files, decoded a few at a time.

Each step costs more than the last: headers, then pixels, then components. All files take one step before any takes
the next, so that a limit on their total is met as early as it can be.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from evaluation.findings import Findings, counted, first_few
from evaluation.formats.files import InputFile
from evaluation.formats.masks import MaskError, MaskStream, Size, read_mask, read_size
from evaluation.formats.per_image import sample_name
from evaluation.limits import Limits
from evaluation.protocols.evaltex.layout import Picture
from evaluation.protocols.evaltex.runs import Runs, Spans

# Pillow and NumPy release the interpreter's lock for most of the work on a mask.
THREADS = 2
MadeT = TypeVar("MadeT")


def read_mask_files(
    files: Sequence[InputFile], sizes: Sequence[Size | None], limits: Limits, most: int | None, findings: Findings
) -> list[Picture]:
    """`sizes` has the size that each mask must have, if any."""
    reader = _Reader(files, limits, findings)
    # Pillow warns of odd metadata, and of sizes that the task's own limit rules on.
    with warnings.catch_warnings(action="ignore"):
        spans = reader.decoded(reader.with_sound_headers(sizes))
    masks = reader.labelled(spans, most)
    pictures = [Picture(sample_name(file), (file.name, "")) for file in files]
    for row, mask in masks.items():
        pictures[row].mask, pictures[row].size = mask, (mask.width, mask.height)
    inverted = [files[row].name for row, mask in masks.items() if mask.lengths.sum() > mask.width * mask.height / 2]
    if inverted:
        findings.warn(f"Most pixels are white in {_listed(inverted)}. White is text: invert masks that show it black.")
    return pictures


@dataclass(frozen=True)
class _Reader:
    """Files go by their rows. One that fails a step is reported and left out."""

    files: Sequence[InputFile]
    limits: Limits
    findings: Findings

    def with_sound_headers(self, sizes: Sequence[Size | None]) -> list[int]:
        def measure(row: int) -> Size:
            return read_size(self._stream(row), self.limits.mask_megapixels, sizes[row])

        sound = []
        for row, (width, height) in self._each(measure, range(len(self.files))):
            self.findings.add_to_total("total_megapixels", width * height / 10**6, self.files[row].name)
            sound.append(row)
        return sound

    def decoded(self, rows: list[int]) -> dict[int, Spans]:
        def decode(row: int) -> tuple[Spans, bool]:
            mask = read_mask(self._stream(row))
            return Spans.of(mask.white, self.limits.mask_runs), mask.faint

        found, faint = {}, []
        for row, (spans, is_faint) in self._each(decode, rows):
            self.findings.add_to_total("total_runs", len(spans.starts), self.files[row].name)
            found[row] = spans
            if is_faint:
                faint.append(self.files[row].name)
        if faint:
            self.findings.warn(
                f"No pixel is bright enough to be text in {_listed(faint)}. Draw text in white on black."
            )
        return found

    def labelled(self, spans: dict[int, Spans], most: int | None) -> dict[int, Runs]:
        def label(row: int) -> Runs:
            runs = Runs.labelled(spans[row])
            if most is not None and runs.count > most:
                raise MaskError(f"has {runs.count:,} white components; the limit is {most:,} detections an image")
            return runs

        masks = {}
        for row, runs in self._each(label, spans):
            self.findings.add_to_total("total_detections", runs.count, self.files[row].name)
            masks[row] = runs
        return masks

    def _stream(self, row: int) -> MaskStream:
        file = self.files[row]
        return MaskStream(file.read(), partial(self.findings.add_to_total, "total_mask_pieces", file=file.name))

    def _each(self, step: Callable[[int], MadeT], rows: Iterable[int]) -> Iterator[tuple[int, MadeT]]:
        pool = ThreadPoolExecutor(THREADS)
        try:
            for row, job in [(row, pool.submit(step, row)) for row in rows]:
                try:
                    yield row, job.result()
                except MaskError as error:
                    self.findings.problem(self.files[row].name, "", str(error))
        finally:
            pool.shutdown(cancel_futures=True)


def _listed(names: Sequence[str]) -> str:
    return f"{counted(len(names), 'mask')}: {first_few(names)}"
