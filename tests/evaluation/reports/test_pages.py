import json
from types import SimpleNamespace
from xml.sax.saxutils import quoteattr

import numpy as np
import pytest
from lxml import html

from evaluation.formats.table import write_table
from evaluation.pipeline import Measures
from evaluation.protocol import Metric, Protocol, Scored, Truth
from evaluation.registry import load_protocol
from evaluation.reports.pages import gallery, sample
from evaluation.reports.report import Query, Report, Samples, SideBySideReport
from evaluation.tallies import Tallies
from tests.evaluation.reports.reading import ADDRESSES, every_page, listed, report_on, rows, texts
from tests.evaluation.scenes import box, detection, word
from tests.plugin import plugin, plugin_folder  # noqa: F401

HOSTILE = "<img src=x onerror=alert(1)>\"'&amp;{{7*7}}"
OUTSIDE = {"script", "rrc-script", "codabench-program"}
QUAD = "0,0,9,0,9,9,0,9"


def table(*lines):
    return {"table.csv": write_table(lines)}


def entries(*listed):
    return {"entries.json": json.dumps(listed)}


def case(protocol, name, text, secret):
    """Truth, a submission and options. The truth of the sample `0`, which comes first, changes with `secret`."""
    if protocol == "oov-end-to-end":
        hidden = {"image_id": "0", "text": [word("SECRET", box(0), oov=True)] * secret}
        truth = entries(hidden, {"image_id": name, "text": [word(text, box(0)), word("GATE", box(0, 50))]})
        found = [detection(text[::-1], box(0), 0.4), detection("GATE", box(0, 50), 0.6)]
        guess = {"image_id": "0", "text": [detection("SECRET", box(0), 0.9)]}
        return truth, entries(guess, {"image_id": name, "text": found}), {"alphabet": ""}
    if protocol == "oov-cropped-words":
        hidden = {"text_id": "0", "transcription": "SECRET" * secret, "oov": True}
        truth = entries(hidden, {"text_id": name, "transcription": text, "oov": False})
        answers = entries({"text_id": "0", "transcription": "SECRET"}, {"text_id": name, "transcription": text[::-1]})
        return truth, answers, {"alphabet": ""}
    if protocol.startswith("icdar2015"):
        line = QUAD + ",X" * protocol.endswith("end-to-end")
        truth = {"gt_0.txt": f"{QUAD},X\n" * secret, f"gt_{name}.txt": f"{QUAD},{text}"}
        return truth, {"res_0.txt": line, f"res_{name}.txt": line}, {}
    if protocol == "evaltex":
        shape = f'<object x="0" y="0" width="9" height="9" text={quoteattr(text)}/>'
        layout = '<dataset><image name="0">{}</image><image name={}>{}</image></dataset>'
        truth, found = (layout.format(shape * count, quoteattr(name), shape) for count in (secret, 1))
        return {"t.xml": truth}, {"r.xml": found}, {}
    if protocol == "cvsi":
        return {"t.txt": f"0 | {'Kor' if secret else 'Ben'}\n{name} | Eng"}, {"r.txt": f"0 | Ben\n{name} | Kor"}, {}
    if protocol.startswith("clamm"):
        truth = table(("FILENAME", "SCRIPT_TYPE"), ("0", 1 + secret), (name, 1), ("z", 3))
        weights = table(
            ("FILENAME", "SCRIPT_TYPE1", "SCRIPT_TYPE2", "SCRIPT_TYPE3"),
            ("0", 1, 0, 0),
            (name, 0, 1, 0),
            ("z", 0, 0, 1),
        )
        distances = write_table([("N/A", "0", name, "z"), ("0", 0, 1, 2), (name, 1, 0, 3), ("z", 2, 3, 0)])
        return truth, weights | {"distances.csv": distances}, {"classes": [text, "Y", "Z"]}
    heading = ("id", "label" if protocol == "classification" else "text")
    return table(heading, ("0", "Aleph" if secret else "Zed"), (name, text)), table(heading, (name, "Aleph")), {}


# Those that `case` writes files for. Any protocol with a generator is also held to test_contract.py.
@pytest.fixture(
    params=[
        *("oov-end-to-end", "oov-cropped-words", "icdar2015-localization", "icdar2015-end-to-end", "evaltex"),
        *("cvsi", "clamm-crisp", "clamm-fuzzy", "classification", "plugin"),
    ]
)
def protocol(request):
    return request.getfixturevalue("plugin") if request.param == "plugin" else request.param


def test_hostile_names_and_texts_stay_text(protocol):
    truth, answers, options = case(protocol, HOSTILE, HOSTILE, 1)
    report = report_on(protocol, truth, answers, **options)
    pages = every_page(report) + every_page(SideBySideReport(report, report))
    for page in pages:
        assert html.fromstring(str(page)).xpath("//img | //script | //style | //*[@onerror or @style]") == []
    assert any(HOSTILE in texts(page, "//h2") for page in pages)


