"""The soak's truth and result files, from a seed."""

import json
import random
from string import ascii_lowercase

PROTOCOL = "oov-cropped-words"
_seeded = random.Random(0)
WORDS = ["".join(_seeded.choices(ascii_lowercase, k=_seeded.randint(3, 10))) for _ in range(500)]


def truth():
    rows = [{"text_id": index, "transcription": word, "oov": index % 3 == 0} for index, word in enumerate(WORDS)]
    return json.dumps(rows).encode()


def results(number):
    chance = random.Random(number)
    skill = chance.random()
    readings = [word if chance.random() < skill else word[chance.randint(1, 3) :] for word in WORDS]
    return json.dumps([{"text_id": index, "transcription": text} for index, text in enumerate(readings)]).encode()
