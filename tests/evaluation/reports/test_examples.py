"""Each family's example shows the truth, and nothing of the answers that it was made with."""

import re

import pytest
from bs4 import BeautifulSoup

from evaluation import pipeline
from evaluation.formats.files import Source
from evaluation.registry import load_protocol
from evaluation.reports.examples import example
from portal.demo.installing import planned_tasks

ONE_OF_EACH = {task.fields["protocol"]: task for task in planned_tasks()}


@pytest.mark.parametrize("name", ONE_OF_EACH)
def test_an_example_does_not_depend_on_the_stand_in_answers(name, tmp_path, monkeypatch):
    task = ONE_OF_EACH[name]
    protocol = load_protocol(name, task.fields.get("options"))
    data = task.generator_type(protocol, 1, **task.declared.settings).dataset(12, pictures=False)
    for number, content in enumerate(data.truth.values()):
        (tmp_path / str(number)).write_bytes(content)
    truth, _ = pipeline.read_truth(protocol, [Source(file, tmp_path / str(n)) for n, file in enumerate(data.truth)])

    def parts():
        """Shapes come in the order of their outcomes, and a cell spells out its own tags if only they differ."""
        page = BeautifulSoup(example(protocol, truth, 0, None), "lxml")
        return sorted(re.sub("&lt;.*?&gt;", "", str(part)) for part in page.select("g, text, td, img"))

    invented = parts()
    monkeypatch.setattr(protocol, "sample_files_for", lambda truth: next(iter(data.results.values())))
    assert bool(invented) == (not protocol.sandbox_needs)
    assert parts() == invented
