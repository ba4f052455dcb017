"""From files of any mix of formats to one layout, with a picture for each sample."""

from collections.abc import Mapping, Sequence
from itertools import compress
from operator import countOf

import numpy as np

from evaluation.arrays import Ints
from evaluation.findings import Findings, counted, first_few, quoted
from evaluation.formats import masks
from evaluation.formats.each_file import FileError, map_files
from evaluation.formats.files import InputFile
from evaluation.formats.names import SampleIndex, require_distinct
from evaluation.formats.per_image import pair_files, pair_names, sample_name, truth_samples, words_in
from evaluation.protocols.evaltex import rectangles
from evaluation.protocols.evaltex.boxes import (
    Checks,
    EvaLTexLimits,
    check_overlaps,
    check_pixels,
    read_text_boxes,
    read_xml_boxes,
)
from evaluation.protocols.evaltex.layout import REJECTED_TEXT, Layout, Picture, TextTruth
from evaluation.protocols.evaltex.runs import Runs, Spans

FAINT = "No pixel is bright enough to be text in {}. Draw text in white on black."
INVERTED = "Most pixels are white in {}. White is text: invert masks that show it black."


def read_truth(files: Sequence[InputFile], limits: EvaLTexLimits, findings: Findings) -> TextTruth:
    pictures, _ = _read_pictures(files, None, Checks(limits, None, findings))
    objects = Layout.of(pictures)
    if objects.rejected.all():
        findings.warn("The truth has no object to score, so every score will be 0.")
    if flat := int(((rectangles.areas(objects.bounds) == 0) & ~objects.rejected).sum()):
        findings.warn(f"No detection can match the {counted(flat, 'object')} with no area.")
    if hashes := countOf(compress(objects.texts, (~objects.rejected).tolist()), REJECTED_TEXT):
        findings.warn(f'Scoring {counted(hashes, "object")} with the text ###. In XML, reject with reject="true".')
    return TextTruth(samples=[picture.name for picture in pictures], objects=objects)


def read_detections(
    files: Sequence[InputFile], truth: TextTruth | None, limits: EvaLTexLimits, findings: Findings
) -> Layout:
    pictures, samples = _read_pictures(files, truth, Checks(limits, limits.detections_per_image, findings))
    if truth:
        index = SampleIndex(truth.samples, truth.dropped_samples)
        index.warn_of_missing(samples, "score as images with no detection", findings)
        by_sample = dict(zip(samples.tolist(), pictures, strict=True))
        pictures = [by_sample.get(sample) or Picture() for sample in range(len(truth.samples))]
    detections = Layout.of(pictures)
    check_overlaps(detections, pictures, limits, findings)
    if truth:
        _add_boxes_on_masks(truth, detections, findings)
        _warn_of_sizes(truth, detections, findings)
    return detections


def _read_pictures(files: Sequence[InputFile], truth: TextTruth | None, checks: Checks) -> tuple[list[Picture], Ints]:
    """The pictures, and the sample of each. With no truth they are numbered in order. Raises Refusal."""
    xml_files, text_files, mask_files = _by_format(files)
    pictures = [picture for file in xml_files for picture in read_xml_boxes(file, checks)]
    samples = _paired(pictures, text_files + mask_files, truth, checks.findings)
    pictures += [read_text_boxes(file, checks) for file in text_files]
    mask_samples = dict(enumerate(samples[len(pictures) :].tolist()))
    known = {row: mask_files[row] for row, sample in mask_samples.items() if sample >= 0}
    true_masks = truth.objects.masks if truth else {}
    sizes = {row: (mask.width, mask.height) for row in known if (mask := true_masks.get(mask_samples[row]))}
    pictures += read_mask_files(known, sizes, checks)
    checks.findings.refuse_if_any()
    check_pixels(pictures, checks.findings)
    return pictures, samples


def _paired(in_xml: list[Picture], files: list[InputFile], truth: TextTruth | None, findings: Findings) -> Ints:
    """The sample of each picture in XML, and then of each file that is one picture."""
    names = [picture.name for picture in in_xml]
    if truth:
        index = SampleIndex(truth.samples, truth.dropped_samples)
        of_xml = pair_names(names, lambda row: in_xml[row].place, index, findings, words_in)
        of_files = pair_files(files, index, findings, words_in)
        samples, in_both = np.concatenate([of_xml, of_files]), np.isin(of_files, of_xml[of_xml >= 0])
    else:
        require_distinct(names, lambda row: in_xml[row].place, findings)
        samples = np.arange(len(names) + len(files))
        in_both = SampleIndex(names).find(truth_samples(files, findings)) >= 0
    for file in compress(files, in_both):
        message = f"{quoted(file.stem)} is in the XML too; expected each image once, and no photographs"
        findings.problem(file.name, "", message)
    return samples


def _by_format(files: Sequence[InputFile]) -> tuple[list[InputFile], ...]:
    if len(files) == 1 and files[0].suffix == ".txt" and files[0].text().lstrip().startswith("<"):
        return list(files), [], []
    return (
        [file for file in files if file.suffix == ".xml"],
        [file for file in files if file.suffix == ".txt"],
        [file for file in files if file.suffix not in (".xml", ".txt")],
    )


def _add_boxes_on_masks(truth: TextTruth, detections: Layout, findings: Findings) -> None:
    """A box on a true mask costs what a white rectangle would, though covering the picture once is free.

    Only the size of that mask counts, not what it shows.
    """
    for sample, mask in truth.objects.masks.items():
        if sample not in detections.masks:
            pixels = mask.pixels_under(detections.bounds[detections.rows(sample)])
            repeated = max(rectangles.areas(pixels).sum() - mask.width * mask.height, 0)
            findings.add_to_total("total_megapixels", repeated / 10**6)
            findings.add_to_total("total_runs", (pixels[:, 3] - pixels[:, 1]).sum())


def _warn_of_sizes(truth: TextTruth, detections: Layout, findings: Findings) -> None:
    ours, theirs = truth.objects.sizes, detections.sizes
    differing = np.flatnonzero(ours.all(axis=1) & theirs.all(axis=1) & (ours != theirs).any(axis=1))
    if names := sorted(truth.samples[sample] for sample in differing):
        images = f"{counted(len(names), 'image')}: {first_few(names)}"
        findings.warn(f"The size given is not the picture's for {images}. Detections are not rescaled.")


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
