"""The words of JSON files that list images, each with its words, as in the Out-of-Vocabulary challenge."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from operator import attrgetter
from types import GenericAlias
from typing import Annotated, Any, Literal, TypeVar, get_args, get_type_hints

import msgspec
import numpy as np
from msgspec import Meta, Raw, Struct, structs

from evaluation.findings import Findings
from evaluation.formats.files import InputFile
from evaluation.formats.json_entries import FiniteNumber, Identifier, JsonEntries, Places
from evaluation.formats.json_lists import Entries
from evaluation.formats.json_points import Vertices, decode_outlines
from evaluation.formats.json_problems import decoder
from evaluation.formats.text import all_cleaned
from evaluation.limits import Limits
from evaluation.matching.words import ListedWords, too_many_points, too_many_words

CAUSES = {
    "text_id": "this looks like a file for the cropped-words task",
    "bbox": "a box must be written as its corner points",
}
WORD_LIST = Meta(description="a list of words, which may be empty")

Transcription = Annotated[str, Meta(description="the transcription, as text in quotes")]
Flag = Annotated[bool | Literal[0, 1] | None, Meta(description="true or false")]
Pixels = Annotated[Annotated[float, Meta(ge=0, le=1e9)] | None, Meta(description="a number of pixels")]


class Word(Struct, gc=False):
    transcription: Transcription
    vertices: Vertices


class Detection(Word, gc=False):
    confidence: FiniteNumber = 0.0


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


ImageT = TypeVar("ImageT", DetectedImage, TrueImage)


def read_images(
    files: Sequence[InputFile],
    declared: type[ImageT],
    word_fields: Sequence[str],
    limits: Limits,
    findings: Findings,
    split: Callable[[InputFile], Entries] | None = None,
) -> tuple[list[ImageT], ListedWords, list[list[Any]]]:
    """The images without their words; the words, with confidences of 0; and a column for each of `word_fields`.

    A subclass of an image type may have words with other keys. `split` is as for `JsonEntries`.
    """
    image_type = _with_raw_vertices(declared)
    # The path from an image to its words.
    path = "" if split else ".text"
    sizes, coordinates = bytearray(), bytearray()

    def decode(data: bytes) -> Any:
        batch = decoder(GenericAlias(list, image_type)).decode(data)
        new_sizes, new_coordinates = decode_outlines([word.vertices for image in batch for word in image.text])
        findings.add_to_total("total_points", int(np.frombuffer(new_sizes, np.int64).sum()))
        sizes.extend(new_sizes)
        coordinates.extend(new_coordinates)
        return batch

    entries = JsonEntries(
        declared, findings, CAUSES, partial(_check_size, image_type, path, limits), decode, split=split
    )
    images, counts, texts = [], [], []
    columns: list[list[Any]] = [[] for _ in word_fields]
    for batch in entries.batches(files):
        words = [word for image in batch for word in image.text]
        transcriptions = [word.transcription for word in words]
        findings.add_to_total("total_detections", len(words))
        findings.add_to_total("total_characters", sum(map(len, transcriptions)))
        texts += all_cleaned(transcriptions)
        counts += [len(image.text) for image in batch]
        images += [structs.replace(image, text=[]) for image in batch]
        for name, column in zip(word_fields, columns, strict=True):
            column += map(attrgetter(name), words)
    listed = ListedWords(
        counts=np.array(counts, dtype=np.int64),
        texts=texts,
        confidences=np.zeros(len(texts)),
        sizes=np.frombuffer(sizes, np.int64),
        points=np.frombuffer(coordinates).reshape(-1, 2),
        image_place=entries.place,
        place_within=partial(_word_place, entries.place, path),
    )
    return images, listed, columns


def _word_place(places: Places, path: str, image: int, word: int) -> tuple[str, str]:
    return places(image, f"{path}[{word}]")


@cache
def _with_raw_vertices(image: type[Struct]) -> Any:
    """The same type, except that points stay JSON text, which `decode_outlines` reads faster."""
    word = msgspec.defstruct("Word", [("vertices", Raw)], bases=get_args(get_type_hints(image)["text"]), kw_only=True)
    return msgspec.defstruct("Image", [("text", GenericAlias(list, word))], bases=(image,))


def _check_size(image_type: Any, path: str, limits: Limits, entry: Raw) -> tuple[str, str] | None:
    """Checks the limits on a large image before any of its points is read."""
    try:
        words = decoder(image_type).decode(entry).text
    except (msgspec.DecodeError, RecursionError):
        return None
    if len(words) > limits.detections_per_image:
        return "", too_many_words(len(words), limits)
    for position, word in enumerate(words):
        points = (bytes(word.vertices).count(b",") + 1) // 2
        if points > limits.outline_points:
            return f"{path}[{position}]", too_many_points(points, limits)
    return None
