"""Synthetic video captions for CVSI's six tasks."""

import numpy as np

from evaluation.protocols.cvsi.scripts import TASKS, scripts_of
from portal.demo.classifiers import simulate
from portal.demo.data import DemoData, Files, SimulatedMethod
from portal.demo.strokes import Hand, PictureFormat, picture, write_line

WORDS = 210
BANNERS = ((18, 42, 110), (128, 22, 30), (16, 70, 60), (30, 30, 38), (72, 32, 104))
LETTERING = ((255, 255, 255), (255, 232, 120), (214, 240, 255))
HANDS = {
    "Eng": Hand(2.0, 0.0, 10, 12),
    "Hin": Hand(2.0, 0.0, 11, 7, headline=True),
    "Ben": Hand(1.5, 0.2, 11, 3, headline=True),
    "Ori": Hand(1.5, 0.0, 14, 16),
    "Guj": Hand(2.0, 0.3, 11, 10),
    "Pun": Hand(3.0, 0.0, 13, 5, headline=True),
    "Kan": Hand(2.75, -0.15, 14, 14),
    "Tam": Hand(1.25, 0.4, 12, 5),
    "Tel": Hand(2.0, -0.3, 13, 15),
    "Arb": Hand(1.25, -0.45, 10, 9),
    "Mam": Hand(2.75, 0.3, 15, 16),
    "Chi": Hand(1.25, 0.0, 12, 4, headline=True),
    "Tha": Hand(1.25, 0.0, 8, 7),
    "Jap": Hand(2.0, 0.5, 13, 3),
    "Kor": Hand(3.0, 0.0, 12, 4),
}


def task(number: int, seed: int, *, pictures: PictureFormat = "jpg", samples: int = WORDS) -> DemoData:
    random = np.random.default_rng([seed, number])
    scripts = np.array(TASKS[number].scripts)
    names = np.array([f"Test{word + 1}.{pictures}" for word in range(samples)])
    true = random.permutation(samples) % len(scripts)
    groups = {triplet: np.isin(scripts, list(scripts_of(triplet))) for triplet in TASKS[number].triplets}

    def files(weights: np.ndarray, single_name: str) -> Files:
        """Each group's samples, with the heaviest of the group's scripts."""
        written = {}
        for group, allowed in (groups or {single_name: np.ones(len(scripts), dtype=bool)}).items():
            inside = allowed[true]
            answers = zip(names[inside], scripts[(weights * allowed).argmax(axis=1)[inside]], strict=True)
            written[f"{group}.txt"] = "".join(f"{name} | {script}\n" for name, script in answers).encode()
        return written

    membership = np.eye(len(scripts))[true]
    methods = [
        SimulatedMethod(name, description, files(weights, f"Task{number}Result"))
        for name, description, weights in simulate(membership, random)
    ]
    images = {
        name: _caption(script, pictures, random) for name, script in zip(names.tolist(), scripts[true], strict=True)
    }
    return DemoData(files(membership, "truth"), images, methods, methods[1].files, {"task": number})


def _caption(script: str, form: PictureFormat, random: np.random.Generator) -> bytes:
    word = write_line([HANDS[script]], int(random.integers(110, 160)), random, spaces=False)
    colours = BANNERS[random.integers(len(BANNERS))], LETTERING[random.integers(len(LETTERING))]
    return picture(np.pad(word, ((8, 0), (4, 4))), colours, form, random)
