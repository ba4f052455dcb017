"""The JSON files of the end-to-end task: a list of images, each with its words."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from types import GenericAlias
from typing import Annotated, Any, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Raw, Struct

from evaluation.findings import Findings
from evaluation.formats.files import InputFile
from evaluation.formats.json_entries import Identifier, JsonEntries, names_of
from evaluation.formats.json_points import Vertices, decode_outlines
from evaluation.formats.text import all_cleaned
from evaluation.limits import Limits
from evaluation.matching.words import ListedWords, too_many_points, too_many_words
from evaluation.protocols.oov.subsets import Flag, Transcription

CAUSES = {
    "text_id": "this looks like a file for the cropped-words task",
    "bbox": "a box must be written as its corner points",
}
WORD_LIST = Meta(description="a list of words, which may be empty")

# The bounds keep out "nan" and "inf" in quotes.
Confidence = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max, description="a finite number")]
Pixels = Annotated[Annotated[float, Meta(ge=0, le=1e9)] | None, Meta(description="a number of pixels")]


class Word(Struct, gc=False):
    transcription: Transcription
    vertices: Vertices


class Detection(Word, gc=False):
    confidence: Confidence = 0.0


class TrueWord(Word, gc=False):
    oov: Flag = None
    legible: Flag = None


class DetectedImage(Struct, gc=False):
    image_id: Identifier
    text: Annotated[list[Detection], WORD_LIST]


class TrueImage(Struct, gc=False):
    image_id: Identifier
    text: Annotated[list[TrueWord], WORD_LIST]
    image_name: Annotated[str | None, Meta(description="a file name")] = None
    image_width: Pixels = None
    image_height: Pixels = None


def _with_unread_points(image: type[Struct], word: type[Struct]) -> Any:
    """The type of a list of such images, except that each word's vertices stay raw JSON."""
    raw_word = msgspec.defstruct(word.__name__, [("vertices", Raw)], bases=(word,))
    raw_image = msgspec.defstruct(image.__name__, [("text", GenericAlias(list, raw_word))], bases=(image,))
    return GenericAlias(list, raw_image)


WITH_UNREAD_POINTS = {
    DetectedImage: _with_unread_points(DetectedImage, Detection),
    TrueImage: _with_unread_points(TrueImage, TrueWord),
}

ImageT = TypeVar("ImageT", DetectedImage, TrueImage)


def read_images(
    files: Sequence[InputFile],
    declared: type[ImageT],
    keep: Callable[[list[ImageT]], None],
    limits: Limits,
    findings: Findings,
) -> tuple[list[str], ListedWords]:
    """The images' ids and their words, with confidences of 0. `keep` sees each batch, to gather further columns."""
    decoder = msgspec.json.Decoder(WITH_UNREAD_POINTS[declared], strict=False)
    sizes, coordinates = bytearray(), bytearray()

    def decode(data: bytes) -> list[ImageT]:
        images = decoder.decode(data)
        new_sizes, new_coordinates = decode_outlines([word.vertices for image in images for word in image.text])
        findings.add_to_total("total_points", int(np.frombuffer(new_sizes, np.int64).sum()))
        sizes.extend(new_sizes)
        coordinates.extend(new_coordinates)
        return list(images)

    entries = JsonEntries(declared, findings, CAUSES, partial(_excess, limits=limits), decode)
    identifiers, counts, texts = [], [], []
    for images in entries.batches(files):
        keep(images)
        identifiers += [image.image_id for image in images]
        counts += [len(image.text) for image in images]
        transcriptions = [word.transcription for image in images for word in image.text]
        findings.add_to_total("total_detections", len(transcriptions))
        findings.add_to_total("total_characters", sum(map(len, transcriptions)))
        texts += all_cleaned(transcriptions)
    return names_of(identifiers), ListedWords(
        counts=np.array(counts, dtype=np.int64),
        texts=texts,
        confidences=np.zeros(len(texts)),
        sizes=np.frombuffer(sizes, np.int64),
        points=np.frombuffer(coordinates).reshape(-1, 2),
        image_place=entries.place,
        place_within=lambda image, word: entries.place(image, f".text[{word}]"),
    )


class _UnreadWord(Struct, gc=False):
    vertices: Raw


class _UnreadImage(Struct, gc=False):
    text: list[_UnreadWord]


def _excess(entry: Raw, limits: Limits) -> tuple[str, str] | None:
    """Checks the limits on a large image before any of its points is read."""
    try:
        words = msgspec.json.decode(entry, type=_UnreadImage).text
    except msgspec.DecodeError:
        return None
    if len(words) > limits.detections_per_image:
        return "", too_many_words(len(words), limits)
    for position, word in enumerate(words):
        points = (bytes(word.vertices).count(b",") + 1) // 2
        if points > limits.outline_points:
            return f".text[{position}]", too_many_points(points, limits)
    return None
