"""The forms that tables come in, and what is refused."""

import json

import pytest

from evaluation import pipeline
from evaluation.findings import Refusal
from evaluation.formats.table import write_table
from evaluation.registry import load_protocol
from tests.evaluation.protocols.tables.files import NAME, TRUTH, cell, keyed
from tests.evaluation.running import evaluate, refusal, written

TABLES = {"t1": TRUTH, "t2": cell('<b>p</b>&lt;i &amp; "é"')}


def annotation(name, structure, *cells):
    html = {"cells": [{"tokens": tokens, "bbox": [0, 0, 9, 9]} for tokens in cells], "structure": {"tokens": structure}}
    return json.dumps({"filename": name, "split": "val", "imgid": 7, "html": html}) + "\n"


FIRST_ROW = ["<tr>", "<td>", "</td>", "<td>", "</td>", "</tr>"]
MERGED_ROW = ["<tr>", "<td", ' colspan="2"', ">", "</td>", "</tr>"]
FORMS = [
    keyed(*TABLES.values()),
    keyed(*({"html": html, "width": 238, "type": "simple"} for html in TABLES.values())),
    {"t1.html": TABLES["t1"], "t2.htm": TABLES["t2"].encode("utf-16")},
    {"tables.csv": write_table([("filename", "html"), *TABLES.items()])},
    # As PaddleOCR keeps them.
    {"gt.txt": "".join(f"{name}.png\t{html}\n" for name, html in TABLES.items())},
    {
        "tables.jsonl": annotation("t1.png", FIRST_ROW + MERGED_ROW, ["a"], ["b", "c"], ["d"])
        + annotation("t2.png", ["<tr>", "<td>", "</td>", "</tr>"], ["<b>", "p", "</b>", *'<i & "é"'])
    },
]


def identities(files):
    protocol = load_protocol(NAME, {})
    with written(files) as sources:
        return protocol.sample_truths(pipeline.read_truth(protocol, sources)[0])


@pytest.mark.parametrize("files", FORMS)
def test_every_form_serves_as_truth_and_as_answers(files):
    for result in (evaluate(NAME, files, FORMS[0]), evaluate(NAME, FORMS[0], files)):
        assert (result.measures["all"].metrics["teds"], result.warnings) == (1, [])


def test_a_structure_that_has_its_own_table_tags_is_not_wrapped_again():
    truth = annotation("t1.png", ["<table>", *FIRST_ROW, *MERGED_ROW, "</table>"], ["a"], ["b", "c"], ["d"])
    assert evaluate(NAME, {"truth.jsonl": truth}, keyed(TRUTH)).measures["all"].metrics["teds"] == 1


@pytest.mark.parametrize("files", FORMS)
def test_shared_truth_is_known_in_every_form(files):
    first, second = identities(files)
    assert [first, second] == identities(FORMS[0])
    assert first != second


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (TRUTH.replace("=2", '="two"'), 'found "two" as a colspan; expected a whole number'),
        (TRUTH.replace("colspan=2", "rowspan=" + "9" * 5_000), "as a rowspan; expected a whole number"),
        ([["a", "bc"], ["d"]], "expected HTML as one string"),
        ({"html": {"structure": {"tokens": FIRST_ROW}, "cells": []}}, 'expected 2 entries in "cells"'),
        (cell("<span>" * 3_000), "found elements nested too deeply"),
        (cell(f"<b {' '.join(f'a{number}' for number in range(1_001))}>"), "found 1,001 attributes in one tag"),
        (cell("x" * 500_000), "found 500,033 characters of HTML; the limit is 500,000 (table_characters)"),
        ("<table><tr>" + "<td>" * 7_500, "found 15,001 nodes, each counted by its depth"),
        ("<table>" + "<div>" * 200, "found 20,100 nodes, each counted by its depth"),
    ],
    ids=["span", "long span", "rows", "tokens", "deep cell", "attributes", "long", "wide", "deep"],
)
def test_a_refusal_names_the_table_and_the_cause(answer, message):
    found = refusal(NAME, keyed(TRUTH, TRUTH), keyed(TRUTH, answer))
    assert found.startswith('results.json, ["t2.png"]: ')
    assert message in found


def test_the_nodes_of_an_upload_are_limited_with_no_truth_at_hand():
    # Each table has 2 rows at depth 1, and 3 cells at depth 2.
    with written(keyed(TRUTH, TRUTH)) as sources:
        pipeline.read_submission(load_protocol(NAME, {}, {"total_nodes": 16}), sources, None)
        with pytest.raises(Refusal, match=r"the limit is 15 \(total_nodes\)"):
            pipeline.read_submission(load_protocol(NAME, {}, {"total_nodes": 15}), sources, None)


@pytest.mark.parametrize("html", ["", "a, b", "<table></table>"])
def test_truth_needs_a_cell(html):
    found = refusal(NAME, keyed(TRUTH, html, name="truth.json"), keyed(TRUTH))
    assert found == 'truth.json, ["t2.png"]: found no <table> with a cell; expected the HTML of a table'


@pytest.mark.parametrize("content", ["\n  x\n ", "\n <b>\n  x\n </b>\n", "x\r\n\t", " x </td><td></td><td> y "])
def test_indented_or_padded_html_gets_a_warning(content):
    [warning] = evaluate(NAME, keyed(cell("x")), keyed(cell(content))).warnings
    assert warning.startswith("""Found line breaks or spaces around the cells' text in 1 sample: "t1.png".""")


def test_spaces_around_some_cells_get_no_warning():
    assert evaluate(NAME, keyed(cell("x")), keyed(cell(" x </td><td>y"))).warnings == []
