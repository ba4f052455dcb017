"""A table of published scores, as people save it."""

from datetime import UTC, date, datetime

import pytest
from django.core.exceptions import ValidationError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from competitions.organizing.history import index
from competitions.organizing.history.cells import DateReader, ScoreReader, shows_fractions
from competitions.submissions.models import Submission
from evaluation.protocol import Metric
from tests.competitions.cast import make_phase
from tests.competitions.leaderboards.reading import items
from tests.competitions.organizing.history.old_boards import HEADER, TABLE, bring, problems
from tests.evaluation.formats.packing import workbook

FRACTION, OUT_OF_100 = Metric("f1", "F1"), Metric("crw", "CRW", decimals=2)
SHEET = [["Results"], [], ["Team", "Model", "Date", "balanced_crw"], ["Old lab", "CRNN", date(2017, 3, 25), 71.5]]


def board():
    return [(item["team"], item["method"], item["submitted_at"][:10], item["metrics"]) for item in items()]


def scores(column, cells, heading="Score", scored=(), percentages="", is_outside_scorer=False):
    is_fraction = shows_fractions(column, scored, is_outside_scorer=is_outside_scorer)
    return list(map(ScoreReader(column, heading, cells, is_fraction, percentages, set()).read, cells))


def dates(*cells, order=""):
    return [str(DateReader(cells, order).read(cell).moment.date()) for cell in cells]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("old.csv", "\ufeffTable 2\r\n\r\nTeam;Method;Date;Balanced CRW ↑\r\nOld lab;CRNN;25.03.2017;71,5\r\n;;;\r\n"),
        ("old.tsv", "Rank\tMethod\tTeam\tDate\tBALANCED_CRW\n1\t CRNN \tOld lab\tMarch 25, 2017\t71.50\n"),
        ("old.xlsx", workbook(SHEET, Notes=[["Copied from the report"]])),
    ],
    ids=["csv", "tsv", "xlsx"],
)
def test_a_table_reads_alike_however_it_was_saved(cast, name, content):
    assert bring(cast, content, name).warnings == []
    assert board() == [("Old lab", "CRNN", "2017-03-25", {"balanced_crw": 71.5})]


def test_every_problem_is_located_and_nothing_is_imported(cast):
    rows = ["A,Good,2017-01-01,5,", "A,B,May,5,", "A,C,2017-01-01,5 ± 1,", ",D,2017-01-01,5,", "A,E,2017-01-01,-,"]
    rows += ["A,F,2017-01-01,5,javascript:x", "A,G,2017-01-01,71,5,x", "A,H,2999-01-01,5,"]
    found = problems(cast, "team,method,date,Balanced CRW,paper\n" + "\n".join(rows))
    assert found[:3] == [
        'old.csv, line 3: found "May" under "date". '
        "Expected a date such as 2019-12-31, a month such as 2019-12, or a year.",
        'old.csv, line 4: found "5 ± 1" under "Balanced CRW". Expected one number, or nothing.',
        'old.csv, line 5: found nothing under "team". This field is required.',
    ]
    assert found[3].endswith('no score to rank it by; expected one under "Balanced CRW" or "OOV CRW"')
    assert {line.partition(":")[0] for line in found} == {f"old.csv, line {number}" for number in range(3, 10)}
    assert not Submission.objects.exists()


def test_a_conflict_that_is_found_while_saving_leaves_nothing_either(cast):
    table = "team,method,date,visibility,oov_crw\nA,M,2017-01-01,anonymous,5\nA,m,2018-01-01,public,6\n"
    assert problems(cast, table) == ["old.csv, line 3: is public, but its method is anonymous in another entry"]
    assert not cast.competition.teams.filter(is_imported=True).exists()


def test_a_second_import_adds_only_the_new_rows_and_tells_of_changed_ones(cast):
    bring(cast)
    again = bring(cast, TABLE.replace("71.5", "72") + "Old lab,CRNN 2,2019-01-01,90\n")
    assert (again.reported, again.existing) == (1, 2)
    assert again.warnings == ['Known rows keep their scores here, though the file has others: "line 2".']
    assert [item["metrics"]["balanced_crw"] for item in items()] == [90, 80.25, 71.5]


def test_two_rows_that_differ_only_in_their_scores_are_refused(cast):
    [found] = problems(cast, TABLE + "old lab,CRNN,2017-03-25,60\n")
    assert found.startswith("old.csv, line 4: has the team, method and date of line 2, with other scores")


def test_an_unknown_column_is_named(cast):
    imported = bring(cast, "team,method,date,oov_crw,IV CWR\nA,M,2017-01-01,5,6\n")
    assert imported.warnings == ['Skipped 1 unknown column: "IV CWR".']


def test_a_column_of_pdfs_is_skipped_with_the_reason(cast):
    cast.competition.fact_fields.create(label="Report", key="report", kind="pdf")
    imported = bring(cast, "team,method,date,oov_crw,fact.report\nA,M,2017-01-01,5,paper.pdf\n")
    assert imported.warnings == ['Skipped the answers to "Report": a table cannot bring a PDF.']


