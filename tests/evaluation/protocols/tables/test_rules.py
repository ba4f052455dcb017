"""The rules of TEDS, with values worked out by hand."""

import pytest
from pytest import approx

from tests.evaluation.protocols.tables.files import NAME, TRUTH, cell, keyed, scores
from tests.evaluation.running import evaluate


@pytest.mark.parametrize(
    ("old", "new", "distance", "structure_distance", "elements"),
    [
        ("bc", "bc", 0, 0, 5),
        ("bc", "bx", 1 / 2, 0, 5),
        ("bc", "bcde", 2 / 4, 0, 5),
        ("bc", "BC", 1, 0, 5),
        ("bc", "", 1, 0, 5),
        ("bc", " bc", 1 / 3, 0, 5),
        ("colspan=2", "colspan=3", 1, 1, 5),
        ("colspan=2", "colspan=2 rowspan=2", 1, 1, 5),
        ("<td>a</td>", "", 1, 1, 5),
        ("<td>a</td>", "<td>a</td><td>a</td>", 1, 1, 6),
        ("<table>", "<table><tbody>", 1, 1, 6),
        # Both rows are deleted, and one is inserted above all their cells.
        ("</tr><tr>", "", 3, 3, 5),
    ],
)
def test_each_edit_has_its_cost(old, new, distance, structure_distance, elements):
    teds = 1 - distance / elements
    assert scores(TRUTH.replace(old, new)) == approx((teds, teds, 1 - structure_distance / elements))


def test_an_inner_tag_is_one_token_and_one_element():
    # Two of four tokens are missing, and the truth has three elements.
    assert scores(cell("ab"), cell("<sup>ab</sup>")) == approx((1 - 0.5 / 3, 1 - 0.5 / 3, 1))
    assert scores(cell("&lt;b&gt;x&lt;/b&gt;"), cell("<b>x</b>"))[1] == approx(1 - (7 / 8) / 3)


def test_an_unknown_token_has_no_closing_tag():
    assert scores(cell("a<unk>c"), cell("abc"))[1] == approx(1 - (1 / 3) / 3)


def test_padding_raises_the_official_scores_but_not_the_capped_one():
    assert scores(cell("<b></b>" * 5_000)) == approx((1 - 4 / 5, 1 - 4 / 5_002, 1 - 3 / 5_002))


def test_inner_tags_count_up_to_the_number_in_the_truth():
    answer = "<table><tr><td><b>x</b></td><td><i></i><i></i></td></tr></table>"
    assert scores(answer, cell("<b>x</b>")) == approx((1 - 1 / 4, 1 - 1 / 6, 1 - 1 / 6))


def test_a_table_of_another_shape_can_score_below_zero_as_in_the_official_script():
    # One node is changed, two are deleted and two inserted.
    nested = "<table><div><div><div></div></div></div></table>"
    assert scores(nested, "<table><td>a</td><td>b</td><td>c</td></table>") == approx((1 - 5 / 3,) * 3)


@pytest.mark.parametrize(
    "answer",
    [
        f"<html><body>{TRUTH}</body></html>",
        f'<?xml version="1.0" encoding="utf-8"?><!DOCTYPE html><title>T</title><div><p>Here:</p>{TRUTH}</div>',
        f"Here is the table:\n```html\n{TRUTH}\n```",
        TRUTH + cell("a second table"),
        TRUTH.replace("td", "th"),
        TRUTH.replace("td", "TD").replace("colspan=2", "COLSPAN=' 02 '"),
        TRUTH.replace("</td>", "").replace("</tr>", ""),
        TRUTH.replace("<td>", '\n  <td class="x" colspan="1" rowspan="1">').replace("<tr>", '<tr colspan="9">'),
        TRUTH.replace("bc", "b<!-- note -->&#99;"),
    ],
)
def test_other_ways_to_write_the_same_table_score_one(answer):
    assert scores(answer) == (1, 1, 1)


def test_text_is_compared_in_nfc_however_it_is_written():
    assert scores('<meta charset="windows-1252">' + cell("e&#769; &#8486;"), cell("é Ω")) == (1, 1, 1)
    assert scores(cell("<i>a</i>&#824; &gt;&#824;"), cell("<i>a</i>\u0338 ≯")) == (1, 1, 1)


def test_tables_weigh_the_same_and_no_table_scores_zero():
    result = evaluate(NAME, keyed(cell("x"), *[TRUTH] * 4), keyed(cell("x"), "| a | bc |", "", None))
    assert result.measures["all"].metrics == approx({"teds_capped": 0.2, "teds": 0.2, "teds_structure": 0.2})
    assert result.warnings[0].startswith('Found no <table> in 3 samples: "t2.png", "t3.png", "t4.png".')
    assert result.warnings[1].endswith('"t5.png". They score 0.')