def test_no_page_depends_on_a_sample_that_is_not_chosen(protocol):
    drawn = []
    for secret in (0, 1):
        truth, answers, options = case(protocol, "open", "Park", secret)
        report = report_on(protocol, truth, answers, without={"0"}, **options)
        drawn.append((every_page(report), every_page(SideBySideReport(report, report)), list(report.files())))
    assert drawn[0] == drawn[1]
    assert "open" in texts(drawn[0][0][0], "//li/a")


@pytest.mark.parametrize("name", sorted(OUTSIDE))
def test_scorer_that_gives_only_totals_says_so(name):
    samples = Samples(Truth(samples=[]), np.zeros(0, dtype=bool))
    protocol = load_protocol(name, {"columns": "score:higher"})
    overview = every_page(
        Report.of(protocol, samples, protocol.scored_type(Tallies({})), Measures({"score": 0.5}, {}))
    )[0]
    assert (texts(overview, "//dd"), texts(overview, "//h2")) == (["0.5000"], ["No per-sample results"])


def test_plugin_gets_each_samples_score_from_its_tallies_alone(plugin):  # noqa: F811
    lines = [(f"line{row}", "abcd") for row in range(300)]
    answers = dict(lines) | {"line7": "abc", "line290": "xxxd"}
    report = report_on(plugin, table(("id", "text"), *lines), table(("id", "text"), *answers.items()))
    assert listed(report)[:5] == ["line290", "line7", "line0", "line1", "line2"]
    scores, tallies = report.sides[0].details(report.samples.truth.samples.index("line290"))
    assert (rows(scores), rows(tallies)) == (
        [["Character error rate", "0.7500"]],
        [["errors", "3"], ["characters", "4"]],
    )
    histogram = report.summary[0].chart.layout
    bins = dict(zip(histogram["categories"], histogram["heights"]["Samples"], strict=True))
    assert list(bins)[:7] == ["0", "0.05", "0.1", "0.15", "0.2", "0.25", "0.3"]
    assert {start: count for start, count in bins.items() if count} == {"0": 298, "0.25": 1, "0.7": 1}
    assert [report.samples.name(number) for number in report.worst] == ["line290", "line7"]


def words(*answers):
    truth = entries(*({"text_id": f"W{row}", "transcription": "abc", "oov": False} for row in range(len(answers))))
    read = entries(*({"text_id": f"W{row}", "transcription": text} for row, text in enumerate(answers)))
    return report_on("oov-cropped-words", truth, read)


def test_comparison_lists_the_largest_differences_first():
    pair = SideBySideReport(words("abc", "ab", "x", "a"), words("abc", "abc", "abc", ""))
    assert rows(pair.summary[0]) == [["A does better", "1"], ["B does better", "2"], ["They tie", "1"]]
    assert listed(pair) == ["W2", "W1", "W3", "W0"]
    assert listed(pair, sort="best-for-a") == ["W3", "W0", "W1", "W2"]


def test_gallery_is_paged_and_searched_in_the_natural_order_of_names():
    report = words(*["abc"] * 100)
    common = report, ADDRESSES, ["Method"]
    assert texts(gallery(*common, Query("name"), 99), "//li/a") == ["W96", "W97", "W98", "W99"]
    assert listed(report, search=" w9") == ["W9", *(f"W9{digit}" for digit in range(10))]
    assert texts(gallery(*common, Query(show="unknown"), 1), "//div[@id='nothing' and not(@hidden)]/h2") == [
        "No word fits"
    ]


def test_sample_steps_follow_the_gallery():
    report = words("a", "abc", "", "ab")

    def steps(number, query):
        page = sample(report, ADDRESSES, ["Method"], query, number)
        return html.fromstring(str(page)).xpath("//a[@rel='prev' or @rel='next']/@href")

    assert steps(0, Query()) == ["/samples/2/#sample", "/samples/3/#sample"]
    assert steps(0, Query("name")) == ["/samples/1/?sort=name#sample"]
    assert steps(0, Query("name", search="W3")) == ["/samples/1/?sort=name#sample"]


def test_scores_that_differ_by_rounding_alone_fill_one_bar():
    protocol = SimpleNamespace(
        explanation=Protocol.explanation,
        metrics=[Metric("share", "Share")],
        rankings=[],
        compute=lambda totals: {"share": totals["share"]},
    )
    samples = Samples(Truth(samples=["a", "b"]), np.ones(2, bool))
    scored = Scored(Tallies({"share": np.array([0.3, 0.1 + 0.2])}))
    report = Report.of(protocol, samples, scored, Measures({}, {}))
    assert (report.summary[0].chart.layout["heights"], report.worst.size) == ({"Samples": [2]}, 0)
