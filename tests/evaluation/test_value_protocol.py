"""The base for a value for each sample, through a small protocol for each kind of value."""

import json
from typing import Any

import pytest

from evaluation import pipeline
from evaluation.bases.values import ValueProtocol, clusters_of
from evaluation.findings import Refusal
from evaluation.formats.json_objects import read_json
from evaluation.formats.table_pairs import PairFormat, Pairs
from evaluation.limits import Limits
from evaluation.options import Options
from evaluation.packing import pack, unpack
from tests.evaluation.formats.packing import workbook
from tests.evaluation.running import written


class Reader(ValueProtocol):
    def score(self, truth, answers):
        raise NotImplementedError

    def compute(self, totals):
        raise NotImplementedError


class Texts(Reader):
    value_format = PairFormat(("text",), expected="an id and a text", blanks=True, lines=True)
    file_suffixes = (".txt", ".md", ".page")

    def read_file(self, file, name, findings):
        if file.suffix != ".page":
            return super().read_file(file, name, findings)
        return [(f"{name}_{n}", f"line {n}", line) for n, line in enumerate(file.text().splitlines(), 1)]


class Years(Reader):
    value_format = PairFormat(("year",), expected="a year", known_headers_only=True)
    value_type = float
    missing_value = None


def truth_of(protocol, files):
    with written(files) as sources:
        truth, _ = pipeline.read_truth(protocol(Options(), Limits()), sources)
    return unpack(pack(truth), protocol.truth_type)


def answers_of(protocol, truth, files, **limits):
    with written(files) as sources:
        return pipeline.read_submission(protocol(Options(), Limits(**limits)), sources, truth)


def refusal_of(protocol, truth, files, **limits):
    with pytest.raises(Refusal) as raised:
        answers_of(protocol, truth, files, **limits)
    return str(raised.value)


TEXTS = {"a": '"Quite" so, sir; "no', "b": "", "c": "id, text, é"}
FORMS = {
    "csv": {"r.csv": 'text,id\n"""Quite"" so, sir; ""no",a\n,b\n"id, text, é",c'},
    "csv named txt": {"r.txt": 'id,text\na,"""Quite"" so, sir; ""no"\nb,\nc,"id, text, é"'},
    "tabs": {"r.tsv": "".join(f"{name}\t{text}\r\n" for name, text in reversed(TEXTS.items()))},
    "tabs named csv": {"r.csv": "".join(f"{name}\t{text}\n\n" for name, text in TEXTS.items())},
    "tabs with a header": {"r.txt": "Run 3\np\ttext\tid\n" + "".join(f"1\t{t}\t{n}\n" for n, t in TEXTS.items())},
    "spaces": {"r.txt": "".join(f" {name} {text}".rstrip() + "\n" for name, text in TEXTS.items())},
    "spaces with a header": {"r.txt": "id text\n" + "".join(f"{name} {text}\n" for name, text in TEXTS.items())},
    "keyed": {"r.json": json.dumps(TEXTS)},
    "records": {"r.jsonl": "\n".join(json.dumps({"id": name, "text": text}) for name, text in TEXTS.items())},
    "sheet": {"r.xlsx": workbook([("id", "text"), *TEXTS.items()])},
    "files": {"x/a.gt.txt": TEXTS["a"] + "\n", "b.pred.txt": "", "res_c.md": "id, text, e\u0301"},
}


@pytest.mark.parametrize("files", FORMS.values(), ids=FORMS)
def test_texts_read_alike_in_every_form(files):
    truth = truth_of(Texts, files)
    assert dict(zip(truth.samples, truth.values, strict=True)) == TEXTS
    assert answers_of(Texts, truth, files) == (list(TEXTS.values()), [])
    assert sorted(answers_of(Texts, None, files)[0]) == sorted(TEXTS.values())
    assert [each.text for each in Texts(Options(), Limits()).sample_truths(truth)] == list(TEXTS.values())


@pytest.mark.parametrize(
    ("name", "samples", "layout"),
    [("a.gt.txt", ["a"], "files named after their samples"), ("a.txt", ["Dear"], "lines of a name and its value")],
)
def test_the_summary_says_how_lone_truth_was_read(name, samples, layout):
    truth = truth_of(Texts, {name: "Dear Sir"})
    assert (truth.samples, Texts(Options(), Limits()).summarize(truth)) == (samples, {"Samples": 1, "Read as": layout})


