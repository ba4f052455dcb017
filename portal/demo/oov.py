"""Synthetic data and simulated methods for the two Out-of-Vocabulary tasks."""

from dataclasses import dataclass
from random import Random
from typing import Any

import msgspec

from portal.demo import signs
from portal.demo.data import DemoData, Files, SimulatedMethod

SAMPLES = 200
VOCABULARY = (
    "OPEN EXIT PARK HOTEL MARKET Bakery Coffee STATION Library MUSEUM Books SALE Garden BRIDGE Street CINEMA Fresh "
    "Tickets PHARMACY Avenue STOP Flowers THEATRE Harbour School BANK Kitchen Welcome PLATFORM Gallery"
)
SYLLABLES = "ta ron ga vel mi zu ko bra len dor qui nash fi lo wex ur pa sk yen ob"
LOOKALIKES = dict(zip("OoIlSsBEeanuRGtrAM01", "0a1i55RFcohvPCfn4NOl", strict=True))

Entry = dict[str, Any]


@dataclass(frozen=True)
class Reader:
    """A simulated method: how often it finds a word, and reads one in or out of the vocabulary."""

    name: str
    description: str
    finds: float
    reads_iv: float
    reads_oov: float


# The first leads the balanced ranking and the second leads on OOV words, which is what the two rankings are for.
READERS = (
    Reader("Simulated all-rounder", "Reads most words of both kinds.", 0.95, 0.97, 0.76),
    Reader("Simulated letter reader", "Has no language model, so common words get no help.", 0.95, 0.72, 0.97),
    Reader("Simulated dictionary reader", "Leans on its vocabulary and stumbles on other words.", 0.93, 0.97, 0.35),
    Reader("Simulated small model", "Middling at finding and at reading.", 0.82, 0.72, 0.58),
    Reader("Simulated baseline", "Misses many words and misreads many more.", 0.65, 0.55, 0.3),
)
SAMPLE_READER = Reader("Sample", "", 0.9, 0.85, 0.7)


def end_to_end(seed: int) -> DemoData:
    random = Random(seed)
    truth, images = [], {}
    for image_id in _identifiers(random):
        words = [_word(random) for _ in range(random.randint(3, 5))]
        if random.random() < 0.3:
            words.append({"transcription": "###", "oov": False, "legible": False})
        placed = signs.arrange([word["transcription"] for word in words], random)
        images[f"{image_id}.jpg"] = signs.street_picture(placed, random)
        truth.append(
            {
                "image_id": image_id,
                "image_name": f"{image_id}.jpg",
                "image_width": signs.WIDTH,
                "image_height": signs.HEIGHT,
                "text": [word | {"vertices": sign.corners()} for word, sign in zip(words, placed, strict=True)],
            }
        )
    return _demo(truth, images, [_spotted(truth, reader, random) for reader in (*READERS, SAMPLE_READER)])


def cropped_words(seed: int) -> DemoData:
    random = Random(seed)
    truth = [{"text_id": text_id, **_word(random)} for text_id in _identifiers(random)]
    images = {f"{word['text_id']}.jpg": signs.cropped_picture(word["transcription"], random) for word in truth}
    return _demo(truth, images, [_transcribed(truth, reader, random) for reader in (*READERS, SAMPLE_READER)])


def _demo(truth: list[Entry], images: Files, results: list[list[Entry]]) -> DemoData:
    *entered, sample = [{"results.json": msgspec.json.encode(entries)} for entries in results]
    methods = [
        SimulatedMethod(reader.name, f"{reader.description} Its answers are the truth with random errors.", files)
        for reader, files in zip(READERS, entered, strict=True)
    ]
    return DemoData({"truth.json": msgspec.json.encode(truth)}, images, methods, sample)


def _identifiers(random: Random) -> list[str]:
    return [str(number) for number in sorted(random.sample(range(10_000, 100_000), SAMPLES))]


def _word(random: Random) -> Entry:
    if random.random() < 0.6:
        return {"transcription": random.choice(VOCABULARY.split()), "oov": False}
    name = "".join(random.sample(SYLLABLES.split(), 3))
    return {"transcription": random.choice((name.upper(), name.title())), "oov": True}


def _readings(words: list[Entry], reader: Reader, random: Random) -> list[str]:
    """Misreads an exact share of each subset, so that the methods keep their order under any seed."""
    readings = [word["transcription"] for word in words]
    for oov, accuracy in ((False, reader.reads_iv), (True, reader.reads_oov)):
        rows = [row for row, word in enumerate(words) if word["oov"] == oov]
        for row in random.sample(rows, round(len(rows) * (1 - accuracy))):
            at = random.randrange(len(readings[row]))
            readings[row] = readings[row][:at] + LOOKALIKES.get(readings[row][at], "") + readings[row][at + 1 :]
    return readings


def _transcribed(truth: list[Entry], reader: Reader, random: Random) -> list[Entry]:
    readings = _readings(truth, reader, random)
    return [{"text_id": word["text_id"], "transcription": text} for word, text in zip(truth, readings, strict=True)]


def _spotted(truth: list[Entry], reader: Reader, random: Random) -> list[Entry]:
    words = [word | {"image_id": image["image_id"]} for image in truth for word in image["text"]]
    found = random.sample(words, round(len(words) * reader.finds))
    detections: dict[str, list[Entry]] = {image["image_id"]: [] for image in truth}
    for word, text in zip(found, _readings(found, reader, random), strict=True):
        reading = text if word.get("legible", True) else "nolice"
        detections[word["image_id"]].append(_detection(reading, word["vertices"], random))
    for image_id in random.sample(list(detections), round(SAMPLES * (1 - reader.finds))):
        x, y = random.uniform(10, signs.WIDTH - 60), random.uniform(34, 42)
        detections[image_id].append(_detection("III", [(x, y), (x + 44, y), (x + 44, y + 16), (x, y + 16)], random))
    return [{"image_id": image_id, "text": text} for image_id, text in detections.items()]


def _detection(text: str, corners: list[signs.Point], random: Random) -> Entry:
    vertices = [(round(x + random.uniform(-2, 2), 1), round(y + random.uniform(-2, 2), 1)) for x, y in corners]
    return {"transcription": text, "confidence": round(random.uniform(0.5, 1), 3), "vertices": vertices}
