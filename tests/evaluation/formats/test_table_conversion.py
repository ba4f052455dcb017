"""A value for each sample as JSON or in a workbook, under every protocol that reads one."""

import json

import pytest

from evaluation.formats import workbooks
from evaluation.formats.table import write_table
from tests.evaluation.formats.packing import with_sheet_data, workbook
from tests.evaluation.running import evaluate, metrics, refusal
from tests.evaluation.scenes import zipped
from tests.plugin import plugin, plugin_folder  # noqa: F401

TRUTH = {"t.csv": "id,label\n1,a\n2,b\n3,7"}


def records(values, keys):
    return [dict(zip(keys, pair, strict=True)) for pair in values.items()]


FORMS = {
    "keyed.json": lambda values, keys: json.dumps(values),
    "keyed.txt": lambda values, keys: json.dumps(values, indent=1).encode("utf-16"),
    "keyed records.json": lambda values, keys: json.dumps({name: {keys[1]: value} for name, value in values.items()}),
    "wrapped keyed.json": lambda values, keys: json.dumps({"team": "ours", "results": values}),
    "with settings.json": lambda values, keys: json.dumps({"name": "ours", "run": {"seed": 1}, "results": values}),
    "misnamed.csv": lambda values, keys: workbook([keys, *values.items()]),
    "records.json": lambda values, keys: json.dumps([{"p": [0.5, 0.5]} | each for each in records(values, keys)]),
    "wrapped.json": lambda values, keys: json.dumps({"team": "ours", "results": records(values, keys)}),
    "lines.jsonl": lambda values, keys: "\n".join(map(json.dumps, records(values, keys))),
    "sheet.xlsx": lambda values, keys: workbook([keys, *values.items()]),
    "titled.xlsx": lambda values, keys: workbook([[], ["Run 3"], *([None, *row] for row in (keys, *values.items()))]),
    "pasted.xlsx": lambda values, keys: workbook([[f"{name};{value}"] for name, value in (keys, *values.items())]),
    "sheet.zip": lambda values, keys: zipped({"a/b.xlsx": workbook([keys, *values.items()]), "a/~$b.xlsx": "lock"}),
}
LABELS = {
    "classification": (("id", "label"), {"1": "reçu", "2": 'a, "b"\nc', "007": 3}, "other"),
    "cvsi": (("sample", "script"), {"D:\\a.jpg": "Eng", "b.jpg": "hin", "c.jpg": "Ben"}, "Tam"),
    "clamm-crisp": (("FILENAME", "SCRIPT_TYPE"), {"a.tif": 1, "b.tif": "Uncial", "c.tif": "12"}, 2),
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("protocol", LABELS)
def test_labels_read_alike_in_every_form_as_truth_and_as_answers(protocol, name):
    keys, values, wrong = LABELS[protocol]
    if name == "pasted.xlsx":
        values = {sample: str(value).split("\n")[0] for sample, value in values.items()}
    answers = values | {next(iter(values)): wrong}

    def as_csv(given):
        return {"a.csv": write_table([keys, *given.items()])}

    for truth, submission in (
        (as_csv(values), {name: FORMS[name](answers, keys)}),
        ({name: FORMS[name](values, keys)}, as_csv(answers)),
    ):
        result = evaluate(protocol, truth, submission)
        assert (result.measures["all"].metrics["accuracy"], result.warnings) == (pytest.approx(200 / 3), [])


WORDS = {
    "t.json": json.dumps({n: {"transcription": text, "oov": n > 1} for n, text in enumerate(["Été", "A,", "B"], 1)})
}


@pytest.mark.parametrize("name", FORMS)
def test_transcriptions_read_alike_in_every_form(name):
    answers = FORMS[name]({"3": "", "1": "Été", "2": "A,"}, ("text_id", "transcription"))
    result = evaluate("oov-cropped-words", WORDS, {name: answers}, alphabet="")
    scores = result.measures["all"].metrics
    assert (scores["iv_crw"], scores["oov_crw"], scores["oov_ed"], result.warnings) == (100, 50, 1, [])


@pytest.mark.parametrize("files", [{"a.txt": '1.png, "Été"\n2.png, "A,"\n3.png, ""'}, {"a": "1\tÉté\n2\tA,\n3\t"}])
def test_transcriptions_may_be_a_table_with_no_header(files):
    scores = metrics("oov-cropped-words", WORDS, files, alphabet="")
    assert (scores["iv_crw"], scores["oov_crw"]) == (100, 50)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("text_id,confidence\n1,0.9", 'expected "text_id" and "transcription"'),
        ("id,text\n1,\n2,", "no transcription in any row"),
    ],
)
def test_a_table_without_its_transcriptions_is_refused(content, cause):
    assert cause in refusal("oov-cropped-words", WORDS, {"a.csv": content})


