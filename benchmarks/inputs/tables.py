"""Seeded inputs for the protocols that read tables. Each writer returns the truth's path and the submission's."""

from pathlib import Path

import numpy as np

from evaluation.protocols.cvsi.scripts import SCRIPTS, TASKS

CLAMM_CLASSES = 12


def write_clamm(
    folder: Path, *, images: int = 2000, seed: int = 0, fuzzy: bool = False, named: bool = True, european: bool = False
) -> tuple[Path, Path]:
    """A belonging matrix and `distances.csv`, of 25 bytes an entry. `european` writes `;` and decimal commas."""
    random = np.random.default_rng(seed)
    truth, submission = _places(folder, "truth.csv")
    names = [f"page_{number:06}.tif" for number in random.permutation(images)]
    labels = random.integers(CLAMM_CLASSES, size=(images, 2 if fuzzy else 1))
    truth.write_text(
        "".join(f"{name},{','.join(map(str, row + 1))}\n" for name, row in zip(names, labels, strict=True))
    )
    weights = np.exp(random.normal(size=(images, CLAMM_CLASSES)) + 2 * np.eye(CLAMM_CLASSES)[labels].sum(axis=1))
    weights /= weights.sum(axis=1, keepdims=True)
    squares = (weights**2).sum(axis=1)
    distances = np.sqrt(np.maximum(squares[:, None] + squares - 2 * weights @ weights.T, 0))
    np.fill_diagonal(distances, 0)
    distances /= distances.sum()
    marks = str.maketrans(",.", ";,") if european else {}
    for file, values, with_names in (("belonging.csv", weights, True), ("distances.csv", distances, named)):
        pattern = ",".join(["%.18e"] * values.shape[1]) + "\n"
        separator = ";" if european else ","
        with (submission / file).open("w") as output:
            if values is distances and named:
                output.write(separator.join(["N/A", *names]) + "\n")
            for name, row in zip(names, values, strict=True):
                output.write((name + separator if with_names else "") + (pattern % tuple(row)).translate(marks))
    return truth, submission


def write_cvsi(
    folder: Path, *, lines: int = 100_000, seed: int = 0, triplets: bool = False, windows_paths: bool = True
) -> tuple[Path, Path]:
    """With `triplets`, task 1: about `lines` lines over nine files, on each side."""
    random = np.random.default_rng(seed)
    truth, submission = _places(folder, "truth")
    truth.mkdir(exist_ok=True)
    scripts = TASKS[1].scripts if triplets else SCRIPTS
    true = random.choice(scripts, size=lines * 11 // 27 if triplets else lines).tolist()
    guessed = np.where(random.random(len(true)) < 0.8, true, random.choice(scripts, size=len(true))).tolist()
    prefix = "D:\\CVSI 2017\\ TestImages \\" if windows_paths else ""
    for group in TASKS[1].triplets if triplets else ("all",):
        members = [sample for sample, script in enumerate(true) if not triplets or script in group]
        (truth / f"{group}.txt").write_text("".join(f"Test{sample}.jpg|{true[sample]}\n" for sample in members))
        answers = (f"{prefix}Test{sample}.jpg | {guessed[sample]}\n" for sample in random.permutation(members).tolist())
        (submission / f"{group}.txt").write_text("".join(answers))
    return truth, submission


def write_classification(
    folder: Path, *, samples: int = 100_000, classes: int = 1000, seed: int = 0, ascii_only: bool = False
) -> tuple[Path, Path]:
    random = np.random.default_rng(seed)
    truth, submission = _places(folder, "truth.csv")
    true = random.integers(classes, size=samples)
    guessed = np.where(random.random(samples) < 0.7, true, random.integers(classes, size=samples))
    word = "class" if ascii_only else "écriture 문서"
    for path, labels in ((truth, true), (submission / "labels.csv", guessed)):
        rows = (f"{sample},{word} {labels[sample]}\n" for sample in random.permutation(samples).tolist())
        path.write_text("id,label\n" + "".join(rows), encoding="utf-8")
    return truth, submission


def _places(folder: Path, truth_name: str) -> tuple[Path, Path]:
    (folder / "submission").mkdir(parents=True, exist_ok=True)
    return folder / truth_name, folder / "submission"
