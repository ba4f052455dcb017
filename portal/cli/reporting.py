"""`rubric score --report`: the result pages and the protocol's own reports, in a folder."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from evaluation.findings import Findings, Problem, Refusal
from evaluation.formats import masks
from evaluation.formats.files import InputFile, Source, open_files
from evaluation.limits import Limits
from evaluation.pipeline import ALL_SAMPLES, Result
from evaluation.protocol import AnyProtocol, ScorerFault, Truth
from evaluation.reports.folder import FRONT_PAGE, PictureFiles, folder_files
from evaluation.reports.pictures import Pictures
from evaluation.reports.report import Report, Samples
from portal.assets import ASSET_FOLDER

SITE_STYLES = [ASSET_FOLDER / "static" / "css" / name for name in ("tokens.css", "site.css")]
# The images are the reader's own, and only those that are shown are read.
ANY_SIZE = Limits(upload_megabytes=2**30, unpacked_megabytes=2**30, unpacked_files=2**30)


def pictures_in(images: str, truth: Truth) -> tuple[PictureFiles, list[str]]:
    """Those of a folder or a zip, and what to tell the reader. Raises Refusal."""
    with open_files([Source.at(images)], masks.SUFFIXES, ANY_SIZE, Findings()) as files:
        pictures = PictureFiles.by_name(files, truth)
    return pictures, [f"Found a picture for {len(pictures.by_sample):,} of {len(truth.samples):,} samples in {images}."]


def first_pictures(files: Sequence[InputFile]) -> PictureFiles:
    """From each sample's first file, in the truth's order, where that is an image."""
    return PictureFiles({sample: file for sample, file in enumerate(files) if file.suffix in masks.SUFFIXES})


def write_report(
    folder: Path,
    protocol: AnyProtocol,
    truth: Truth,
    result: Result,
    *,
    title: str,
    pictures: Pictures | None,
    most: int,
) -> list[str]:
    """Returns what to tell the reader. Raises Refusal and ScorerFault."""
    samples = Samples(truth, truth.counted())
    report = Report.of(protocol, samples, result.scored, result.measures[ALL_SAMPLES])
    pages = folder_files(report, title=title, site_styles=SITE_STYLES, pictures=pictures, most_samples=most)
    _write(folder, chain(pages, report.files()))
    return [f"Wrote the report. Open {folder / FRONT_PAGE} in a browser."]


def _write(folder: Path, files: Iterable[tuple[str, bytes]]) -> None:
    root = folder.resolve()
    try:
        for name, content in files:
            # Names come from sample names, and an old report may hold links.
            path = (root / name).resolve()
            if root not in path.parents:
                raise ScorerFault(f"The report file {name!r} would lie outside {folder}.")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        raise Refusal([Problem(str(folder), "", f"the report cannot be written ({error.strerror})")]) from error
