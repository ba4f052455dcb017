"""The metrics, the options, and the forms of plain text."""

import json
import random

import jiwer
import numpy as np
import pytest
import regex

from evaluation import pipeline
from evaluation.protocols.transcription.protocol import GRAPHEME, SAMPLES_PER_BLOCK
from evaluation.registry import load_protocol
from tests.evaluation.formats.packing import workbook
from tests.evaluation.running import evaluate, metrics, refusal, written

NAME = "transcription"
TRUTH = {"t.json": json.dumps({"a": '"Quite" so, sir', "b": "007 é", "c": ""})}


def listed(texts):
    return {"texts.json": json.dumps({f"s{number}": text for number, text in enumerate(texts)})}


def scores(texts, answers, **options):
    return metrics(NAME, listed(texts), listed(answers), **options)


def test_error_rates_are_pooled_and_the_others_are_means():
    assert scores(["the cat", "a", "dog", ""], ["the bats", "a", "", ""]) == pytest.approx(
        {"cer": 5 / 11, "wer": 2 / 4, "accuracy": 50, "one_minus_ned": (6 / 8 + 1 + 0 + 1) / 4}
    )


@pytest.mark.parametrize("seed", range(5))
def test_error_rates_equal_jiwers(seed):
    chance = random.Random(seed)

    def text(least):
        return " ".join("".join(chance.choices("abAé字😀,", k=chance.randint(1, 3))) for _ in range(least, 7))

    texts, answers = ([text(chance.randint(0, 7)) for _ in range(SAMPLES_PER_BLOCK + 9)] for _ in range(2))
    answers[::3] = texts[::3]
    found = scores(texts, answers)
    assert (found["cer"], found["wer"]) == pytest.approx((jiwer.cer(texts, answers), jiwer.wer(texts, answers)))


def test_white_space_and_composition_do_not_count():
    assert scores(["a b c dé", "x\ty"], [" a\n\nb\u00a0c   de\u0301 ", "x y"])["accuracy"] == 100


@pytest.mark.parametrize(
    ("options", "truth", "answer", "cer"),
    [
        ({}, "Café!", "café", 2 / 5),
        ({"case_sensitive": False}, "CAFÉ ΟΔΟΣ", "café οδος", 0),
        ({"case_sensitive": False}, "Maß", "MASS", 2 / 3),
        ({"alphanumeric_only": True}, "- a_1 ,\tकि; 字。", "a1 क 字", 1 / 7),
        ({}, "किताब", "कताब", 1 / 5),
        ({"characters": "graphemes"}, "किताब", "कताब", 1 / 3),
        ({"characters": "graphemes"}, "a🇩🇪🇫🇷", "a🇩🇪🇫🇮", 1 / 3),
    ],
)
def test_options_apply_to_both_sides(options, truth, answer, cer):
    assert scores([truth], [answer], **options)["cer"] == pytest.approx(cer)


def test_graphemes_are_those_of_unicode():
    chance = random.Random(0)
    text = "".join(chance.choices("🇩🇩🇩🇪a\u0301\u200d\u0600", k=5000))
    assert regex.findall(GRAPHEME, text) == regex.findall(r"\X", text)


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "table").write_text(text, encoding="utf-8")
        return str(tmp_path / "table")

    return write


@pytest.mark.parametrize(
    "text",
    [
        'ﬁ\tfi\n“\t"\n-\t \n¬\t\n',
        '\ufeffFrom,To\r\nﬁ , fi\r\n\r\n“,""""\r\n-," "\r\n¬,\r\n',
        'ﬁ;fi;\n“;"""";\n-;" ";\n¬;;\n',
        '{"ﬁ": "fi", "“": "\\"", "-": " ", "¬": ""}',
    ],
)
def test_equivalences_are_read_as_people_save_them(table, text):
    assert scores(["“ﬁne-day from"], ['"fine d¬ay from-'], equivalences=table(text))["accuracy"] == 100


def test_the_longest_equivalence_goes_first_and_none_is_applied_to_a_replacement(table):
    result = evaluate(NAME, listed(["x"]), listed(["a ab b"]), equivalences=table("a\tb\nab\tc\nb\td\n"))
    assert result.scored.answers == ["b c d"]


def test_an_equivalence_holds_in_either_case_where_case_is_ignored(table):
    assert scores(["Æ æ"], ["ae AE"], equivalences=table("Æ\tAE"), case_sensitive=False)["cer"] == 0


def test_faulty_equivalences_are_located(table):
    assert refusal(NAME, listed(["a"]), listed(["a"]), equivalences=table("a\tb\nc d\na\te\n")).splitlines() == [
        'option equivalences, line 2: found "c d"; expected a string, a tab or a comma, and its replacement',
        'option equivalences, line 3: found a second replacement for "a"; expected one',
    ]


@pytest.mark.parametrize(("text", "options"), [(" ", {}), ("?!", {"alphanumeric_only": True})])
def test_truth_with_no_text_is_refused(text, options):
    assert "the truth has no text" in refusal(NAME, listed([text, ""]), listed(["a", ""]), **options)