def test_true_words_may_be_a_table_with_their_flags():
    rows = [("OOV", "image_id", "text_id", "transcription", "legible"), (False, 5, 1, 2019), (1, 5, 2, "A", True)]
    answers = {"a.json": '{"1": "2019", "2": "B", "3": "C"}'}
    scores = metrics("oov-cropped-words", {"t.xlsx": workbook([*rows, ("true", 6, 3, "C", 0)])}, answers)
    assert (scores["iv_crw"], scores["oov_crw"]) == (100, 0)
    message = refusal("oov-cropped-words", {"t.xlsx": workbook([*rows, ("maybe", 6, 3, "C")])}, answers)
    assert message == 't.xlsx, row 4: oov is "maybe"; expected true or false'


def test_flags_in_quotes_are_read():
    truth = {"t.json": '[{"text_id": 1, "transcription": "A", "oov": "1"}]'}
    assert metrics("oov-cropped-words", truth, {"a.json": '{"1": "A"}'})["oov_crw"] == 100


def test_clamm_takes_two_labels_and_weights_as_lists():
    truth = {"t.json": json.dumps({"a.tif": [1, 2], "b.tif": [3, "Hybrida"]})}
    weights = {"a.tif": [0.6, 0.4, *[0] * 10], "b.tif": [0.6, 0, 0.4, *[0] * 9]}
    assert metrics("clamm-fuzzy", truth, {"a.json": json.dumps(weights)})["fuzzy_score"] == (4 + 1) / 2


@pytest.mark.parametrize("lone", [1, [1]])
def test_clamm_takes_one_label_beside_lists_of_two(lone):
    truth = {"t.json": json.dumps({"a.tif": lone, "b.tif": [3, 1]})}
    weights = dict.fromkeys(["a.tif", "b.tif"], (0.6, 0, 0.4, *[0] * 9))
    assert metrics("clamm-fuzzy", truth, {"a.json": json.dumps(weights)})["fuzzy_score"] == (2 + 4) / 2


def test_an_id_in_the_scientific_notation_of_r_is_its_number():
    assert metrics("classification", {"t.csv": "id,label\n100000,a"}, {"a.csv": "1e+05,a"})["accuracy"] == 100


def test_triplets_of_truth_may_be_files_of_several_kinds():
    truth = {"EngHinBen.json": '{"a.jpg": "Ben"}', "EngHinOri.xlsx": workbook([["b.jpg", "Ori"]])}
    assert metrics("cvsi", truth, {"a.txt": "a.jpg|Ben\nb.jpg|Eng"})["accuracy"] == 50


REFUSED = {
    '{"val": {"1": "a", "2": "b"}, "test": {"3": "a", "4": "b"}}': 'expected "id" and "label"',
    '{"9": "a", "1": "a"}': 'a.json, ["9"]: "9" is not a sample',
    '{"1": "a", "2": "b", "1": "b"}': '"1" appears twice',
    '{"1": "a", "1.jpg": "b"}': '["1.jpg"]: "1.jpg" appears twice (first at a.json, ["1"])',
    '{"1": "a\\r\\nb", "2": null}': '["2"]: found only "2"',
    '{"1": NaN}': '["1"]: found only "1"',
    '{"1": [1]}': '["1"]: found "[1]" (a printed Python object)',
    '{"1": [1, 2]}': 'has the columns "id", "label1", "label2"',
    '[{"id": 1, "label": {"a": 0.9}}]': "a printed Python object",
    '[{"id": 1, "label": "a"}, {"id": 2}]': '[1]: found only "2"',
    '[{"id": 1, "label": "a"}, 7]': "[1]: found something else; expected an object",
    '{"id": 1, "label": "a"}\n\n{"id": 1, "label": "a"}': 'line 3: "1" appears twice',
    '[{"id": 1, "guess": "a", "score": 1}]': 'expected "id" and "label"',
    '["a", "b", "7"]': "expected a list in which each entry is an object",
    "{'1': 'a'}": "printed Python",
    '{"id": {"0": 1}, "label": {"0": "a"}}': "found a table by columns",
    '{"id": [1, 2], "label": ["a", "b"]}': "found a table by columns",
    '{"columns": ["id", "label"], "data": [[1, "a"]]}': "found a table by columns",
    "{}": "names no sample",
    "[]": "names no sample",
}


