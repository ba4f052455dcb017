"""Gives test images random-looking names, since real sets carry the label in their file and folder names."""

import hmac
import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import structs

from evaluation.findings import quoted
from evaluation.formats.files import InputFile
from evaluation.formats.names import EXTENSION
from evaluation.programs.metadata import UnknownImage, without_metadata
from evaluation.protocol import TruthT
from evaluation.sandbox.folders import share

# 80 bits: two of a million samples collide in fewer than one run in a trillion.
ALIAS_DIGITS = 20
FILE_TIME = 946_684_800
LONGEST_NAME = 255


def alias(seed: str, sample: str) -> str:
    """A name that depends on the seed and the sample alone. Kept output relies on it, so it must never change."""
    return _stem(seed, sample) + _extension(sample)


def aliased(truth: TruthT, seed: str) -> TruthT:
    """The truth to score a run's output against. It may be a later version than the one that the run was for."""
    # A program could otherwise answer by a file's real name, or learn from a refusal which names exist.
    hidden = {"image_names": [""] * len(truth.samples)} if hasattr(truth, "image_names") else {}
    return structs.replace(
        truth,
        **hidden,
        samples=[alias(seed, sample) for sample in truth.samples],
        dropped_samples=[alias(seed, sample) for sample in truth.dropped_samples],
    )


def copy_as_aliases(
    images: Mapping[str, InputFile], seed: str | None, folder: Path, prompts: Mapping[str, str] = {}
) -> list[str]:
    """Copy each sample's image, without its metadata, into a new folder, and give the new names in order.

    A link or a mount would show the original's inode, times or path. The copies are made in the order of their
    aliases, which is a shuffle, so that their own inodes and creation times tell nothing either. Raises UnknownImage.

    A sample's prompt, if it has one, is written beside its image as `<alias>.txt`. If `seed` is None, the images
    keep their own names, which needs `can_keep_names`.
    """
    samples = {_name(seed, sample, image): sample for sample, image in images.items()}
    names = sorted(samples)
    folder.mkdir()
    for name in names:
        try:
            (folder / name).write_bytes(without_metadata(images[samples[name]].read()))
        except UnknownImage as error:
            raise UnknownImage(f"The image of {quoted(samples[name])} {error}.") from error
        if prompt := prompts.get(samples[name]):
            (folder / name).with_suffix(".txt").write_bytes(prompt.encode())
    for file in folder.iterdir():
        os.utime(file, (FILE_TIME, FILE_TIME))
    share(folder)
    return names


def can_keep_names(images: Mapping[str, InputFile]) -> bool:
    """Whether each image's own name tells its sample, in one folder. Questions may share an image."""
    names = [_name(None, sample, image) for sample, image in images.items()]
    stems = {Path(name).stem.casefold() for name in names}
    return len(stems) == len(names) and all(name.isprintable() and len(name.encode()) < LONGEST_NAME for name in names)


def _name(seed: str | None, sample: str, image: InputFile) -> str:
    if seed is None:
        return image.name.rpartition("/")[2]
    return _stem(seed, sample) + (_extension(image.name) or _extension(sample))


def _stem(seed: str, sample: str) -> str:
    if not seed:
        raise ValueError("Aliases need a secret seed.")
    # The letter keeps a program or a spreadsheet from reading the name as a number.
    return "i" + hmac.new(seed.encode(), sample.encode(), "sha256").hexdigest()[:ALIAS_DIGITS]


def _extension(name: str) -> str:
    """Only a known one, in lower case: "12.Eng", or ".JPG" from one class's scanner, would give a label away."""
    known = EXTENSION.search(name.strip().lower())
    return known[0] if known else ""
