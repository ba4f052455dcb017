from datetime import UTC, datetime
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from evaluation.reports import charts
from evaluation.reports.charts import Axis, Estimate, Point, Series, scale_of

X, Y = Axis("Across"), Axis("Up")


def one_of_each(name, count=1):
    series = [Series(name, [Point(1, 2, name, name)] * count)] * 2
    return [
        charts.lines(name, series, x=X, y=Y),
        charts.scatter(name, series, x=X, y=Y, diagonal=True),
        charts.bars(name, [name] * count, {name: [3] * count}, x=name, y=Y),
        charts.intervals(name, [Estimate(name, 2, (1, 3))] * count, x=X),
    ]


def marks(chart, tag):
    return etree.fromstring(chart.as_file()).findall(f"{{*}}g[@class='marks']//{{*}}{tag}")


@pytest.mark.parametrize(
    ("axis", "values", "ticks"),
    [
        (X, [0.13, 0.92], ["0.0", "0.2", "0.4", "0.6", "0.8", "1.0"]),
        (X, [0.3, 0.7], ["0.3", "0.4", "0.5", "0.6", "0.7"]),
        (X, [-900, 2100], ["-1,000", "-500", "0", "500", "1,000", "1,500", "2,000", "2,500"]),
        (Axis("Count", low=0, is_whole=True), [2], ["0", "1", "2"]),
        (X, [1.01e-5, 1.29e-5], ["1.00e-05", "1.05e-05", "1.10e-05", "1.15e-05", "1.20e-05", "1.25e-05", "1.30e-05"]),
        (X, [0, 3.9e-7], ["0", "1e-07", "2e-07", "3e-07", "4e-07"]),
    ],
)
def test_ticks_are_round_numbers(axis, values, ticks):
    assert list(scale_of(axis, values, 0, 100).ticks.values()) == ticks


@pytest.mark.parametrize("name", ["A", "A method with a very long name"])
@pytest.mark.parametrize("values", [(1.01e-5, 1.29e-5), (1e-5, 6e-5), (0.001201, 0.001206), (1e6, 7e6)])
def test_labels_of_an_axis_stay_apart_and_inside_the_chart(name, values):
    chart = charts.intervals("Scores", [Estimate(name, value) for value in values], x=X)
    labels = etree.fromstring(chart.as_file()).findall("{*}g[@class='x-ticks']/{*}text")
    # A digit of 12 px text is about 6.5 px wide.
    spans = [[float(label.get("x")) + side * 3.25 * len(label.text) for side in (-1, 1)] for label in labels]
    assert len(spans) > 1
    assert all(left[1] + 3 < right[0] for left, right in pairwise(spans))
    assert spans[-1][1] <= 440


def test_a_time_axis_is_marked_at_whole_days():
    span = [datetime(2026, 3, day, 9, tzinfo=UTC).timestamp() for day in (1, 4)]
    ticks = scale_of(Axis("Time", is_time=True), span, 0, 100).ticks
    assert list(ticks.values()) == ["02 Mar 2026", "03 Mar 2026", "04 Mar 2026"]


@given(st.lists(st.floats(-1e12, 1e12)))
def test_every_value_falls_within_its_axis(values):
    scale = scale_of(X, values, 0, 100)
    assert all(0 <= scale.at(value) <= 100 for value in values)
    assert 2 <= len(scale.ticks) <= 8


@pytest.mark.parametrize("chart", one_of_each('<script>&"\x08</title>'))
def test_names_stay_text_and_nothing_needs_inline_style(chart):
    for drawn in (chart.as_file(), str(chart.svg)):
        root = etree.fromstring(drawn)
        assert root.findtext("{*}title") == '<script>&"\ufffd</title>'
        assert not root.xpath("//*[local-name()='script' or local-name()='style'] | //@style")


@pytest.mark.parametrize("chart", one_of_each("Nothing", count=0))
def test_a_chart_with_no_data_has_no_marks(chart):
    assert marks(chart, "circle") == marks(chart, "rect") == []


def test_bars_are_as_tall_as_their_values():
    chart = charts.bars("Words", ["a", "b"], {"Count": [10, 5]}, x="Letter", y=Y)
    tall, short = (float(bar.get("height")) for bar in marks(chart, "rect"))
    assert tall == 2 * short


def test_a_step_line_holds_its_value_until_the_next_point():
    chart = charts.lines("Best", [Series("Best", [Point(0, 0), Point(1, 1)])], x=X, y=Y, steps=True)
    assert marks(chart, "path")[0].get("d") == "M54.0 264.0 H418.0 V14.0"


def test_of_names_that_would_overlap_the_first_is_written():
    crowd = [Point(x / 50, y / 50, "Other") for x in range(-9, 10) for y in range(-9, 10)]
    chart = charts.scatter("Methods", [Series("Methods", [Point(0, 0, "First"), *crowd, Point(1, 1, "Far")])], x=X, y=Y)
    written = [text.text for text in marks(chart, "text")]
    assert (written[0], written[-1]) == ("First", "Far")
    assert len(written) < 30


@pytest.mark.parametrize("name", ["A vision transformer with a language model, large", "W" * 100, "文字認識" * 12])
def test_a_long_name_is_written_whole_on_several_lines(name):
    lines, scatter, _, intervals = one_of_each(name)
    for chart, group in [(lines, "marks"), (scatter, "marks"), (intervals, "y-ticks")]:
        written = [
            text.text for text in etree.fromstring(chart.as_file()).iterfind(f"{{*}}g[@class='{group}']//{{*}}text")
        ]
        assert "".join(written).replace(" ", "").startswith(name.replace(" ", ""))
        assert max(map(len, written)) <= (26 if name.isascii() else 13)


@pytest.mark.parametrize(("values", "highest"), [([100], 100), ([99.5], 100), ([1, 1], 1), ([97.3, 100], 100)])
def test_an_axis_does_not_pass_a_perfect_score(values, highest):
    assert scale_of(X, values, 0, 100).high == pytest.approx(highest)
