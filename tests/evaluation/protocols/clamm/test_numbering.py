"""The editions of CLaMM number the scripts differently."""

import pytest

from evaluation.protocols.clamm.classes import DEFAULT_CLASSES
from evaluation.registry import load_protocol
from tests.evaluation.running import evaluate, refusal

ALPHABETICAL = sorted(DEFAULT_CLASSES)
TRUTH = {"t.csv": "".join(f"{number}.tif,{name}\n" for number, name in enumerate(DEFAULT_CLASSES))}


@pytest.mark.parametrize("name", ["clamm-crisp", "clamm-fuzzy"])
def test_the_sample_file_names_the_scripts_and_so_means_the_same_under_any_numbering(name):
    files = load_protocol(name).sample_files([f"{number}.tif" for number in range(12)])
    usual, other = (evaluate(name, TRUTH, files, classes=classes) for classes in (DEFAULT_CLASSES, ALPHABETICAL))
    assert usual.measures["all"].breakdowns["confusion"] == other.measures["all"].breakdowns["confusion"]
    assert usual.warnings == []


def test_a_number_that_contradicts_its_name_is_answered_with_the_number_in_use():
    assert refusal("clamm-crisp", TRUTH, {"a.csv": "0.tif,3_Half-Uncial"}).endswith("and Half-Uncial is 9")
    assert refusal("clamm-crisp", TRUTH, {"a.csv": "0.tif,9_Half-Uncial"}, classes=ALPHABETICAL).endswith("is 3")