def test_rows_go_to_the_phase_that_is_chosen_or_named(cast):
    other = make_phase(cast.task, "other")
    assert "choose one for the import, or name one of: words/test, words/other" in problems(cast, TABLE)[0]
    bring(cast, phase=other)
    bring(cast, "team,method,date,oov_crw,phase\nA,M,2017-01-01,5,Test\n")
    assert (other.submissions.count(), cast.phase.submissions.count()) == (2, 1)


def test_too_many_rows_are_refused(cast, monkeypatch):
    monkeypatch.setattr(index, "MOST_ROWS", 1)
    assert problems(cast, TABLE) == ["old.csv, line 1: has 2 rows below it; expected 1 to 1"]


def test_queries_do_not_grow_with_the_rows(cast):
    counts = []
    for first, last in [(0, 1), (1, 30)]:
        with CaptureQueriesContext(connection) as queries:
            bring(cast, HEADER + "".join(f"Lab {row},M,2017-01-01,50\n" for row in range(first, last)))
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_one_date_that_has_a_single_reading_tells_the_order_of_all():
    assert dates("01/02/2019", "25/03/2019") == ["2019-02-01", "2019-03-25"]
    assert dates("01/02/2019", "3/25/19") == ["2019-01-02", "2019-03-25"]
    assert dates("01/02/2019", "2019-03-04", order="dmy") == ["2019-02-01", "2019-03-04"]
    assert dates("01.02.2019", "3 Feb 2019", "5/5/2019") == ["2019-02-01", "2019-02-03", "2019-05-05"]


@pytest.mark.parametrize(
    "cells",
    [["01/02/2019"], ["25/03/2019", "03/25/2019"], ["Mar-19"], ["25 2019"], ["19"], ["43535"], [""], ["01 02 2019"]],
)
def test_a_date_is_never_guessed(cells):
    with pytest.raises(ValidationError):
        dates(*cells)


def test_a_time_is_in_utc_unless_it_has_an_offset():
    read = DateReader([], "").read
    moment = datetime(2019, 1, 1, 10, 30, tzinfo=UTC)
    assert read("2019-01-01 10:30") == read("1 Jan 2019, 10:30 UTC") == (moment, "", 0)
    assert read("2019-01-01T12:30+02:00") == read("1 Jan 2019, 12:30 UTC+2") == (moment, "", 120)


def test_a_year_or_a_month_is_a_date():
    cells = ["2019", "2019.0", "March 2019", "03/2019", "2019-03", "2019-01-01"]
    assert [DateReader(cells, "").read(cell).partial for cell in cells] == [*["2019"] * 2, *["2019-03"] * 3, ""]


def test_percentages_come_to_the_scale_of_the_board():
    assert scores(FRACTION, ["85,3 %", "n/a"]) == scores(FRACTION, ["85.3", "–"], "F1 (%)") == [0.853, None]
    assert scores(FRACTION, ["85.3", "0.8"], percentages="divide") == [0.853, 0.008]
    assert scores(FRACTION, ["0.853"], percentages="divide") == [0.853]
    assert scores(FRACTION, ["18.2"], scored=[17.5]) == scores(FRACTION, ["18.2"], percentages="keep") == [18.2]
    assert scores(OUT_OF_100, ["85.3%"], scored=[60]) == scores(OUT_OF_100, ["0.853"], percentages="multiply") == [85.3]


def test_low_scores_here_do_not_turn_percentages_into_fractions():
    assert scores(OUT_OF_100, ["85.3%"], scored=[0.4]) == [85.3]
    assert scores(Metric("cer", "CER (%)"), ["2.5%", "3"], scored=[0.8], is_outside_scorer=True) == [2.5, 3]


@pytest.mark.parametrize("column", [FRACTION, OUT_OF_100])
@pytest.mark.parametrize("cell", ["85.3", "85.3%"])
def test_an_outside_scorers_decimals_do_not_tell_its_scale(column, cell):
    with pytest.raises(ValidationError, match="No entry has been scored here"):
        scores(column, [cell], is_outside_scorer=True)
    assert scores(column, [cell], percentages="keep", is_outside_scorer=True) == [85.3]
    assert scores(column, [cell], percentages="divide", is_outside_scorer=True) == [0.853]
    assert scores(column, ["85.3%"], scored=[0.7], is_outside_scorer=True) == [0.853]


def test_an_answer_converts_only_the_columns_that_it_fits_and_names_them(cast):
    assert scores(OUT_OF_100, ["0.9"], percentages="divide") == [0.9]
    assert scores(FRACTION, ["18.2"], percentages="multiply") == [18.2]
    imported = bring(cast, "team,method,year,paper,oov_crw,iv_crw\nA,M,2017,–,0.5,60\n", percentages="multiply")
    assert imported.warnings == ['The scores under "oov_crw" were multiplied by 100.']
    assert Submission.objects.get().reported_scores == {"oov_crw": 50, "iv_crw": 60}


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        (FRACTION, ["0.9", "85.3"]),
        (OUT_OF_100, ["0.853"]),
        (OUT_OF_100, ["1.5", "1,234"]),
        (Metric("ed", "ED", decimals=0), ["1,234"]),
    ],
)
def test_a_scale_or_a_decimal_mark_is_never_guessed(column, cells):
    with pytest.raises(ValidationError):
        scores(column, cells)
