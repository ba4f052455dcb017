"""What the contract leaves open about particular generators, and the drawing that they share."""

import subprocess
import sys

import numpy as np
import pytest
from lxml import etree
from PIL import ImageChops

from evaluation.registry import load_protocol
from evaluation.synthetic import drawing
from portal.demo.installing import planned_tasks
from tests.evaluation.generators import VARIANTS, Variant
from tests.evaluation.protocols.evaltex.test_writing import SCHEMA
from tests.evaluation.running import evaluate, metrics


@pytest.mark.parametrize(("name", "measure"), [("oov-end-to-end", "hmean"), ("oov-cropped-words", "crw")])
def test_the_two_oov_rankings_have_different_leaders(name, measure):
    data = VARIANTS[name].generator(5).dataset(200)
    scores = {method.name: metrics(name, data.truth, files) for method, files in data.results.items()}
    leaders = [max(scores, key=lambda method: scores[method][f"{subset}_{measure}"]) for subset in ("balanced", "oov")]
    assert leaders == ["Simulated all-rounder", "Simulated letter reader"]


def test_evaltex_xml_follows_the_schema():
    data = VARIANTS["evaltex boxes"].generator().dataset(20)
    for files in (data.truth, *data.results.values()):
        SCHEMA.assertValid(etree.XML(*files.values()))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("clamm-crisp", {"classes": ["Old, round", "New"], "strict": True}),
        ("clamm-fuzzy", {"strict": True}),
        ("cvsi", {"scripts": ["Kor", "Tha"]}),
        ("cvsi", {"task": 1}),
        ("classification", {"id_column": "file", "label_column": "kind"}),
        ("icdar2015-end-to-end", {"confidences": True}),
    ],
)
def test_the_sample_file_follows_the_options(name, options):
    names = [f"page, {number}" for number in range(120)]
    truth = Variant(name, options).generator(7).dataset(names).truth
    assert evaluate(name, truth, load_protocol(name, options).sample_files(names), **options).warnings == []


def test_a_large_sample_file_has_no_distance_matrix():
    assert list(load_protocol("clamm-crisp").sample_files([f"{number}.tif" for number in range(501)])) == ["labels.csv"]


def run_sample_program(protocol, folder, *arguments):
    [task] = [task for task in planned_tasks() if task.declared.program and task.fields["protocol"] == protocol]
    data = task.datasets()["test"]
    (folder / "images").mkdir()
    for name, content in data.pictures.items():
        (folder / "images" / name).write_bytes(content)
    (folder / "list.txt").write_text("".join(f"images/{name}\n" for name in data.pictures))
    # -S hides every installed package.
    subprocess.run([sys.executable, "-S", task.program(), *arguments], cwd=folder, check=True)
    return data.truth


def test_the_cvsi_program_beats_chance(tmp_path):
    truth = run_sample_program("cvsi", tmp_path, "list.txt", "result.txt")
    assert metrics("cvsi", truth, {"result.txt": (tmp_path / "result.txt").read_bytes()})["accuracy"] > 60


def test_the_clamm_program_beats_chance_with_both_parts(tmp_path):
    truth = run_sample_program("clamm-crisp", tmp_path, "images", ".")
    scores = metrics(
        "clamm-crisp", truth, {path.name: path.read_bytes() for path in tmp_path.glob("*.csv")}, strict=True
    )
    assert scores["accuracy"] > 60
    assert scores["retrieval_map"] > 0.6


def test_all_ink_of_a_page_lies_in_the_boxes_of_its_lines():
    page, boxes = drawing.text_page(["The journey by river", "", "Signed, J. Quigley"])
    ink = np.array(ImageChops.difference(page, drawing.blank_page(*page.size))).any(axis=2)
    assert [ink[top:bottom, left:right].any() for left, top, right, bottom in boxes] == [True, False, True]
    assert sum(ink[top:bottom, left:right].sum() for left, top, right, bottom in boxes) == ink.sum()


def test_a_line_is_as_wide_as_its_text_needs():
    assert drawing.text_line("").width < drawing.text_line("Harvest").width < drawing.text_line("Late harvest").width
