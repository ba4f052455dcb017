"""Both tables on a result page."""

from evaluation.reports.views import Look
from tests.evaluation.protocols.tables.files import NAME, TRUTH, cell, keyed
from tests.evaluation.reports.reading import every_page, listed, report_on, rows, texts, view


def grids(answer, truth=TRUTH):
    return report_on(NAME, keyed(truth), keyed(answer)).sides[0].details(0)


def marks(grid):
    return [[(each.text, each.look) for each in row] for row in grid.rows]


def test_cells_are_marked_by_what_the_edit_does_to_them():
    truth, answer = grids("<table><tbody><tr><td>new<td>a<td><b>bc</b><tr><td>d")
    assert marks(truth) == [[("a", Look.PLAIN), ("bc", Look.FLAWED)], [("d", Look.MISSED)]]
    assert marks(answer) == [[("new", Look.WRONG), ("a", Look.PLAIN), ("<b>bc</b>", Look.FLAWED)], [("d", Look.WRONG)]]
    assert truth.rows[1][0].colspan == 2
    assert answer.note.endswith("merged differently: 2. Other elements with no match: 1 <tbody>.")


def test_empty_rows_and_cells_outside_rows_are_drawn():
    _, answer = grids("<table><td>a</td><td>b</td><tr></tr><tr><td>c</td></tr><td>d</td></table>")
    assert rows(answer) == [["a", "b"], [], ["c"], ["d"]]


def test_a_span_ends_with_the_head_and_does_not_shift_the_body():
    _, answer = grids("<table><thead><tr><td rowspan=3>a<td>b<tr><td>c</thead><tbody><tr><td>d<td>e")
    assert rows(answer) == [["a (rowspan 3, colspan 1)", "b"], ["c"], ["d", "e"]]
    assert answer.rows[0][0].rowspan == 2


def test_huge_spans_and_texts_are_cut_for_drawing():
    _, answer = grids(f"<table><tr><td colspan=999999999 rowspan=0>a<td>{'b' * 9_000}")
    assert rows(answer) == [["a (rowspan 0, colspan 999,999,999)", "b" * 500 + "…"]]
    assert (answer.rows[0][0].rowspan, answer.rows[0][0].colspan) == (1, 50)


def test_drawing_stops_at_an_area_that_a_browser_lays_out_quickly():
    _, answer = grids("<table><tr>" + "<td colspan=50 rowspan=10>" * 1_000 + "<tr>" * 9)
    assert [len(row) for row in answer.rows] == [10]
    assert "merged differently: 1,000." in answer.note
    assert answer.note.endswith("The table is too large to draw whole.")


def test_an_answer_with_no_table_is_shown_as_text():
    truth, answer = grids("| a | bc |")
    assert {each.look for row in truth.rows for each in row} == {Look.MISSED}
    assert (rows(answer), answer.note) == ([["| a | bc |"]], "It holds no table.")


def test_tables_are_counted_by_outcome_among_the_chosen_ones():
    truth = keyed(TRUTH, cell("x"), TRUTH, cell("x"), TRUTH)
    report = report_on(NAME, truth, keyed(TRUTH, cell("y"), cell("x"), "", TRUTH), without=["t5.png"])
    assert rows(view(report, "Tables by outcome")) == [
        ["Exactly right", "1", "0", "1"],
        ["Right structure, other content", "1", "1", "0"],
        ["Other structure", "1", "0", "1"],
        ["No table", "1", "1", "0"],
    ]
    assert listed(report, show="Complex tables") == ["t3.png", "t1.png"]


def test_submitted_html_reaches_pages_only_as_text():
    markup = '<marquee id="sent">x</marquee>'
    answers = cell(markup), cell(markup.replace("<", "&lt;")), f"<table>{markup}</table>", markup
    pages = every_page(report_on(NAME, keyed(*[cell("y")] * 4), keyed(*answers)))
    assert not any(texts(page, "//marquee | //*[@id='sent']") for page in pages)
    assert all("<marquee" in " ".join(texts(page, "//section")) for page in pages[-4:])
