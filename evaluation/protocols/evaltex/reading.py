"""From files of any mix of formats to one layout, with a picture for each sample."""

from collections.abc import Sequence
from itertools import compress
from operator import countOf

import numpy as np

from evaluation.arrays import Bools, Ints
from evaluation.findings import Findings, counted, first_few, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.names import SampleIndex, require_distinct
from evaluation.formats.per_image import pair_files, pair_names, words_in
from evaluation.formats.xml import MalformedXml
from evaluation.protocols.evaltex import rectangles
from evaluation.protocols.evaltex.box_rules import EvaLTexLimits, check_overlaps, check_pixels
from evaluation.protocols.evaltex.layout import REJECTED_TEXT, Layout, Picture, TextTruth
from evaluation.protocols.evaltex.mask_files import read_mask_files
from evaluation.protocols.evaltex.text_boxes import read_text_boxes
from evaluation.protocols.evaltex.xml_boxes import read_xml_boxes


def read_truth(files: Sequence[InputFile], limits: EvaLTexLimits, findings: Findings) -> TextTruth:
    pictures = _read_unpaired(files, limits, None, findings)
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
    most = limits.detections_per_image
    if truth is None:
        pictures = _read_unpaired(files, limits, most, findings)
        detections = Layout.of(pictures)
        check_overlaps(detections, pictures, limits, findings)
        return detections
    xml_files, text_files, mask_files = _by_format(files)
    index = SampleIndex(truth.samples, truth.dropped_samples)
    named = _read_xml(xml_files, limits, most, findings)
    named_samples = pair_names(
        [picture.name for picture in named], lambda row: named[row].place, index, findings, words_in
    )
    own_files = text_files + mask_files
    file_samples = pair_files(own_files, index, findings, words_in)
    _report_given_twice(own_files, np.isin(file_samples, named_samples[named_samples >= 0]), findings)
    pictures = named + [read_text_boxes(file, limits, most, findings) for file in text_files]
    mask_samples = dict(enumerate(file_samples[len(text_files) :].tolist()))
    true_masks = {row: truth.objects.masks.get(sample) for row, sample in mask_samples.items()}
    sizes = {row: (mask.width, mask.height) for row, mask in true_masks.items() if mask}
    known = {row: mask_files[row] for row, sample in mask_samples.items() if sample >= 0}
    pictures += read_mask_files(known, sizes, limits, most, findings)
    findings.refuse_if_any()
    check_pixels(pictures, findings)

    samples = np.concatenate([named_samples, file_samples])
    index.warn_of_missing(samples, "score as images with no detection", findings)
    by_sample = dict(zip(samples.tolist(), pictures, strict=True))
    in_order = [by_sample.get(sample) or Picture() for sample in range(len(truth.samples))]
    detections = Layout.of(in_order)
    check_overlaps(detections, in_order, limits, findings)
    _add_boxes_on_masks(truth, detections, findings)
    _warn_of_sizes(truth, detections, samples[index.is_scored(samples)], findings)
    return detections


def _by_format(files: Sequence[InputFile]) -> tuple[list[InputFile], ...]:
    if len(files) == 1 and files[0].suffix == ".txt" and files[0].text().lstrip().startswith("<"):
        return list(files), [], []
    return (
        [file for file in files if file.suffix == ".xml"],
        [file for file in files if file.suffix == ".txt"],
        [file for file in files if file.suffix not in (".xml", ".txt")],
    )


def _read_xml(files: Sequence[InputFile], limits: EvaLTexLimits, most: int | None, findings: Findings) -> list[Picture]:
    pictures = []
    for file in files:
        try:
            pictures += read_xml_boxes(file, limits, most, findings)
        except MalformedXml as error:
            findings.problem(file.name, error.where, error.message)
    return [picture for picture in pictures if picture.name]


def _read_unpaired(
    files: Sequence[InputFile], limits: EvaLTexLimits, most: int | None, findings: Findings
) -> list[Picture]:
    xml_files, text_files, mask_files = _by_format(files)
    named = _read_xml(xml_files, limits, most, findings)
    others = [read_text_boxes(file, limits, most, findings) for file in text_files]
    others += read_mask_files(dict(enumerate(mask_files)), {}, limits, most, findings)
    for pictures in (named, others):
        _require_distinct(pictures, findings)
    found = SampleIndex([picture.name for picture in named]).find([picture.name for picture in others])
    _report_given_twice(text_files + mask_files, found >= 0, findings)
    findings.refuse_if_any()
    check_pixels(named + others, findings)
    return named + others


def _require_distinct(pictures: Sequence[Picture], findings: Findings) -> None:
    require_distinct([picture.name for picture in pictures], lambda row: pictures[row].place, findings)


def _report_given_twice(files: Sequence[InputFile], in_xml_too: Bools, findings: Findings) -> None:
    for row in np.flatnonzero(in_xml_too).tolist():
        message = f"{quoted(files[row].stem)} is in the XML too; expected each image once, and no photographs"
        findings.problem(files[row].name, "", message)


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


def _warn_of_sizes(truth: TextTruth, detections: Layout, samples: Ints, findings: Findings) -> None:
    ours, theirs = truth.objects.sizes[samples], detections.sizes[samples]
    differing = samples[ours.all(axis=1) & theirs.all(axis=1) & (ours != theirs).any(axis=1)]
    if names := sorted(truth.samples[sample] for sample in differing):
        images = f"{counted(len(names), 'image')}: {first_few(names)}"
        findings.warn(f"The size given is not the picture's for {images}. Detections are not rescaled.")