def test_a_lone_result_is_a_samples_text_if_it_is_named_after_one():
    truth = truth_of(Texts, {"t.json": '{"a.png": "x", "b.png": "y"}'})
    warning = 'No answer for 1 of 2 samples: "b.png". They score as wrong.'
    assert answers_of(Texts, truth, {"A.txt": "b two"}) == (["b two", ""], [warning])
    assert answers_of(Texts, truth, {"out.txt": "b\ttwo\tand\na\tone"})[0] == [
        "one",
        "two\tand",
    ]


@pytest.mark.parametrize(
    ("files", "note"),
    [
        ({"a.txt": "1", "b.txt": "2"}, "README.md"),
        ({"a.txt": "1", "b.txt": "2"}, "config.json"),
        ({"r.csv": "id,text\na,1\nb,2"}, "about.md"),
    ],
)
def test_notes_beside_the_answers_are_skipped_with_a_warning(files, note):
    read = answers_of(Texts, truth_of(Texts, files), files | {note: "Ours"})
    assert read == (["1", "2"], [f'Skipped 1 file taken for notes: "{note}".'])


def test_folders_tell_files_of_one_name_apart():
    truth = truth_of(Texts, {"one/a.gt.txt": "1", "two/a.gt.txt": "2"})
    assert truth.samples == ["one/a", "two/a"]
    assert answers_of(Texts, truth, {"out/two/a.txt": "x"})[0] == ["", "x"]


def test_a_file_may_hold_several_samples_whose_problems_have_their_place():
    truth = truth_of(Texts, {"p.page": "one\ntwo"})
    assert (truth.samples, truth.values) == (["p_1", "p_2"], ["one", "two"])
    assert refusal_of(Texts, truth, {"p.page": "1\n2\n3"}) == 'p.page, line 3: "p_3" is not a sample of this task'
    assert "names no sample" in refusal_of(Texts, truth, {"p.page": ""})


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"r.txt": "a one\n\nz two"}, 'r.txt, line 3: "z" is not a sample'),
        ({"r.txt": "a\tone\na.png\ttwo"}, 'line 2: "a.png" appears twice (first at r.txt, line 1)'),
        ({"a.txt": "one", "a.md": "two"}, 'a.txt: "a" appears twice (first at a.md)'),
        ({"a.txt": "one", "z.txt": "two"}, 'z.txt: "z" is not a sample'),
        ({"r.txt": "a ['one']\nb ['two']"}, "in every answer"),
        ({"r.tsv": "id\ttext\na\tone\ttwo"}, "line 2: found 3 cells"),
        ({"r.txt": "\n"}, "names no sample"),
    ],
)
def test_bad_answers_are_refused_with_their_place(files, message):
    assert message in refusal_of(Texts, truth_of(Texts, FORMS["keyed"]), files)


@pytest.mark.parametrize("form", ["files", "tabs", "keyed"])
def test_the_limit_on_characters_holds_in_every_form(form):
    assert "the limit is 25 (total_characters)" in refusal_of(Texts, None, FORMS[form], total_characters=25)


def test_answers_for_dropped_samples_are_ignored():
    truth = truth_of(Texts, {"a.gt.txt": "one"})
    truth.dropped_samples = ["b"]
    answers, [warning] = answers_of(Texts, truth, {"a.txt": "1", "b.txt": "2"})
    assert answers == ["1"] and "the organizers have dropped" in warning


def test_a_large_object_of_texts_has_its_places_and_repeats():
    texts = {f"s{number}": '"a\\' * (number % 3) for number in range(100)}
    truth = truth_of(Texts, {"t.json": json.dumps(texts)})
    assert dict(zip(truth.samples, truth.values, strict=True)) == texts
    assert refusal_of(Texts, truth, {"r.json": json.dumps(texts | {"z": ""})}).startswith('r.json, ["z"]: ')
    assert '"s7" appears twice' in refusal_of(Texts, truth, {"r.json": json.dumps(texts)[:-1] + ', "s7": ""}'})