@pytest.mark.parametrize("content", REFUSED)
def test_bad_json_is_refused_with_its_path(content):
    assert REFUSED[content] in refusal("classification", TRUTH, {"a.json": content})


def test_a_problem_in_a_sheet_is_placed_by_its_row():
    book = workbook([[], ["id", "label"], [1, "a\nb"], [2, None], [3, 7]])
    assert refusal("classification", TRUTH, {"a.xlsx": book}).startswith('a.xlsx, row 4: found only "2"')


def test_shared_texts_and_cells_with_no_name_are_read():
    rows = '<row><c><v>1</v></c><c t="s"><v>1</v></c></row><row r="1048576"><c r="XFD1048576" s="0"/></row>'
    assert metrics("classification", TRUTH, {"a.xlsx": with_sheet_data(rows, "ba")})["accuracy"] == 100 / 3


def test_every_visible_sheet_that_names_samples_is_read():
    notes = [["by", "us"], ["model", "ours"]]
    book = workbook([[1, "a"]], More=[[2, "b"], [3, 7]], Notes=notes, Old=[[1, "b"]], Empty=[], hidden=["Old"])
    result = evaluate("classification", TRUTH, {"a.xlsx": book})
    assert result.measures["all"].metrics["accuracy"] == 100
    assert result.warnings == ['Skipped 1 file taken for a copy or for notes: "a.xlsx [Notes]".']


ROWS = [["id", "label"], [1, "a"], [2, "b"], [3, 7]]
IN_JSON = json.dumps([{"id": name, "label": label} for name, label in ROWS[1:]])
LOG = [["epoch", "loss"], *([epoch, 0.5] for epoch in range(1, 9))]
WITH_NOTES = {
    "notes sheet": {"a.xlsx": workbook([["key", "value"], ["team", "ours"]], Labels=ROWS)},
    "log sheet": {"a.xlsx": workbook(LOG, Labels=ROWS)},
    "settings": {"a.json": IN_JSON, "config.json": '{"rate": 0.1, "model": "ours"}'},
    "log": {"a.json": IN_JSON, "log.jsonl": '{"epoch": 1, "loss": 0.5}\n{"epoch": 9, "loss": 0.4}'},
}


@pytest.mark.parametrize("files", WITH_NOTES.values(), ids=WITH_NOTES)
def test_notes_and_logs_become_neither_samples_nor_answers(files):
    assert metrics("classification", files, TRUTH)["accuracy"] == 100
    result = evaluate("classification", TRUTH, files)
    [warning] = result.warnings
    assert (result.measures["all"].metrics["accuracy"], warning[:14]) == (100, "Skipped 1 file")


def test_a_second_file_of_the_same_records_is_refused_for_its_unknown_samples():
    files = {"a.json": IN_JSON, "b.json": '[{"id": 9, "label": "a"}]'}
    assert refusal("classification", TRUTH, files).startswith('b.json, [0]: "9" is not a sample')


@pytest.mark.parametrize("protocol", LABELS)
def test_one_record_alone_is_not_taken_for_a_keyed_object(protocol):
    keys, values, _ = LABELS[protocol]
    answer = {"a.jsonl": json.dumps(records(values, keys)[0])}
    scores = metrics(protocol, {"t.json": json.dumps(values)}, answer)
    assert scores["accuracy"] == pytest.approx(100 / 3)


def test_the_released_plugin_reads_json_and_workbooks(plugin):  # noqa: F811
    truth = {"t.xlsx": workbook([["id", "text"], [1, "abcd"]])}
    assert metrics(plugin, truth, {"a.json": '{"1": "abcx"}'}) == {"cer": 0.25}


BESIDE = {
    "config.json": '{"model": "ours", "epochs": 3, "sizes": [1, 2]}',
    "copy.xlsx": workbook([["id", "label"], [1, "b"]]),
    "broken.json": "{",
    "broken.xlsx": zipped({"a.xml": "<"}),
}


