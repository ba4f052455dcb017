"""One file for each image, named as `gt_img_7.txt` or `res_img_7.txt`."""

import re
from collections.abc import Sequence

from evaluation.arrays import Ints
from evaluation.findings import Findings
from evaluation.formats.files import InputFile
from evaluation.formats.names import SampleIndex, require_distinct

ROLE_PREFIX = re.compile(r"^(gt|res)_", re.IGNORECASE)
NUMBER = re.compile(r"\d+")


def sample_name(file: InputFile) -> str:
    """`results/res_img_7.txt` is about `img_7`."""
    return ROLE_PREFIX.sub("", file.stem)


def truth_samples(files: Sequence[InputFile], findings: Findings) -> list[str]:
    """Each file's sample name. Reports two files about one sample."""
    names = [sample_name(file) for file in files]
    require_distinct(names, lambda row: (files[row].name, ""), findings)
    return names


def pair_files(files: Sequence[InputFile], index: SampleIndex, findings: Findings) -> Ints:
    """Each file's sample, by name or else by the one number in its name. Reports as `SampleIndex.locate` does."""
    names = [sample_name(file) for file in files]
    unmatched = (index.find(names) < 0).nonzero()[0].tolist()
    if unmatched:
        numbered = _samples_by_number(index.samples)
        for row in unmatched:
            names[row] = numbered.get(_number(names[row])) or names[row]
    return index.locate(names, lambda row: (files[row].name, ""), findings)


def numbered_lines(file: InputFile) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers from 1."""
    # Not `splitlines`, which also breaks at characters that a transcription may hold.
    lines = file.text().replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return [(number, stripped) for number, line in enumerate(lines, 1) if (stripped := line.strip())]


def _number(name: str) -> str:
    numbers = NUMBER.findall(name.rpartition("/")[2])
    return (numbers[0].lstrip("0") or "0") if len(numbers) == 1 else ""


def _samples_by_number(samples: Sequence[str]) -> dict[str, str | None]:
    """A number that several samples share names none of them."""
    numbered: dict[str, str | None] = {"": None}
    for sample in samples:
        number = _number(sample)
        numbered[number] = None if number in numbered else sample
    return numbered
