import json
import tracemalloc
from functools import cache
from itertools import permutations
from random import Random

import numpy as np
import pytest

from evaluation import pipeline
from evaluation.formats.text import collapsed
from evaluation.registry import load_protocol
from tests.evaluation.formats.packing import workbook
from tests.evaluation.reports.reading import listed, report_on, rows, view
from tests.evaluation.running import evaluate, metrics, refusal, written

NAME = "question-answering"
LIST = "list/extractive"


def files(records):
    return {"file.json": json.dumps(records)}


def anls(true, given, kind="extractive"):
    truth = files([{"questionId": 1, "answers": true, "answer_type": kind}])
    return metrics(NAME, truth, files([{"questionId": 1, "answer": given}]))["anls"]


def truth_of(records):
    with written(files({"dataset_name": "set", "data": records})) as sources:
        return pipeline.read_truth(load_protocol(NAME), sources)[0]


@pytest.mark.parametrize(
    ("true", "given", "score"),
    [
        (["Mill Lane"], " mill \t LANE\n", 1),
        (["café"], "cafe\u0301", 1),
        (["abcd"], "abcx", 0.75),
        (["abcd"], "abcde", 0.8),
        (["abcd"], "abxx", 0.5),
        (["abcde"], "abxxx", 0),
        (["twelve", "12"], "12", 1),
        (["abcd"], ["abcx", "abcd"], 0.75),
        ([], "", 1),
        ([], [], 1),
        ([""], [""], 1),
        ([], "none", 0),
        (["a"], [], 0),
    ],
)
def test_a_question_scores_the_best_similarity_of_its_first_answer(true, given, score):
    assert anls(true, given) == pytest.approx(score)


@pytest.mark.parametrize(
    ("true", "given", "score"),
    [
        (["salt", "rope"], ["ROPE", "salt"], 1),
        (["salt", "rope"], "salt", 1 / 2),
        (["salt", "rope"], ["salt", "rope", "wool"], 2 / 3),
        (["salt", "rope"], ["salt", "salt"], 1 / 2),
        (["salt", "salt"], ["salt"], 1 / 2),
        (["salt", "salt"], ["salt", "salt"], 1),
        # Taking the best pair first would give 0.75 + 0.
        (["aaaa", "aabb"], ["aaab", "ccaa"], (0.5 + 0.75) / 2),
        ([], [], 1),
        (["salt"], [], 0),
    ],
)
def test_lists_are_matched_one_to_one_and_divided_by_the_longer(true, given, score):
    assert anls(true, given, LIST) == pytest.approx(score)


@pytest.mark.parametrize("given", ["xyz" + " " * 500, "x" + " " * 500 + "z", "abc " * 100_000])
def test_padding_and_a_giant_answer_earn_nothing(given):
    assert anls(["abc"], given) == 0


def test_a_giant_answer_is_collapsed_without_a_list_of_its_words():
    text = "ab \t" * 400_000
    tracemalloc.start()
    try:
        assert collapsed(text) == ("ab " * 400_000).strip()
        assert tracemalloc.get_traced_memory()[1] < 5 * len(text)
    finally:
        tracemalloc.stop()


def plain_similarity(true, given):
    true, given = (" ".join(text.lower().split()) for text in (true, given))

    @cache
    def distance(i, j):
        if not (i and j):
            return i + j
        change = distance(i - 1, j - 1) + (true[i - 1] != given[j - 1])
        return min(change, distance(i - 1, j) + 1, distance(i, j - 1) + 1)

    similarity = 1 - distance(len(true), len(given)) / max(len(true), len(given), 1)
    return similarity * (similarity >= 0.5)


def plain_score(true, given, kind):
    true, given = true or [""], given or [""]
    if kind != LIST:
        return max(plain_similarity(text, given[0]) for text in true)
    shorter, longer = sorted((true, given), key=len)
    return max(sum(map(plain_similarity, shorter, order)) for order in permutations(longer)) / len(longer)


def test_random_questions_score_as_the_rule_says():
    random = Random(0)

    def texts():
        return ["".join(random.choices("aAb ", k=random.randrange(14))) for _ in range(random.randrange(5))]

    cases = {f"{number:03}": (texts(), texts(), random.choice((LIST, ""))) for number in range(400)}
    truth = files([{"questionId": name, "answers": case[0], "answer_type": case[2]} for name, case in cases.items()])
    result = evaluate(NAME, truth, files({name: case[1] for name, case in cases.items()}))
    assert result.scored.tallies.columns["score"] == pytest.approx([plain_score(*case) for case in cases.values()])


