import gc
import json

import pytest

from tests.evaluation.running import evaluate, metrics, refusal
from tests.evaluation.scenes import ZOO, box, detection, images

NAME = "oov-end-to-end"
CLEAN = images(ZOO)["results.json"]


def refused(content):
    return refusal(NAME, images(ZOO), {"results.json": content})


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(", ", ",\r\n"),
        CLEAN.replace('"image_id": 1', '"image_id": "1.jpg"'),
        CLEAN.replace('"image_id": 1', '"image_id": 1.0'),
        CLEAN.replace("100", "1e2"),
        CLEAN[1:-1],
        f'{{"method": "ours", "loss": NaN, "errors": [], "scales": [1, 2], "results": {CLEAN}}}',
        CLEAN.replace('"text"', '"loss": NaN, "note": "é", "text"'),
    ],
)
def test_ordinary_variations_score_alike(content):
    assert metrics(NAME, images(ZOO), {"results.json": content})["all_hmean"] == 1


def test_the_text_nan_is_kept_beside_an_ignored_nan():
    files = images([ZOO[0] | {"transcription": "[NaN]"}])
    with_nan = files["results.json"].replace('"text"', '"loss": NaN, "text"')
    assert metrics(NAME, files, {"results.json": with_nan})["all_hmean"] == 1


def test_several_files_are_read_as_one_list():
    second = {"second.json": json.dumps([{"image_id": 2, "text": ZOO}])}
    assert metrics(NAME, images(ZOO, ZOO), images(ZOO) | second)["all_hmean"] == 1


@pytest.mark.parametrize("name", ["results.jsonl", "results.NDJSON", "results.json", "results.jsonl.txt"])
@pytest.mark.parametrize("indent", [None, 2])
def test_json_lines_read_like_a_list(name, indent):
    truth = images(ZOO, ZOO)
    lines = "\r\n\r\n".join(json.dumps(entry, indent=indent) for entry in json.loads(truth["results.json"]))
    assert metrics(NAME, truth, {name: lines})["all_hmean"] == 1
    assert metrics(NAME, {name: lines}, truth)["all_hmean"] == 1


def test_json_lines_beside_a_list_are_read_unless_they_are_a_log_or_its_copy():
    others = {"more.jsonl": json.dumps({"image_id": 2, "text": ZOO}), "results.jsonl": CLEAN[1:-1]}
    result = evaluate(NAME, images(ZOO, ZOO), images(ZOO) | others | {"metrics.jsonl": '{"loss": 1}'})
    assert result.measures["all"].metrics["all_hmean"] == 1
    assert result.warnings == ['Skipped 2 files taken for a copy or a log: "metrics.jsonl", "results.jsonl".']


def test_every_problem_is_listed_with_its_path():
    words = [detection(7, [0, 0, 1, 0, 1, 1, 0, 1]), {"vertices": box(0), "confidence": float("nan")}, "a"]
    entries = [{"image_id": 1, "text": words}, {"image_id": None, "text": {}}, {"image_id": 977, "text": []}]
    assert refused(json.dumps(entries)).replace("results.json, ", "").splitlines() == [
        "[0].text[0].transcription: found 7; expected the transcription, as text in quotes",
        "[0].text[0].vertices: found 8 numbers; expected 3 or more points, as [[x1, y1], [x2, y2], ...]",
        '[0].text[1]: has no "transcription" (its keys: "vertices", "confidence"); '
        "expected the transcription, as text in quotes",
        "[0].text[1].confidence: found NaN, infinity or a number out of range; expected a finite number",
        '[0].text[2]: found the text "a"; expected an object with "transcription" and "vertices"',
        "[1].image_id: found null; expected an id, as text or a number",
        "[1].text: found an empty object; expected a list of words, which may be empty",
        '[2]: "977" is not a sample of this task; '
        "no name here is known, so this may be the file for another split or task",
    ]
    assert gc.isenabled()


def test_paths_are_right_far_into_a_long_file():
    truth = images(*[ZOO] * 600)
    entries = json.loads(truth["results.json"])
    entries[400]["text"] = None
    entries[599]["image_id"] = 402
    assert refusal(NAME, truth, {"r.json": json.dumps(entries)}).splitlines() == [
        "r.json, [400].text: found null; expected a list of words, which may be empty",
        'r.json, [599]: "402" appears twice (first at r.json, [401]); expected it once',
    ]


def test_problems_past_the_first_twenty_are_counted():
    lines = refused(images([detection(None, box(0))] * 50)["results.json"]).splitlines()
    assert (len(lines), lines[-1]) == (21, "and 30 more problems")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[{\n“image_id”: 1}]", "line 2, column 1: not valid JSON"),
        ('[{"image_id": “1”}]', "typographic quotes"),
        (str(json.loads(CLEAN)), "printed Python"),
        (CLEAN.replace("true", "True"), "printed Python"),
        (CLEAN[:-1] + ",\n]", "no comma before a closing bracket"),
        (CLEAN + "\n" + CLEAN, "several JSON documents"),
        (CLEAN[1:-1] + ",\n" + CLEAN[1:-1], "several objects need [ ] around them"),
        ("// mine\n" + CLEAN, "no comments"),
        (f"```json\n{CLEAN}\n```", "Markdown code block"),
        (CLEAN.replace("100", '"100px"'), "text where numbers may belong"),
        (CLEAN[:-20], "cut off"),
        (CLEAN.encode("utf-16-le"), "UTF-16 without a byte order mark"),
        (f"{CLEAN[1:-1]}\n\n{CLEAN[1:-1]}", 'line 3: "1" appears twice (first at results.json, line 1)'),
        (f"{CLEAN[1:-1]}\n{{'a': 1}}", "line 2, column 2: not valid JSON"),
        (f"{CLEAN[1:-1]}\n{CLEAN[1:-20]}", "cut off"),
        (f"{CLEAN[1:-1]}\n7", "line 2: found 7; expected an object"),
        (f'{{"a": {CLEAN}, "b": {CLEAN}}}', 'several lists ("a", "b")'),
        ('{"results": [{"image_id": 1, "text": 7}]}', "results[0].text: found 7"),
        ('{"1": []}', 'found one object (its keys: "1"); expected a list'),
        (CLEAN.replace("[{", "[\ufeff{", 1), "a byte order mark inside a line"),
        (" \n", "the file is empty"),
        ("[]", "the list is empty"),
        ("[1, 2]", 'expected a list in which each entry is an object with "image_id" and "text"'),
        ("[" * 100_000, "nested too deeply"),
        (CLEAN.replace("100", "-Infinity"), "vertices: found NaN, infinity"),
        ('[{"image_id": null, "image_id": 1, "text": []}]', "each key once"),
        ('[{"text_id": 1, "transcription": "a"}]', "a file for the cropped-words task"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_refusal_names_the_cause(content, cause):
    assert cause in refused(content)
