import json
import random
from itertools import count

import pytest
from django.core.files.base import ContentFile

from competitions.catalog.fingerprints import Digests, overlap, share_truth
from competitions.catalog.models import ScoringSetup, Task
from competitions.catalog.setups import label_leak_warnings
from competitions.catalog.storage import store
from evaluation.sample_truths import SampleTruth
from tests.competitions.cast import make_phase
from tests.evaluation.programs.building import zipped
from tests.evaluation.protocols.outside.test_scorers import CODABENCH, METADATA, RRC
from tests.plugin import plugin, plugin_folder  # noqa: F401

SCORERS = {"rrc-script": {"script.py": RRC}, "codabench-program": {"score.py": CODABENCH, "metadata.yaml": METADATA}}


@pytest.fixture
def setup_of(cast):
    numbers = count()

    def of(protocol, files):
        task = Task.objects.create(competition=cast.competition, slug=f"task-{next(numbers)}", protocol=protocol)
        if protocol in SCORERS:
            scorer = store(ContentFile(zipped(SCORERS[protocol]), name="scorer.zip"))
            task.options = {"scorer": scorer.key, "columns": ["error"]}
        return make_phase(task, truth=[ContentFile(text.encode(), name=name) for name, text in files.items()]).setup

    return of


def line(left, text):
    return f"{left},0,{left + 9},0,{left + 9},9,{left},9,{text}\n"


def test_labels_are_the_same_in_any_order_and_under_any_extension(setup_of):
    first = setup_of("classification", {"a.csv": "id,label\n1.jpg,cat\n2.jpg,dog\n"})
    reordered = setup_of("classification", {"b.csv": "id;label\r\ntest/2.png;dog\r\ntest/1.png;cat\r\n"})
    assert share_truth(first, reordered)
    assert not share_truth(first, setup_of("classification", {"a.csv": "id,label\n1.jpg,dog\n2.jpg,cat\n"}))


def test_outlines_are_the_same_in_any_order_under_any_name_and_under_another_protocol(setup_of):
    first = setup_of("icdar2015-end-to-end", {"gt_img_1.txt": line(0, "park") + line(20, "gate")})
    assert share_truth(first, setup_of("icdar2015-localization", {"gt_img_7.txt": line(20, "x") + line(0, "x")}))
    moved = setup_of("icdar2015-end-to-end", {"gt_img_1.txt": line(0, "park") + line(30, "gate")})
    assert not share_truth(first, moved)


def test_an_id_may_be_a_number_or_text(setup_of):
    files = ({"a.json": json.dumps([{"text_id": key, "transcription": "park", "oov": True}])} for key in (1, "1"))
    assert share_truth(*(setup_of("oov-cropped-words", each) for each in files))


def table(header, separator, label):
    return lambda drawn: {"t.csv": header + "".join(f"{name}{separator}{label(n)}\n" for name, n in drawn.items())}


def cropped(drawn):
    return {
        "t.json": json.dumps([{"text_id": name, "transcription": f"w{n}", "oov": True} for name, n in drawn.items()])
    }


def end_to_end(drawn):
    def word(left):
        return {"transcription": "park", "oov": True, "vertices": [[left, 0], [left + 9, 0], [left + 9, 9], [left, 9]]}

    return {"t.json": json.dumps([{"image_id": name, "text": [word(n)]} for name, n in drawn.items()])}


def quads(drawn):
    return {f"gt_{name}.txt": line(n, "park") for name, n in drawn.items()}


TRUTHS = {
    "classification": table("id,label\n", ",", lambda n: f"class {n % 4}"),
    "clamm-crisp": table("", ",", lambda n: n % 12 + 1),
    "clamm-fuzzy": table("", ",", lambda n: f"{n % 6 + 1},{n % 5 + 7}"),
    "cvsi": table("", " | ", lambda n: ["Eng", "Hin", "Ben"][n % 3]),
    "oov-cropped-words": cropped,
    "oov-end-to-end": end_to_end,
    "icdar2015-localization": quads,
    "evaltex": lambda drawn: {f"gt_{name}.txt": f'{n}, 0, {n + 9}, 9, "park"' for name, n in drawn.items()},
    "rrc-script": quads,
    "codabench-program": table("id,label\n", ",", lambda n: f"class {n % 4}"),
    "line-transcription": table("id,text\n", ",", lambda n: f"line {n}"),
}


@pytest.mark.usefixtures("plugin")
@pytest.mark.parametrize("protocol", TRUTHS)
def test_part_of_a_set_is_found_and_another_set_under_the_same_names_is_not(setup_of, protocol):
    chance = random.Random(1)
    test, other = ({f"img_{number}": chance.randrange(9000) for number in range(80)} for _ in range(2))
    part = dict(chance.sample(sorted(test.items()), 40))
    hidden, *others = (setup_of(protocol, TRUTHS[protocol](drawn)) for drawn in (test, part, other | part, other))
    assert [share_truth(hidden, each) for each in others] == [True, True, False]


def test_setup_whose_protocol_is_gone_is_known_by_its_files(setup_of):
    files = {"a.csv": "id,label\n1.jpg,cat\n2.jpg,dog\n"}
    first, same = setup_of("classification", files), setup_of("classification", files)
    other = setup_of("classification", {"a.csv": "id,label\n1.jpg,cat\n"})
    ScoringSetup.objects.filter(pk=first.pk).update(protocol="gone")
    first.refresh_from_db()
    assert (share_truth(first, same), share_truth(first, other)) == (True, False)


def numbered(labels):
    return Digests.of([f"img_{number}" for number in range(len(labels))], [SampleTruth(str(each)) for each in labels])


@pytest.mark.parametrize("weights", [[1, 1], [19, 1], [1] * 12, [1 / rank for rank in range(1, 500)]])
def test_unrelated_sets_with_the_same_names_do_not_overlap(weights):
    chance = random.Random(1)
    for _ in range(100):
        drawn = [chance.choices(range(len(weights)), weights, k=chance.choice([30, 100, 400])) for _ in range(2)]
        if drawn[0] != drawn[1]:
            assert not overlap(*map(numbered, drawn))


@pytest.mark.parametrize("each", [10, 70, 90])
def test_sets_that_are_both_numbered_class_by_class_do_not_overlap(each):
    assert not overlap(*(numbered(sorted([*range(10)] * size)) for size in (each, 100)))


def test_one_class_of_a_set_that_is_numbered_class_by_class_overlaps():
    assert overlap(numbered([0] * 100), numbered(sorted([*range(10)] * 100)))


def test_a_label_in_a_folder_name_is_told_and_a_number_is_not():
    [warning] = label_leak_warnings(["half_uncial/1.tif", "2.tif"], ["Half-Uncial", "Caroline"])
    assert warning.startswith('1 of 2 sample names contain their label: "half_uncial/1.tif"')
    assert label_leak_warnings(["a1.tif", "1100.tif"], ["a", "100"]) == []
