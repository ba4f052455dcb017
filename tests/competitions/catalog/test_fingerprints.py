import json

import pytest

from competitions.catalog.fingerprints import fingerprints
from competitions.catalog.telltale_names import telltale_warnings
from evaluation import pipeline
from evaluation.formats.files import Source
from evaluation.registry import load_protocol


@pytest.fixture
def marks(tmp_path):
    def of(name, files):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        folder.mkdir()
        for file, text in files.items():
            (folder / file).write_text(text)
        protocol, sources = load_protocol(name), [Source.at(folder)]
        return set(fingerprints(protocol, pipeline.read_truth(protocol, sources)[0], sources))

    return of


def line(left, text):
    return f"{left},0,{left + 9},0,{left + 9},9,{left},9,{text}\n"


def test_labels_are_the_same_in_any_order_and_under_any_extension(marks):
    first = marks("classification", {"a.csv": "id,label\n1.jpg,cat\n2.jpg,dog\n"})
    assert first & marks("classification", {"b.csv": "id;label\r\ntest/2.png;dog\r\ntest/1.png;cat\r\n"})
    assert not first & marks("classification", {"a.csv": "id,label\n1.jpg,dog\n2.jpg,cat\n"})


def test_outlines_are_the_same_in_any_order_and_under_another_protocol(marks):
    first = marks("icdar2015-end-to-end", {"gt_img_1.txt": line(0, "park") + line(20, "gate")})
    assert first & marks("icdar2015-localization", {"gt_img_1.txt": line(20, "gate") + line(0, "park")})
    assert not first & marks("icdar2015-end-to-end", {"gt_img_1.txt": line(0, "park") + line(30, "gate")})


def test_an_id_may_be_a_number_or_text(marks):
    as_number, as_text = (json.dumps([{"text_id": key, "transcription": "park", "oov": True}]) for key in (1, "1"))
    assert marks("oov-cropped-words", {"a.json": as_number}) & marks("oov-cropped-words", {"b.json": as_text})


def test_a_label_in_a_folder_name_is_told_and_a_number_is_not():
    [warning] = telltale_warnings(["half_uncial/1.tif", "2.tif"], ["Half-Uncial", "Caroline"])
    assert warning.startswith('1 of 2 sample names contain their label: "half_uncial/1.tif"')
    assert telltale_warnings(["a1.tif", "1100.tif"], ["a", "100"]) == []