TRUTH = files(
    [
        {"questionId": 1, "question": "How much?", "answers": ["3.50"], "answer_type": "extractive"},
        {"questionId": 2, "question": "Which goods?", "answers": ["salt", "rope"], "answer_type": LIST},
        {"questionId": 3, "question": "Who paid?", "answers": [], "answer_type": "not-answerable"},
        {"questionId": 4, "question": "Where?", "answers": ["York", "in York"], "answer_type": "extractive"},
    ]
)
FLAWED = files({"1": "3.50", "2": ["wool", "rope", "salt"], "4": "Yolk"})
RIGHT = {1: "3.50", 2: ["rope", "salt"], 3: "", 4: "York"}
CELLS = [(name, json.dumps(answer) if name == 2 else answer) for name, answer in RIGHT.items()]
FORMS = {
    "records": files([{"question_id": str(name), "answer": answer} for name, answer in RIGHT.items()]),
    "keyed": files(RIGHT),
    "both keys": files([{"questionId": name, "answer" + "s" * (name % 2): text} for name, text in RIGHT.items()]),
    "beside old answers": files([{"questionId": n, "answers": ["x"], "answer": text} for n, text in RIGHT.items()]),
    "beside the truth": files([{"id": n, "answer": ["x"], "predicted_answer": text} for n, text in RIGHT.items()]),
    "sheet beside the truth": {"r.xlsx": workbook([("id", "prediction", "answer"), *((*row, "x") for row in CELLS)])},
    "number": {"r.json": json.dumps(RIGHT).replace('"3.50"', "3.50")},
    "lines": {"r.jsonl": "\n".join(json.dumps({"questionId": n, "answers": text}) for n, text in RIGHT.items())},
    "csv": {"r.csv": 'Answer;Question ID\n3.50;1\n"[""rope"", ""salt""]";2\n[];3\nYork;4.0\n'},
    "sheet": {"r.xlsx": workbook([("questionId", "answer"), *CELLS])},
}


@pytest.mark.parametrize("submission", FORMS.values(), ids=FORMS)
def test_answers_read_alike_in_every_form(submission):
    result = evaluate(NAME, TRUTH, submission)
    assert (result.measures["all"].metrics, result.warnings) == ({"anls": 1, "accuracy": 100}, [])


def test_a_question_that_is_left_out_scores_nothing_even_if_it_is_unanswerable():
    result = evaluate(NAME, TRUTH, FLAWED)
    assert result.warnings == ['No answer for 1 of 4 samples: "3". They score 0.']
    by_type = {"extractive": (1 + 0.75) / 2, LIST: 2 / 3, "not-answerable": 0}
    assert result.measures["all"].metrics == pytest.approx({"anls": (1 + 2 / 3 + 0.75) / 4, "accuracy": 25})
    assert result.measures["all"].breakdowns == {"anls_by_type": pytest.approx(by_type)}


def test_questions_without_types_have_no_breakdown():
    assert evaluate(NAME, files({1: ["a"]}), files({1: "a"})).measures["all"].breakdowns == {}


def test_a_split_names_only_its_own_types():
    result = evaluate(NAME, TRUTH, FLAWED, subsets={"public": np.array([True, False, False, False])})
    assert result.measures["public"].breakdowns == {"anls_by_type": {"extractive": 1}}


@pytest.mark.parametrize("answer", ["null", "NaN", '{"text": "a"}', '[["a"]]', '["a", null]'])
def test_an_answer_that_is_no_text_is_refused_with_its_place(answer):
    message = refusal(NAME, TRUTH, {"r.json": f'[{{"id": 1, "answer": "a"}}, {{"id": 3, "answer": {answer}}}]'})
    assert message.startswith("r.json, [1]: found ")
    assert ("is null, NaN or missing" if answer in ("null", "NaN") else "expected a text or a list") in message


def test_a_table_with_no_answers_gets_a_warning():
    [warning] = evaluate(NAME, TRUTH, {"r.csv": "questionId\n1\n2\n3\n4\n"}).warnings
    assert warning.startswith("Every answer is empty")


