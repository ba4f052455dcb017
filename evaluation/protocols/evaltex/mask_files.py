"""Reads mask files.

Each step costs more than the last: headers, then pixels, then components. All files take one step before any takes
the next, so that a limit on their total is met as early as it can be.
"""

from collections.abc import Mapping

from evaluation.findings import counted, first_few
from evaluation.formats import masks
from evaluation.formats.each_file import FileError, map_files
from evaluation.formats.files import InputFile
from evaluation.formats.per_image import sample_name
from evaluation.protocols.evaltex.box_rules import Checks
from evaluation.protocols.evaltex.layout import Picture
from evaluation.protocols.evaltex.runs import Runs, Spans

FAINT = "No pixel is bright enough to be text in {}. Draw text in white on black."
INVERTED = "Most pixels are white in {}. White is text: invert masks that show it black."


def read_mask_files(files: Mapping[int, InputFile], sizes: Mapping[int, masks.Size], checks: Checks) -> list[Picture]:
    """`sizes` has the size that a mask must have, under the same number as its file."""
    limits, most, findings = checks.limits, checks.most, checks.findings

    def decode(row: int) -> tuple[Spans, bool]:
        white, is_faint = masks.thresholded(masks.read_image(files[row], findings))
        return Spans.of(white, limits.mask_runs), is_faint

    def label(row: int) -> Runs:
        runs = Runs.labelled(spans[row])
        if most is not None and runs.count > most:
            raise FileError(f"has {runs.count:,} white components; the limit is {most:,} detections an image")
        return runs

    pictures = {row: Picture(sample_name(file), (file.name, "")) for row, file in files.items()}
    spans: dict[int, Spans] = {}
    warned: dict[str, list[str]] = {FAINT: [], INVERTED: []}
    sound = {row: files[row] for row in masks.read_sizes(files, sizes, limits.mask_megapixels, findings, total=True)}
    for row, (found, is_faint) in map_files(decode, sound, findings):
        findings.add_to_total("total_runs", len(found.starts), files[row].name)
        spans[row] = found
        if is_faint:
            warned[FAINT].append(files[row].name)
    for row, mask in map_files(label, {row: files[row] for row in spans}, findings):
        findings.add_to_total("total_detections", mask.count, files[row].name)
        pictures[row].mask, pictures[row].size = mask, (mask.width, mask.height)
        if mask.lengths.sum() > mask.width * mask.height / 2:
            warned[INVERTED].append(files[row].name)
    for warning, names in warned.items():
        if names:
            findings.warn(warning.format(f"{counted(len(names), 'mask')}: {first_few(names)}"))
    return list(pictures.values())