@pytest.mark.parametrize(
    "files",
    [
        {"r.tsv": 'a.png\t"Quite" so, sir\r\nb.png\t007 é\r\nc.png\t\r\n'},
        {"r.txt": 'c\nb 007 é\na "Quite" so, sir'},
        {"r.tsv": 'score\ttext\tid\n1\t"Quite" so, sir\ta\n1\t007 é\tb\n1\t\tc'},
        {"r.csv": 'ID;Prediction\na;"""Quite"" so,\nsir"\nb;007 é\nc;'},
        {"r.xlsx": workbook([["id", "text"], ["a", '"Quite" so, sir'], ["b", "007 é"], ["c", None]])},
        {"a.pred.txt": '"Quite" so,\nsir\n', "b.md": "007 é".encode("utf-16"), "c.txt": ""},
    ],
)
def test_each_form_gives_the_same_texts(files):
    result = evaluate(NAME, TRUTH, files)
    assert (result.scored.answers, result.warnings) == (['"Quite" so, sir', "007 é", ""], [])


@pytest.mark.parametrize(
    ("lines", "warning"),
    [
        ("a\tQuite\t0.9\nb\t007\t0.8\nc\t\t0.1", 'Most texts in "r.tsv" hold a tab.'),
        ('a\t"""Quite"" so, sir"\nb\t007\nc\t', 'Quotation marks count as text in "r.tsv"'),
        ('a\t"Quite"\nb\t"007"\nc\t""', 'Quotation marks count as text in "r.tsv"'),
        ("id\ttext\tPred\na\tx\ty\nb\tx\ty\nc\tx\ty", 'Read the column "text" of "r.tsv", and not "Pred".'),
        ("a\nb\nc", "Every text is empty."),
        ("a\tQuite\nc\t", 'No answer for 1 of 3 samples: "b". They score as wrong.'),
    ],
)
def test_a_likely_slip_gets_a_warning(lines, warning):
    [given] = evaluate(NAME, TRUTH, {"r.tsv": lines}).warnings
    assert given.startswith(warning)


@pytest.mark.parametrize(("name", "samples"), [("page.gt.txt", ["page"]), ("page.txt", ["Dear", "Yours"])])
def test_lone_truth_is_one_text_only_under_the_usual_name(name, samples):
    with written({name: "Dear friend\nYours truly"}) as sources:
        assert pipeline.read_truth(load_protocol(NAME, {}), sources)[0].samples == samples


def test_padding_and_leaving_out_gain_nothing():
    texts = ["one two", "six"]
    assert scores(texts, ["one two six " * 3, ""])["cer"] == pytest.approx((28 + 3) / 10)
    assert scores(texts, ["x" + " " * 99, "x"]) == scores(texts, ["x", "x"])
    assert scores(texts, ["one two"]) == scores(texts, ["one two", ""])


def test_a_split_with_errors_and_no_true_text_has_no_error_rate():
    result = evaluate(NAME, listed(["a", ""]), listed(["a", "b"]), subsets={"blank": np.array([False, True])})
    assert result.measures["blank"].metrics == {"accuracy": 0, "one_minus_ned": 0}


def test_a_page_fits_the_limit_and_a_giant_answer_does_not():
    assert scores(["ab"], ["a" * 100_000])["cer"] == 99_999 / 2
    assert "100,001 characters; the limit is 100,000" in refusal(NAME, listed(["ab"]), listed(["a" * 100_001]))


def test_a_sample_that_is_left_out_is_wrong_even_where_its_truth_is_empty():
    assert scores(["ab", ""], ["ab"]) == {"cer": 0, "wer": 0, "accuracy": 50, "one_minus_ned": 0.5}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('a.png, "Dear friend"\nb.png, "Yours"', 'line 1: found "a.png," as an id; expected a tab or a space'),
        ("a|Dear friend\nb|Yours", 'line 1: found "a|Dear" as an id'),
        ("a\tDear friend\nb Yours", 'line 2: found no tab in "b Yours"'),
    ],
)
def test_lines_of_truth_with_another_separator_are_refused(lines, message):
    assert message in refusal(NAME, {"t.txt": lines}, listed(["a"]))


@pytest.mark.parametrize(
    "content",
    [
        "image\tgt\na1\tDear friend",
        "line_id\ttext\tconf\na1\tDear friend\t0.9",
        "image gt\na1 Dear friend",
        "image,gt\na1,Dear friend",
    ],
)
def test_a_header_is_no_sample_whatever_it_calls_the_text(content):
    result = evaluate(NAME, {"t.txt": content}, {"r.txt": content})
    assert (result.scored.answers, result.warnings) == (["Dear friend"], [])


def test_truth_in_csv_with_no_header_does_not_lose_its_first_row():
    assert "line 1: looks like data" in refusal(NAME, {"t.csv": "a1,Dear friend\na2,Yours"}, {"r.txt": "a2 Yours"})


def test_a_lone_markdown_file_is_lines_unless_it_is_named_after_a_sample():
    for files in ({"r.md": "a1\tDear friend"}, {"a1.md": "Dear friend"}):
        assert evaluate(NAME, {"t.md": "a1\tDear friend"}, files).scored.answers == ["Dear friend"]
