import numpy as np
import pytest

from evaluation.findings import Refusal
from evaluation.protocol import ScorerFault
from evaluation.protocols.outside.formulas import Formulas
from evaluation.protocols.outside.output import Output
from evaluation.registry import load_protocol

ROWS = {
    "a": {"tp": 1, "found": [1, 2], "true": 4, "top-1": True, "text": {"errors": 3}},
    "b": {"tp": 2, "found": [1, 2], "true": 2, "top-1": False, "text": {"errors": 4}},
    "unanswered": None,
}


def values(*lines):
    formulas = Formulas(lines)
    tallies = formulas.tallies(ROWS)
    return formulas.values(lambda name: np.asarray(tallies[name].sum()))


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["x = mean(tp)"], 1.5),
        (['x = 100 * mean("top-1")'], 50),
        (["x = mean(tp / true)"], 0.625),
        (["x = sqrt(sum(text.errors ** 2))"], 5),
        (["x = sum(abs(-tp)) + sum(1)"], 5),
        (["x = sum(0 * tp) / sum(0 * true)"], 0),
        (["x = 2 * p * r / (p + r)", "p = sum(tp) / sum(len(found))", "r = sum(tp) / sum(true)"], 0.6),
    ],
)
def test_a_formula_is_arithmetic_over_sums_of_rows(lines, expected):
    assert values(*lines)["x"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("formulas", "reason"),
    [
        (["x"], "expected one such as"),
        (["x = tp / true"], "expected sum(tp)"),
        (["x = y", "y = x"], "a formula of its own"),
        (["x = mean(tp)", "x = sum(tp)"], "each key once"),
        (["y = mean(tp)"], "no formula is for a column"),
        *(
            ([f"x = {expression}"], "in a formula; expected keys")
            for expression in ("max(tp)", "sum(sum(tp))", "sum(tp)[3]", "open('a').read", "sum(tp) % 2", "None")
        ),
    ],
)
def test_a_bad_formula_is_refused_with_the_options(formulas, reason):
    with pytest.raises(Refusal) as raised:
        load_protocol("script", {"columns": "x:higher", "formulas": formulas})
    assert reason in str(raised.value)


def test_a_row_without_the_number_is_named():
    with pytest.raises(ScorerFault, match='a number for "found", and the row of "a" has none'):
        values("x = sum(found)")


def test_keys_reach_nested_and_dotted_names_and_fall_back_to_the_top():
    document = {"metrics": {"a": {"b": 1}, "ap@0.5": {"all": 2}, "c": "0.5"}, "other": {"d": 4}, "samples": {"e": 5}}
    output = Output(document, "metrics", "samples", b"")
    expected = {"a.b": 1, "ap@0.5.all": 2, "c": 0.5, "other.d": 4}
    assert output.totals() == {key: output.total(key) for key in expected} == expected


@pytest.mark.parametrize(
    "rows", [{"7": {"id": 7, "value": 1}}, [{"id": 7, "value": 1}], [{2020: 0, "doc_id": 7, "value": 1}], {"7": 1}]
)
def test_rows_come_by_name_or_in_a_list(rows):
    assert Output({"samples": rows}, "", "samples", b"").rows()["7"]["value"] == 1


@pytest.mark.parametrize(
    ("given", "errors"), [(["a", {"message": "b"}], ["a", "b"]), ("a", ["a"]), ([], []), (3, []), ("3", [])]
)
def test_only_texts_are_errors(given, errors):
    assert Output({"errors": given}, "", "", b"").errors("errors") == errors


def test_a_column_of_a_script_states_its_direction():
    [metric] = load_protocol("script", {"columns": "text.cer:CER:lower:2"}).metrics
    assert (metric.higher_is_better, metric.decimals, metric.is_breakdown) == (False, 2, False)
    with pytest.raises(Refusal, match="which way is better"):
        load_protocol("script", {"columns": "cer"})