@pytest.mark.parametrize(
    ("submission", "message"),
    [
        (files([{"questionId": 1, "answer": "a"}, {"questionId": 3, "anwser": "b"}]), "[1]: found"),
        (files([{"id": n, "answers": ["x"], "answer": text} for n, text in enumerate(("a", None), 1)]), "[1]: found"),
        (files([{"questionId": 1, "question": "How much?"}]), 'expected "questionId" and "answer" among them'),
        ({"r.csv": "questionId,answer\n1,a\n2,\"['rope', 'salt']\""}, "line 3: found \"['rope', 'salt']\"; expected a"),
        (files({"1": "['3.50']", "4": "['York']"}), "a printed Python object"),
        (files({"1": ["a"] * 1_001}), "it has 1,001 answers, and the limit is 1,000"),
    ],
)
def test_what_could_be_misread_is_refused(submission, message):
    assert message in refusal(NAME, TRUTH, submission)


def test_items_of_lists_count_towards_the_uploads_total():
    message = refusal(NAME, TRUTH, files({1: [[]] * 99}), limits={"total_records": 50})
    assert "the limit is 50 (total_records)" in message


def test_an_organizer_is_warned_if_no_question_has_an_answer():
    with written({"truth.csv": "questionId,answers\n1,\n2,[]"}) as sources:
        [warning] = pipeline.read_truth(load_protocol(NAME), sources)[1]
    assert warning.startswith("No question has an answer")


def test_the_end_of_a_markdown_block_is_no_unanswerable_question():
    truth = {"truth.csv": "```csv\nquestionId,answers\n1,a\n```\n"}
    assert refusal(NAME, truth, FLAWED).startswith('truth.csv, line 4: found "```" as the sample\'s name')


def test_published_questions_without_answers_are_no_truth():
    truth = files([{"questionId": 1, "question": "Who?", "docId": "a", "data_split": "test"}])
    assert refusal(NAME, truth, FLAWED) == 'file.json: has "data_split" but no "answers"; expected those'


@pytest.mark.parametrize(
    ("fields", "images"),
    [
        (lambda page: {"image": f"documents/{page}.png", "docId": ord(page)}, "documents/{}.png"),
        (lambda page: {"file_name": f"{page}.jpg", "file_path": f"icdar/{page}.jpg"}, "icdar/{}.jpg"),
        (lambda page: {"image_local_name": f"{page}.jpeg", "image_url": "x"}, "{}.jpeg"),
        (lambda page: {"docId": page, "answers_page_bounding_boxes": [[{"page": 0}]], "answers_variants": []}, "{}"),
    ],
    ids=["DocVQA", "ST-VQA", "InfographicVQA", "DUDE"],
)
def test_the_questions_of_a_page_share_its_picture_and_its_cluster(fields, images):
    truth = truth_of([{"questionId": n, "answers": ["x"], **fields(page)} for n, page in enumerate("aba")])
    assert (truth.image_names, truth.clusters.tolist()) == (list(map(images.format, "aba")), [0, 1, 0])


def test_only_the_type_of_the_answer_makes_a_list():
    records = [
        {"questionId": 1, "answers": ["a", "b"], "question_types": ["table/list"]},
        {"questionId": 2, "answers": ["a, b"], "answer_type": ["multi-span", "image"], "question": "Which?"},
    ]
    assert load_protocol(NAME).summarize(truth_of(records)) == {
        "Questions": 2,
        "Questions with their text": 1,
        "Documents": 2,
        "Unanswerable": 0,
        "Scored as lists": 0,
        "Type image, multi-span": 1,
    }


def test_result_pages_show_the_question_and_both_answers():
    report = report_on(NAME, TRUTH, FLAWED)
    assert rows(view(report, "Answers")) == [["Right", "1"], ["Partly right", "2"], ["Wrong", "0"], ["Left out", "1"]]
    assert listed(report, show="Type: extractive") == ["4", "1"]
    [goods], [paid], [where] = map(report.sides[0].details, (1, 2, 3))
    assert goods.title == "Which goods?"
    assert rows(goods) == [["salt", "salt", "1.00"], ["rope", "rope", "1.00"], ["", "wool", "0.00"]]
    assert rows(paid) == [["(not answerable)", "(left out)", "0.00"]]
    assert rows(where) == [["York", "Yolk", "0.75"], ["in York", "Yolk", "0.00"]]
