"""Pairs files with samples, where there is one for each, named as `gt_img_7.txt` or `res_img_7.txt`."""

import re
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath, PureWindowsPath

import numpy as np

from evaluation.arrays import Ints
from evaluation.findings import Findings, quoted
from evaluation.formats.files import InputFile
from evaluation.formats.names import AMBIGUOUS, EXTENSION, UNKNOWN, SampleIndex, require_distinct
from evaluation.formats.rows import Place

ROLE_PREFIX = re.compile(r"^(gt|res)_", re.IGNORECASE)
ROLE_SUFFIX = re.compile(r"(?<=.)[_.](gt|pred)$", re.IGNORECASE)
ROLE_WORDS = {"gt", "truth", "res", "result", "results", "pred", "det", "out", "output", "mask", "bin", "img", "image"}
NUMBER = re.compile(r"\d+")
IMAGE_NUMBER = re.compile(r"img_(\d+)$", re.IGNORECASE)
WORD = re.compile(r"\d+|[^\W\d_]+")
SPLITS = {"training": "tr|trn|train|training", "validation": "val|valid|validation|dev", "test": "ts|tst|test|testing"}
SPLIT_WORD = re.compile(
    "(?:{})(?:set|data|img|images?)?".format("|".join(f"(?P<{split}>{words})" for split, words in SPLITS.items()))
)
Naming = Callable[[InputFile], str]


def sample_name(file: InputFile) -> str:
    """`results/res_img_7.txt` is about `img_7`."""
    return ROLE_PREFIX.sub("", file.stem)


def bare_name(file: InputFile) -> str:
    """As `sample_name`, and `a_gt.png`, `a.gt.txt` and `a.pred.txt` are about `a`."""
    return ROLE_SUFFIX.sub("", sample_name(file))


def truth_samples(files: Sequence[InputFile], findings: Findings, name: Naming = sample_name) -> list[str]:
    """Each file's sample name. Reports two files about one sample."""
    names = list(map(name, files))
    require_distinct(names, lambda row: (files[row].name, ""), findings)
    return names


def number_in(name: str) -> str:
    """The N of `img_N`, or else the only number in a name."""
    numbers = IMAGE_NUMBER.findall(name) or NUMBER.findall(name)
    return (numbers[0].lstrip("0") or "0") if len(numbers) == 1 else ""


def words_in(name: str) -> str:
    """A name without the words that tell what a file is for: `res_img_7` and `007_mask` are both `7`."""
    words = WORD.findall(EXTENSION.sub("", name.casefold()))
    return " ".join(word.lstrip("0") or "0" for word in words if word not in ROLE_WORDS)


def split_in(name: str) -> str | None:
    """The split that a file's name tells of, if just one: `val_7` is of the validation split."""
    words = WORD.findall(PureWindowsPath(name).name.casefold())
    splits = {found.lastgroup for word in words if (found := SPLIT_WORD.fullmatch(word))}
    return splits.pop() if len(splits) == 1 else None


def match_files(
    files: Sequence[InputFile],
    samples: Sequence[str] | None,
    consequence: str,
    findings: Findings,
    dropped: Sequence[str] = (),
    name: Naming = sample_name,
    key: Callable[[str], str] = number_in,
) -> Ints:
    """Each file's sample, with a warning of those left out. With no samples, the files stand for themselves."""
    if samples is None:
        return np.arange(len(truth_samples(files, findings, name)))
    index = SampleIndex(samples, dropped)
    found = pair_files(files, index, findings, key, name)
    index.warn_of_missing(found, consequence, findings)
    return found


def pair_files(
    files: Sequence[InputFile],
    index: SampleIndex,
    findings: Findings,
    key: Callable[[str], str] = number_in,
    name: Naming = sample_name,
) -> Ints:
    """Each file's sample, as by `pair_names`. Folders count only where the name alone fits several samples."""
    names = list(map(name, files))
    for row in np.flatnonzero(index.find(names) == AMBIGUOUS).tolist():
        names[row] = str(PurePosixPath(files[row].name).parent / names[row])
    return pair_names(names, lambda row: (files[row].name, ""), index, findings, key)


def pair_names(
    names: Sequence[str], place: Place, index: SampleIndex, findings: Findings, key: Callable[[str], str]
) -> Ints:
    """Each name's sample: the one that it names, or else the only one with its key. Reports as `locate` does."""
    names = list(names)
    unknown = np.flatnonzero(index.find(names) == UNKNOWN).tolist()
    by_key: dict[str, str | None] = {"": None}
    for sample in index.names if unknown else ():
        own = key(PureWindowsPath(sample).name)
        by_key[own] = None if own in by_key else sample
    for row in unknown:
        if partner := by_key.get(key(PureWindowsPath(names[row]).name)):
            given, wanted = split_in(names[row]), split_in(partner)
            if given and wanted and given != wanted:
                found = f"{quoted(names[row])} agrees with the sample {quoted(partner)} in number only"
                findings.problem(*place(row), f"{found}; expected results for the {wanted} split, not the {given} one")
            names[row] = partner
    return index.locate(names, place, findings)
