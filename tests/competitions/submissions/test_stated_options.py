"""A task's page states the options that an answer depends on."""

import pytest
from lxml import html

from competitions.catalog.models import Task
from tests.competitions.cast import browser_of, make_phase


def stated(cast, protocol, **options):
    Task.objects.create(competition=cast.competition, title="New", slug="new", protocol=protocol, options=options)
    page = html.fromstring(browser_of(None).get("/c/signs/new/").text)
    return {term.text: term.getnext() for term in page.xpath('//dl[@class="options"]/dt')}


@pytest.mark.parametrize("protocol", ["clamm-crisp", "clamm-fuzzy"])
def test_classes_are_numbered_as_the_task_numbers_them(cast, protocol):
    classes = stated(cast, protocol, classes=["Cursiva", "<Caroline>", "Uncial"])["Classes"]
    assert classes.xpath("ol/li/text()") == ["Cursiva", "<Caroline>", "Uncial"]


@pytest.mark.parametrize(
    ("protocol", "options", "label", "value"),
    [
        ("icdar2015-end-to-end", {"confidences": True}, "Confidences", "Yes"),
        ("icdar2015-localization", {}, "Confidences", "No"),
        ("oov-end-to-end", {"matching": "geometry-first"}, "Matching", "geometry-first"),
        ("oov-cropped-words", {"alphabet": "abc"}, "Alphabet", "abc"),
        ("cvsi", {"task": 5}, "Scripts", "Eng, Chi, Tha, Jap, Kor"),
        ("classification", {"label_column": "kind"}, "Label column", "kind"),
        ("evaltex", {"split_penalty": True}, "Split penalty", "Yes"),
    ],
)
def test_an_option_is_stated(cast, protocol, options, label, value):
    assert stated(cast, protocol, **options)[label].text.strip() == value


def test_an_outside_scorers_settings_stay_with_the_organizers(cast):
    assert stated(cast, "rrc-script", parameters='{"KEY": "secret"}') == {}


def test_phases_under_different_options_are_told_apart(cast):
    cast.task.options = {"alphabet": ""}
    cast.task.save()
    make_phase(cast.task, "later")
    page = html.fromstring(browser_of(None).get("/c/signs/words/").text)
    assert page.xpath("//h3[contains(., 'settings')]/text()") == [
        "This task's settings, in Test",
        "This task's settings, in Later",
    ]
