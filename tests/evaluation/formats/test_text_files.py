import json

import pytest

from evaluation.formats import text_files
from evaluation.formats.text import cleaned
from tests.evaluation.formats.packing import workbook
from tests.evaluation.running import evaluate, refusal

TRUTH = {"t.csv": "text_id,transcription,oov\n1,AB,1\n2,CD,1"}
QUAD = "0,0,9,0,9,9,0,9"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "1,AB\n2,C\ufeffD"),
        ("a.csv", "1,AB\r2,\ufeffCD"),
        ("a.json", '{"1": "AB",\n"2": "C\ufeffD"}'),
        ("a.json", json.dumps({1: "AB", 2: "\ufeffCD"}, separators=(",\n", ":"))),
        ("a.xlsx", workbook([[1, "AB"], [2, "C\ufeffD"]])),
    ],
    ids=range(5),
)
def test_a_byte_order_mark_inside_a_text_stays_with_a_warning(name, content):
    result = evaluate("oov-cropped-words", TRUTH, {name: content})
    [warning] = result.warnings
    assert (result.measures["all"].metrics["oov_crw"], result.measures["all"].metrics["oov_ed"]) == (50, 1)
    assert f"(U+FEFF) stands inside a line in 1 file, first in {name}, line 2." in warning


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_byte_order_mark_at_the_start_of_a_line_is_dropped_in_silence(line_end):
    result = evaluate("oov-cropped-words", TRUTH, {"a.csv": f"\ufeff\ufeff1,AB{line_end}\ufeff2,CD{line_end}\ufeff"})
    assert (result.measures["all"].metrics["oov_crw"], result.warnings) == (100, [])


def test_marks_in_many_files_give_one_warning():
    truth = {f"gt_img_{number}.txt": f"{QUAD},AB" for number in range(3)}
    result = evaluate("icdar2015-end-to-end", truth, dict.fromkeys(truth, f"{QUAD},A\ufeffB"))
    [warning] = result.warnings
    assert result.measures["all"].metrics["hmean"] == 0 and "in 3 files" in warning


def test_a_short_file_that_fits_both_utf_8_and_the_stated_encoding_is_refused():
    truth = {"t.csv": "id,label\n1,图\n2,中文"}
    files = {"a.csv": "1,图\n2,a".encode("gbk")}
    assert refusal("classification", truth, files, encoding="gbk").startswith(
        "a.csv: is valid both as UTF-8 and as gbk, with different letters; save every file as UTF-8"
    )
    assert evaluate("classification", truth, {"a.csv": "1,图\n2,a"}).measures["all"].metrics["accuracy"] == 50
    assert evaluate("classification", truth, {"a.csv": "1,中文\n2,中文"}, encoding="gbk").warnings == []


def test_utf_8_that_would_be_twice_the_letters_in_the_stated_encoding_is_read_and_named():
    files = {"a.csv": "1,да"}
    result = evaluate("classification", {"t.csv": "\ufeffid,label\n1,да"}, files, encoding="windows-1251")
    [warning] = result.warnings
    assert result.measures["all"].metrics["accuracy"] == 100
    assert warning.startswith('Read 1 file as UTF-8 that could be in the stated encoding too: "a.csv".')


def test_bytes_that_windows_1252_lacks_get_a_warning():
    [warning] = evaluate(
        "oov-cropped-words", TRUTH, {"a.csv": "1,AB\n2,、".encode("cp932")}, encoding="windows-1252"
    ).warnings
    assert warning.startswith('Read 1 file as Windows-1252 with bytes that are no letters in it: "a.csv".')


def test_a_huge_file_is_refused_before_it_is_widened(monkeypatch):
    monkeypatch.setattr(text_files, "MOST_MEGABYTES_NOT_ASCII", 0)
    assert "one text file that is not ASCII is 0 MB" in refusal("oov-cropped-words", TRUTH, {"a.csv": "1,é"})


def test_an_endless_run_of_combining_marks_is_not_sorted():
    endless = "e" + "\u0301\u0316" * 600
    assert (cleaned(endless), cleaned("e\u0301" * 600)) == (endless, "é" * 600)
