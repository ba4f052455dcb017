"""Gives test images random-looking names, since real sets carry the label in their file and folder names."""

import hmac
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import structs

from evaluation.findings import quoted
from evaluation.formats.files import InputFile
from evaluation.formats.names import EXTENSION, SampleIndex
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
    images: Mapping[str, InputFile],
    seed: str | None,
    folder: Path,
    prompts: Mapping[str, str] = {},
    beside: Mapping[str, Sequence[InputFile]] = {},
) -> list[str]:
    """Copy each sample's image, without its metadata, into a new folder, and give the new names in order.

    A link or a mount would show the original's inode, times or path. The copies are made in the order of their
    aliases, which is a shuffle, so that their own inodes and creation times tell nothing either. Raises UnknownImage.

    `images` has each sample's first file, of any type, and `beside` its others. Those get the same alias, and a number
    from the second of a type on, as in `<alias>.2.png`. A prompt is `<alias>.txt`, or `<alias>.question.txt` beside a
    text. If `seed` is None, the images keep their own names, which needs `can_keep_names`.
    """
    samples = {_name(seed, sample, image): sample for sample, image in images.items()}
    names = sorted(samples)
    folder.mkdir()
    for name in names:
        sample, first = samples[name], folder / name
        first.write_bytes(content_for_programs(images[sample]))
        counts = Counter([first.suffix.lower()])
        for file in beside.get(sample, ()):
            extension = _extension(file.name)
            counts[extension] += 1
            number = f".{counts[extension]}" if counts[extension] > 1 else ""
            first.with_suffix(number + extension).write_bytes(content_for_programs(file))
        if prompt := prompts.get(sample):
            first.with_suffix(".question.txt" if counts[".txt"] else ".txt").write_bytes(prompt.encode())
    for path in folder.iterdir():
        os.utime(path, (FILE_TIME, FILE_TIME))
    share(folder)
    return names


def content_for_programs(file: InputFile) -> bytes:
    """Raises UnknownImage."""
    try:
        return without_metadata(file.read(), file.name)
    except UnknownImage as error:
        raise UnknownImage(f"The file {quoted(file.name)} {error}.") from error


def can_keep_names(images: Mapping[str, InputFile]) -> bool:
    """Whether each image's own name tells its sample, in one folder. Questions may share an image."""
    names = [_name(None, sample, image) for sample, image in images.items()]
    stems = {Path(name).stem.casefold() for name in names}
    if len(stems) < len(names) or not all(name.isprintable() and len(name.encode()) < LONGEST_NAME for name in names):
        return False
    # A program answers with its files' names, and a page's name may be no question's or line's id.
    return bool(SampleIndex(list(images)).find(names).tolist() == list(range(len(names))))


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