@pytest.mark.parametrize("name", BESIDE)
def test_a_copy_or_settings_beside_a_text_table_are_skipped_with_a_warning(name):
    files = TRUTH | {name: BESIDE[name]}
    result = evaluate("classification", files, files)
    [warning] = result.warnings
    assert (result.measures["all"].metrics["accuracy"], warning[:7], name in warning) == (100, "Skipped", True)


def test_a_text_file_with_no_rows_does_not_put_the_json_beside_it_aside():
    files = {"a.json": '{"1": "a"}', "about.txt": "Ours"}
    assert metrics("classification", files, files)["accuracy"] == 100


def test_answers_may_be_spread_over_files_of_several_kinds():
    files = {"a.json": '{"1": "a"}', "b.csv": "2,b", "c.xlsx": workbook([[3, 7]])}
    assert metrics("classification", TRUTH, files)["accuracy"] == 100


def test_a_table_beside_the_json_of_cropped_words_is_skipped_with_a_warning():
    result = evaluate("oov-cropped-words", WORDS, WORDS | {"scores.csv": "1,0.5"}, alphabet="")
    assert result.warnings == ['Skipped 1 file beside the JSON: "scores.csv".']


SHARED_CELL = '<row><c t="s"><v>0</v></c></row>'
BAD_WORKBOOKS = {
    "1,048,576 rows and 16,384 columns": workbook([[1, "a"]], cells={"XFD1048576": 1}),
    "1,048,576 rows and 90 columns": with_sheet_data(f'<row r="1048576">{"<c><v>1</v></c>" * 90}</row>'),
    "the limit is 1 MB": with_sheet_data(SHARED_CELL * 100, ["a" * 30_000]),
    "unpacks to 2.0 MB": with_sheet_data(" " * 2**21),
    "entities are never expanded": zipped({"xl/a.xml": '<!DOCTYPE a [<!ENTITY b "c">]><a/>'}),
    'a cell is named "A-1"': with_sheet_data('<row><c r="A-1"/></row>'),
    "cannot be read as a workbook": zipped({"a.csv": "1,a"}),
    "cannot be opened as a zip": workbook([[1, "a"]])[:-30],
    "if it is text, name it .csv": b"1,a",
    "password-protected": b"\xd0\xcf\x11\xe0",
    "names no sample": workbook([]),
}


@pytest.mark.parametrize("cause", BAD_WORKBOOKS)
def test_a_bad_workbook_is_refused_with_its_cause(cause):
    assert cause in refusal("classification", TRUTH, {"a.xlsx": BAD_WORKBOOKS[cause]}, limits={"unpacked_megabytes": 1})


def test_the_cells_of_all_sheets_count_together(monkeypatch):
    monkeypatch.setattr(workbooks, "MOST_CONVERTED_CELLS", 3)
    assert "has 4 cells or more" in refusal("classification", TRUTH, {"a.xlsx": workbook([[1, "a"]], B=[[2, "b"]])})


def test_records_that_each_bring_a_new_key_are_refused_before_they_fill_a_table():
    content = json.dumps([{f"key {number}": 1} for number in range(4_000)])
    assert "the limit is 10,000,000 cells" in refusal("classification", TRUTH, {"a.json": content})


def test_a_long_list_is_refused_before_its_items_become_columns():
    content = json.dumps({str(number): [0] * (4_000 if number == 7 else 2) for number in range(3_000)})
    assert "a table of 3,000 rows and 4,000 columns" in refusal("classification", TRUTH, {"a.json": content})


@pytest.mark.parametrize("name", ["a.csv", "keyed.json", "sheet.xlsx"])
@pytest.mark.parametrize("limit", ["total_records", "total_cells", "total_characters"])
def test_totals_hold_in_every_form(name, limit):
    content = FORMS[name]({"1": "a", "2": "b", "3": "7"}, ("id", "label")) if name in FORMS else TRUTH["t.csv"]
    assert f"the limit is 2 ({limit})" in refusal("classification", TRUTH, {name: content}, limits={limit: 2})


@pytest.mark.parametrize("limit", ["total_records", "total_characters"])
def test_totals_hold_for_cropped_words(limit):
    assert f"the limit is 2 ({limit})" in refusal("oov-cropped-words", WORDS, WORDS, limits={limit: 2}, alphabet="")
