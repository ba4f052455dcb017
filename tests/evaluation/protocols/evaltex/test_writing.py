import re
from importlib.resources import files

import numpy as np
import pytest
from lxml import etree

from evaluation import packing, pipeline
from evaluation.registry import load_protocol
from tests.evaluation import running
from tests.evaluation.protocols.evaltex.files import dataset_xml, painted, saved

PROTOCOL = load_protocol("evaltex")
SCHEMA = etree.XMLSchema(etree.XML((files("evaluation.protocols.evaltex") / "evaltex.xsd").read_bytes()))


def reports(truth_files, result_files, chosen=None):
    """From truth and scores that were stored and loaded again, as the portal does."""
    with running.written(truth_files) as truth_sources, running.written(result_files) as sources:
        truth, _ = pipeline.read_truth(PROTOCOL, truth_sources)
        truth = packing.unpack(packing.pack(truth), PROTOCOL.truth_type)
        scored = pipeline.evaluate(PROTOCOL, truth, sources).scored
    scored = packing.unpack(packing.pack(scored), PROTOCOL.scored_type)
    written = PROTOCOL.report_files(truth, scored, np.array(chosen or [True] * len(truth.samples)))
    return {name: etree.XML(content) for name, content in written}


def test_local_report_gives_each_objects_qualities_and_match():
    truth = dataset_xml({"a.jpg": [(0, 0, 5, 5)], "b.jpg": [(0, 0, 40, 10), (0, 50, 40, 10)]})
    results = dataset_xml({"a.jpg": [(0, 0, 5, 5)], "b.jpg": [(90, 0, 5, 5), (0, 0, 10, 20), (30, 0, 10, 10)]})
    local = reports(truth, results)["local/2_b.xml"]
    first, second = local.findall("object")
    assert [first.get(key) for key in ("match", "coverage", "accuracy", "detections")] == [
        "split",
        "0.5",
        "0.666667",
        "2 3",
    ]
    assert second.get("match") == "missed"
    assert local.xpath("detection/@match") == ["false", "split", "split"]
    assert dict(local.find("counts").attrib) == {"objects": "2", "true_positives": "1", "false_positives": "1"}
    assert local.find("scores").get("recall") == "0.25"


def test_reports_hold_the_chosen_images_alone():
    truth = {"shown.png": saved(painted([(0, 0, 8, 4)])), "withheld.png": saved(painted([(0, 0, 8, 4)]))}
    written = reports(truth, {"shown.png": saved(painted([(0, 0, 6, 4)]))}, chosen=[True, False])
    assert list(written) == ["local/1_shown.xml", "global.xml"]
    assert written["global.xml"].xpath("scores/@recall | image/@name") == ["0.75", "shown"]
    assert written["global.xml"].xpath("histogram[@of='coverage']/bin[@count='1']/@low") == ["0.7"]


def test_names_and_words_stay_text_and_file_names_stay_in_their_folder():
    truth = dataset_xml({"../../a&lt;b": [], "..\\..\\A&gt;B": []}) | {"gt_c.txt": '0,0,9,9,"</object>&\x01"'}
    written = reports(truth, {"res_c.txt": ""})
    assert list(written) == ["local/1__a_b.xml", "local/2__A_B.xml", "local/3_c.xml", "global.xml"]
    assert written["local/1__a_b.xml"].get("image") == "../../a<b"
    assert written["local/3_c.xml"].xpath("object/@text") == ["</object>&\ufffd"]


def test_sample_submission_follows_the_schema_and_is_accepted():
    sample = PROTOCOL.sample_files(["a&b.jpg", "c.jpg"])
    SCHEMA.assertValid(etree.XML(sample["results.xml"]))
    assert running.evaluate("evaltex", dataset_xml({"a&amp;b.jpg": [], "c.jpg": []}), sample).warnings == []


@pytest.mark.parametrize("text", [PROTOCOL.truth_help, PROTOCOL.submission_help], ids=["truth", "submission"])
def test_example_in_the_help_follows_the_schema(text):
    [example] = re.findall("```xml\n(.*?)```", text, re.DOTALL)
    SCHEMA.assertValid(etree.XML(example))
    assert running.metrics("evaltex", {"a.xml": example}, {"a.xml": example})["f_score"] == 1


def test_schema_refuses_a_negative_width():
    assert not SCHEMA.validate(etree.XML(dataset_xml({"a": [(0, 0, -1, 1)]})["boxes.xml"]))
