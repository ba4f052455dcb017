"""The shared table reader, seen through `classification` and through `read_numbers`."""

import numpy as np
import pytest

from evaluation.findings import Findings, Refusal
from evaluation.formats import table, table_numbers
from evaluation.formats.files import InputFile
from evaluation.formats.table import Table
from evaluation.formats.table_numbers import NumberLayout, read_numbers
from tests.evaluation.running import evaluate, metrics, refusal

CLEAN = 'id,label\n1,reçu\n2,"a, b"\n3,NA\n4,NA\n'
WITH_HEADER = {
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,\n  \n"),
    "decomposed accent": CLEAN.replace("ç", "c\u0327"),
    "padding": ' id , label \n1 , reçu\n 2, "a, b" \n"3" ,NA\n4,\tNA',
    "semicolons": "id;label\n1;reçu\n2;a, b\n3;NA\n4;NA",
    "tabs": "id\tlabel\n1\treçu\n2\ta, b\n3\tNA\n4\tNA",
    "titles": "Run 3, final\nDate,2027\n\n" + CLEAN,
    "separator hint": "sep=,\n" + CLEAN,
    "trailing cells": CLEAN.replace("\n", ",,\n"),
    "columns reordered": 'LABEL,Id\nreçu,1\n"a, b",2\nNA,3\nNA,4',
    "extra columns": ',note,id,label\n0,"two\nlines",1,reçu\n1,,2,"a, b"\n2,,3,NA\n3,x,4,NA',
    "own headings": CLEAN.replace("id,label", "Document,Kind"),
    "ids from numpy": 'id,label\n4.000e+00,NA\n3.0e+00,NA\n2.0e+00,"a, b"\n1.000000000000000000e+00,reçu',
    "empty first column": "," + CLEAN.replace("\n", "\n,"),
    "joined files": CLEAN.replace("3", "\ufeff3") + "\x1a",
    "ids as floats": 'id,label\n4.0,NA\n3.0,NA\n"2","a, b"\n1.00,reçu',
}


@pytest.mark.parametrize("content", WITH_HEADER.values(), ids=WITH_HEADER)
def test_a_file_as_people_save_it_reads_like_a_clean_one(content):
    for truth, submission in ((CLEAN, content), (content, CLEAN)):
        result = evaluate("classification", {"truth.csv": truth}, {"labels.csv": submission})
        assert result.measures["all"].breakdowns["confusion"] == {"a, b → a, b": 1, "NA → NA": 2, "reçu → reçu": 1}
        assert result.warnings == []


def test_the_first_row_is_kept_beside_an_empty_column():
    assert metrics("classification", {"t.csv": "id,label\n1,a\n2,b"}, {"a.csv": ",1,a\n,2,b"})["accuracy"] == 100


def test_labels_that_are_numbers_may_be_written_in_other_ways():
    truth = {"t.csv": "id,label\na.wav,10\nb.wav,1.5"}
    assert metrics("classification", truth, {"a.csv": "a;1.000000e+01\nb;1,5"})["accuracy"] == 100


@pytest.mark.parametrize("content", ["Picture|Language\na.jpg|Eng", "| a.jpg | Eng |", "a.jpg|Eng,,"])
def test_lines_with_bars_may_have_a_header_a_frame_or_empty_cells(content):
    clean = "a.jpg|Eng"
    for truth, results in ((clean, content), (content, clean)):
        assert metrics("cvsi", {"t.txt": truth}, {"r.txt": results})["accuracy"] == 100


