import io
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from PIL import Image

from portal import demo
from portal.demo import clamm, cvsi
from tests.evaluation.running import evaluate, metrics

PROGRAMS = Path(demo.__file__).parent / "programs"
GENERATORS = [
    ("clamm-crisp", clamm.crisp, "accuracy", "PNG"),
    ("clamm-fuzzy", clamm.fuzzy, "fuzzy_score", "PNG"),
    *(("cvsi", partial(cvsi.task, number), "accuracy", "JPEG") for number in range(1, 7)),
]


@pytest.mark.parametrize(("protocol", "generate", "ranked", "picture_format"), GENERATORS)
def test_simulated_methods_are_valid_and_differ_in_quality(protocol, generate, ranked, picture_format):
    data = generate(0)
    results = [evaluate(protocol, data.truth, method.files, **data.options) for method in data.methods]
    scores = [result.measures["all"].metrics[ranked] for result in results]
    assert [result.warnings for result in results] == [[]] * 5
    assert scores == sorted(set(scores), reverse=True)
    assert Image.open(io.BytesIO(next(iter(data.images.values())))).format == picture_format


def test_a_seed_gives_the_same_data_again():
    assert cvsi.task(2, 5) == cvsi.task(2, 5) != cvsi.task(2, 6)


def run_on_images(program, images, folder, *arguments):
    (folder / "images").mkdir()
    for name, content in images.items():
        (folder / "images" / name).write_bytes(content)
    # -S hides every installed package.
    subprocess.run([sys.executable, "-S", PROGRAMS / program, *arguments], cwd=folder, check=True)


def test_the_cvsi_program_beats_chance(tmp_path):
    data = cvsi.task(6, 0, pictures="bmp")
    (tmp_path / "list.txt").write_text("".join(f"images/{name}\n" for name in data.images))
    run_on_images("classify_scripts.py", data.images, tmp_path, "list.txt", "result.txt")
    assert metrics("cvsi", data.truth, {"result.txt": (tmp_path / "result.txt").read_bytes()})["accuracy"] > 60


def test_the_clamm_program_beats_chance_with_both_parts(tmp_path):
    data = clamm.crisp(0, pictures="bmp")
    run_on_images("classify_pages.py", data.images, tmp_path, "images", ".")
    files = {path.name: path.read_bytes() for path in tmp_path.glob("*.csv")}
    scores = metrics("clamm-crisp", data.truth, files, strict=True)
    assert scores["accuracy"] > 60
    assert scores["retrieval_map"] > 0.6
