import pytest
from lxml import etree

from portal.demo import evaltex
from tests.evaluation import running
from tests.evaluation.protocols.evaltex.test_writing import SCHEMA


@pytest.fixture(autouse=True)
def few_pictures(monkeypatch):
    monkeypatch.setattr(evaltex, "PICTURES", 20)


@pytest.mark.parametrize("generate", [evaltex.boxes, evaltex.masks])
def test_simulated_methods_are_accepted_and_differ_in_quality(generate):
    demo = generate(1)
    results = [running.evaluate("evaltex", demo.truth, method.files) for method in demo.methods]
    careful, *_, weak = (result.measures["all"].metrics["f_score"] for result in results)
    assert 1 > careful > 0.85 > weak > 0.3
    assert [result.warnings for result in results] == [[]] * 5
    assert generate(1) == demo


def test_demo_xml_follows_the_schema():
    demo = evaltex.boxes(1)
    SCHEMA.assertValid(etree.XML(demo.truth["truth.xml"]))
    SCHEMA.assertValid(etree.XML(demo.sample["results.xml"]))
