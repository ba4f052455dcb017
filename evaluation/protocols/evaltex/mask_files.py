"""Mask files, decoded a few at a time."""

import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from evaluation.findings import Findings, counted, first_few
from evaluation.formats.files import InputFile
from evaluation.formats.masks import MaskError, read_mask
from evaluation.formats.per_image import sample_name
from evaluation.limits import Limits
from evaluation.protocols.evaltex.layout import Picture
from evaluation.protocols.evaltex.runs import Runs

# Pillow and NumPy release the interpreter's lock for most of the work on a mask.
THREADS = 2
Size = tuple[int, int]


def read_mask_files(
    files: Sequence[InputFile], sizes: Sequence[Size | None], limits: Limits, most: int | None, findings: Findings
) -> list[Picture]:
    """`sizes` has the size that each mask must have, if any."""
    pictures = [Picture(sample_name(file), (file.name, "")) for file in files]
    faint, inverted = [], []
    # Pillow warns of odd metadata, and of sizes that the task's own limit rules on.
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(THREADS) as pool:
        jobs = [pool.submit(_decoded, file, size, limits, most) for file, size in zip(files, sizes, strict=True)]
        try:
            for file, picture, job in zip(files, pictures, jobs, strict=True):
                try:
                    runs, is_faint = job.result()
                except MaskError as error:
                    findings.problem(file.name, "", str(error))
                    continue
                picture.mask, picture.size = runs, (runs.width, runs.height)
                if is_faint:
                    faint.append(file.name)
                if runs.lengths.sum() > runs.width * runs.height / 2:
                    inverted.append(file.name)
        finally:
            pool.shutdown(cancel_futures=True)
    if faint:
        findings.warn(f"No pixel is bright enough to be text in {_listed(faint)}. Draw text in white on black.")
    if inverted:
        findings.warn(f"Most pixels are white in {_listed(inverted)}. White is text: invert masks that show it black.")
    return pictures


def _decoded(file: InputFile, size: Size | None, limits: Limits, most: int | None) -> tuple[Runs, bool]:
    mask = read_mask(file.read(), limits.mask_megapixels, size)
    runs = Runs.of(mask.white, limits.mask_runs)
    if most is not None and runs.count > most:
        raise MaskError(f"has {runs.count:,} white components; the limit is {most:,} detections an image")
    return runs, mask.faint


def _listed(names: Sequence[str]) -> str:
    return f"{counted(len(names), 'mask')}: {first_few(names)}"