YEARS = {"t.csv": "b,1200\na,950.5\nc,1e3"}


@pytest.mark.parametrize("files", [{"r.csv": "id;year\na;900,5\nb;1250"}, {"r.json": '{"a": 900.5, "b": "1250"}'}])
def test_values_take_their_declared_type(files):
    truth = truth_of(Years, YEARS)
    assert (truth.values, answers_of(Years, truth, files)[0]) == ([950.5, 1200, 1000], [900.5, 1250, None])


@pytest.mark.parametrize("year", ["c. 1200", "nan", "inf", "1,200"])
def test_a_value_of_another_type_is_refused(year):
    message = refusal_of(Years, truth_of(Years, YEARS), {"r.csv": f"a;900\nb;{year}"})
    assert message == f'r.csv, line 2: found "{year}"; expected a year'


class Questions(Reader):
    value_format = PairFormat(("answers", "answer"), ("question_id",), extra_headings=("docId",), nested=True)
    value_type = str | list[str]

    def make_truth(self, pairs, findings):
        truth = super().make_truth(pairs, findings)
        truth.clusters = clusters_of(pairs.extras["docId"])
        return truth


def test_records_may_have_lists_and_further_fields():
    records = [{"questionId": 2, "docId": 7, "answers": ["x", "y"]}, {"questionId": 1, "answers": []}]
    records.append({"questionId": 3, "docId": "7", "answers": ["[1]"]})
    with written({"t.json": json.dumps({"name": "set", "data": records})}) as sources:
        truth, _ = pipeline.read_truth(Questions(Options(), Limits()), sources)
    assert (truth.values, truth.clusters.tolist()) == ([[], ["x", "y"], ["[1]"]], [1, 0, 0])
    answers = '[{"question_id": 1, "answer": 12}, {"question_id": 2, "answer": ["y"]}]'
    assert answers_of(Questions, truth, {"r.json": answers})[0] == ["12", ["y"], ""]
    assert refusal_of(Questions, truth, {"r.json": '{"1": [["x"]]}'}).startswith('r.json, ["1"]: found "[["x"]]"')


class Scores(Reader):
    value_format = PairFormat(("label",), list_headings=("cat", "dog"), nested=True)
    value_type = str | list[float]


SCORES = {
    "r.csv": "Run 3,x,y\nDog,id,cat\n-1,a,0.5\n2,b,1",
    "lists.json": '{"a": [0.5, -1], "b": [1, 2]}',
    "objects.json": '{"a": {"dog": -1, "cat": 0.5}, "b": {"dog": 2, "cat": 1}}',
}


@pytest.mark.parametrize("name", SCORES)
def test_a_value_may_be_a_score_for_each_class(name):
    truth = truth_of(Scores, {"t.csv": "id,label\na,cat\nb,dog"})
    assert answers_of(Scores, truth, {name: SCORES[name]})[0] == [[0.5, -1], [1, 2]]
    assert '"nan"' in refusal_of(Scores, truth, {"r.csv": "id,cat,dog\na,nan,1"})


class KeyedObjects(PairFormat):
    def read(self, files, index, findings, *, as_truth=False):
        pairs = Pairs()
        for file in files:
            objects = read_json(file, dict[str, dict[str, Any]], findings)
            pairs.add_values(file.name, [(name, name, fields) for name, fields in objects.items()])
        return pairs


class Forms(Reader):
    value_format = KeyedObjects(("fields",))
    value_type = dict[str, Any]
    file_suffixes = (".json",)

    def read_file(self, file, name, findings):
        return [(name, "", read_json(file, dict[str, Any], findings))]


def test_a_value_may_be_an_object_in_its_own_file_or_in_a_keyed_one():
    forms = {"a": {"id": "7", "shop": {"name": "Mill"}}, "b": {}}
    truth = truth_of(Forms, {f"{name}.json": json.dumps(fields) for name, fields in forms.items()})
    assert answers_of(Forms, truth, {"r.json": json.dumps(forms)})[0] == truth.values == list(forms.values())
    assert Forms(Options(), Limits()).labels(truth) == ['{"id":"7","shop":{"name":"Mill"}}', "{}"]