def test_a_first_row_that_names_a_sample_is_no_header():
    truth = {"truth.csv": "key,kind\nid,label\nx,other"}
    scores = metrics("classification", truth, {"a.csv": "id,label\nx,other"}, id_column="key", label_column="kind")
    assert scores["accuracy"] == 100


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("9,NA\n1,reçu", 'line 1: "9" is not a sample'),
        ("x,NA\n3,NA", 'line 1: "x" is not a sample'),
        ("1,reçu\n\n1,reçu", 'line 3: "1" appears twice'),
        ("1,reçu\n2,a, b", "line 2: found 3 cells"),
        ("1,reçu\n2,", 'line 2: found only "2"'),
        ('1,reçu\n2,"a, b\n3,NA', "line 2: cannot be split into cells"),
        ("1,“reçu”", "typographic quotes"),
        ("id,guess,score\n1,NA,0.5", 'expected "id" and "label"'),
        ("id,label,label\n1,NA,NA", 'two columns headed "label"'),
        ("id,label\n", "names no sample"),
        ("", "names no sample"),
        (CLEAN.encode("utf-16-le"), "UTF-16 without a byte order mark"),
        ("1,reçu\n003,NA", "leading zeros"),
    ],
)
def test_a_bad_table_is_refused_with_its_line_and_cause(content, message):
    assert message in refusal("classification", {"truth.csv": CLEAN}, {"labels.csv": content})


def test_one_refusal_lists_twenty_problems_and_counts_the_rest():
    lines = refusal("classification", {"t.csv": CLEAN}, {"a.csv": "1,x\n" + "2,x,y\n" * 25}).splitlines()
    assert (len(lines), lines[-1]) == (21, "and 5 more problems")


def test_a_readme_beside_the_results_is_skipped_with_a_warning():
    result = evaluate("classification", {"t.csv": CLEAN}, {"a.csv": CLEAN, "README.txt": "Hello, world\nBye, now"})
    assert result.warnings == ['Skipped 1 file named as a note or a log: "README.txt".']


@pytest.mark.parametrize("content", ["\n" * (table.MOST_LINES + 1), "," * (table.MOST_LINE_CHARACTERS + 1)], ids=len)
def test_a_table_past_a_limit_is_refused(content):
    assert "the limit is 2,000,000" in refusal("classification", {"t.csv": CLEAN}, {"a.csv": content})


def numbers(text):
    file = InputFile("numbers.csv", len(text), text.encode)
    rows, values = read_numbers(Table(file, Findings()), 0, NumberLayout(0, range(1, 3), 3, "a name and 2 numbers"))
    return rows.names, rows.lines, values.tolist()


@pytest.fixture(params=[1, np.inf], ids=["in bulk", "row by row"])
def either_path(request, monkeypatch):
    monkeypatch.setattr(table_numbers, "BULK_CELLS", request.param)
    monkeypatch.setattr(table_numbers, "BLOCK_CELLS", 2)


@pytest.mark.parametrize(
    "text",
    [
        "a,12,1e-05\n\n007,0.5,0",
        "a;12,0;1E-05;;\n;;\n007;0,5;0;",
        ' a , +12.0 , 0.00001\r\n\r\n "007",".5",0 ',
        'a,12,"0,00001"\n\n007,"0,5",0',
    ],
)
def test_numbers_read_alike_on_both_paths(either_path, text):
    assert numbers(text) == (["a", "007"], [1, 3], [[12, 1e-5], [0.5, 0]])


def test_plain_numbers_need_no_reading_row_by_row(monkeypatch):
    monkeypatch.setattr(table_numbers, "BULK_CELLS", 1)
    monkeypatch.delattr(table_numbers, "_row_by_row")
    assert numbers('"a";0,5; 1;\nb;2;3') == (["a", "b"], [1, 2], [[0.5, 1], [2, 3]])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        *((f"b;{cell};1", "column 2; expected a finite number") for cell in ("nan", "inf", "", "1_0", "x", "1e999")),
        ("b;-1;1", "column 2; expected no negative number"),
        ("b;1", "found 2 cells"),
        ("b;1;1;1", "found 4 cells"),
        ("b;1,234;1", "one decimal mark"),
    ],
)
def test_bad_numbers_are_refused_on_both_paths(either_path, row, message):
    with pytest.raises(Refusal, match=f"line 2: .*{message}"):
        numbers(f"a;0.5;1\n{row}\nc;1;1")
