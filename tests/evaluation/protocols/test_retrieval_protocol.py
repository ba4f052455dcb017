import json

import numpy as np
import pytest
from lxml import html
from sklearn.metrics import average_precision_score
from sklearn.metrics.pairwise import cosine_distances

from evaluation import pipeline
from evaluation.formats.table import write_table
from evaluation.packing import pack
from evaluation.protocols.retrieval import distances
from evaluation.registry import load_protocol
from tests.evaluation.reports.reading import every_page, report_on
from tests.evaluation.running import evaluate, metrics, refusal, written

TRUTH = {"truth.csv": "a.jpg,1\nb.jpg,1\nc.jpg,1\nd.jpg,2"}
# a finds b, d, c. b finds a, c, d. c finds d, b, a. d is no query.
ROWS = "a.jpg,0,1,3,2\nb.jpg,1,0,2,3\nc.jpg,3,2,0,1\nd.jpg,2,3,1,0"
EXPECTED = pytest.approx({"map": ((1 + 2 / 3) / 2 + 1 + (1 / 2 + 2 / 3) / 2) / 3, "top1": 2 / 3})
# These have the same order of neighbours.
VECTORS = {"a.jpg": [1, 0, 0], "b.jpg": [2, 1, -1], "c.jpg": [-0.1, 1, 0.5], "d.jpg": [0.1, 0.5, 1]}
MATRICES = {
    "plain.csv": ROWS,
    "header.csv": "id,d,c,b,a\nb,3,2,0,1\na,2,3,1,0\nd,0,1,3,2\nc,1,0,2,3",
    "cornerless.txt": "a.jpg b.jpg c.jpg d.jpg\n" + ROWS.replace(",", " "),
    "numbered.csv": ",0,1,2,3\n" + ROWS,
    "spreadsheet.csv": "Run 3\n\nN/A;a;b;c;d;;\n" + ROWS.replace(",", ";").replace("1", "0,5"),
    "negative.csv": "a,-9,-3,-1,-2\nb,-3,-9,-2,-1\nc,-1,-2,-9,-3\nd,-2,-1,-3,-9",
    "lists.json": '{"a": [0, 1, 3, 2], "b": [1, 0, 2, 3], "c": [3, 2, 0, 1], "d": [2, 3, 1, 0]}',
}


def table(rows, header=()):
    return write_table([*[header] * bool(header), *([name, *row] for name, row in rows.items())]).decode()


def by_scikit_learn(matrix, classes):
    rows = []
    for query in range(len(classes)):
        mates, apart = np.delete(classes == classes[query], query), np.delete(matrix[query], query)
        if mates.any():
            rows.append((average_precision_score(mates, -apart), mates[apart.argmin()]))
    return dict(zip(("map", "top1"), np.mean(rows, axis=0), strict=True))


@pytest.mark.parametrize("name", MATRICES)
def test_a_matrix_scores_alike_however_it_was_saved(name):
    result = evaluate("retrieval", TRUTH, {name: MATRICES[name]})
    assert (result.measures["all"].metrics, result.warnings) == (EXPECTED, [])


@pytest.mark.parametrize(
    "files",
    [
        {"v.csv": table(VECTORS)},
        {"v.csv": table(VECTORS, ["", 0, 1, 2])},
        {"v.csv": table(VECTORS, ["image", "x", "y", "z"]).replace(",", ";").replace("0.", "0,")},
        {"v.csv": table({name: [*row, 7] for name, row in VECTORS.items()}, ["id", "f0", "f1", "f2", "cluster"])},
        {"v.csv": table({name: np.multiply(row, 1e300) for name, row in VECTORS.items()})},
        {"v.csv": write_table([["f0", "f1", "f2", "name"], *([*row, name] for name, row in VECTORS.items())])},
        {"v.json": json.dumps(VECTORS)},
    ],
)
def test_vectors_score_alike_however_they_were_saved(files):
    assert metrics("retrieval", TRUTH, files, answers="vectors") == EXPECTED
    with written(files) as sources:
        checked, _ = pipeline.read_submission(load_protocol("retrieval", {"answers": "vectors"}), sources, None)
    assert checked.values.shape == (4, 3)


@pytest.mark.parametrize("header", ["", "filename,writer\n", "ID,Class\n"])
def test_truth_may_have_a_usual_header(header):
    assert metrics("retrieval", {"t.csv": header + "a,7\nb,7.0\nc,7\nd,2"}, {"r.csv": ROWS}) == EXPECTED


@pytest.mark.parametrize(
    ("classes", "warning"),
    [("x y z", "No two samples share"), ("x x X", "only in letter case"), ("x -1 -1", '"-1" counts as a class')],
)
def test_the_organizer_is_warned_of_unlikely_classes(classes, warning):
    with written({"t.csv": write_table(zip("abc", classes.split(), strict=True))}) as sources:
        [found] = pipeline.read_truth(load_protocol("retrieval"), sources)[1]
    assert warning in found


def test_rows_of_whole_numbers_under_numbered_names_are_no_header():
    assert metrics("retrieval", {"t.csv": "1,x\n2,x\n3,y"}, {"r.csv": "1,0,2,3\n2,2,0,1\n3,3,1,0"})["map"] == 0.75


def test_a_matrix_is_not_made_symmetric():
    assert metrics("retrieval", {"t.csv": "a,x\nb,x\nc,y"}, {"r.csv": "a,0,1,2\nb,9,0,8\nc,1,1,0"})["top1"] == 0.5


@pytest.mark.parametrize(("answers", "row"), [("distances", [0] * 4), ("vectors", [0.1, 0.7]), ("vectors", [0, 0])])
def test_equal_answers_tie_against_the_classmates(answers, row):
    found = metrics("retrieval", TRUTH, {"r.csv": table(dict.fromkeys(VECTORS, row))}, answers=answers)
    assert found == pytest.approx({"map": (1 / 2 + 2 / 3) / 2, "top1": 0})


@pytest.mark.parametrize(
    ("answers", "content", "message"),
    [
        ("distances", "a,0,1,3\nb,1,0,2\nc,3,2,0", 'expected 4 x 4, for every image (missing: "d.jpg")'),
        ("distances", table(VECTORS), "found 4 rows of a name and 3 numbers; expected a distance to each sample"),
        ("distances", ROWS.replace(".jpg,", ".jpg,2,"), "to each sample, and no other column, such as a count"),
        ("distances", ROWS.replace("3,2,0", "nan,2,0"), 'line 3: found "nan" in column 2; expected a finite number'),
        ("distances", "0.0,1.0\n1.0,0.0", "line 1: found only numbers; expected each row to start with its sample's"),
        ("vectors", "a,1,0\nb,0,1\nc,1,1", 'expected a row for every sample (missing: "d.jpg")'),
        ("vectors", "a,1,0\nb,0,1,2\nc,1,1\nd,1,2", "line 2: found 4 cells; expected a name and 2 numbers"),
        ("vectors", "a,1,0\nb,0,-inf\nc,1,1\nd,1,2", 'line 2: found "-inf" in column 3; expected a finite number'),
        ("vectors", table(VECTORS) + "a.jpg,1,1,1", 'line 5: "a.jpg" appears twice'),
        ("vectors", TRUTH["truth.csv"], "line 1: found 2 cells; expected a name and two or more numbers"),
        ("vectors", table(dict(zip("abcde", 1 - np.eye(5), strict=True))), "looks like a distance matrix"),
    ],
)
def test_a_refusal_says_what_to_fix(answers, content, message):
    assert message in refusal("retrieval", TRUTH, {"r.csv": content}, answers=answers)


@pytest.mark.parametrize(
    ("answers", "values", "message"),
    [
        ("distances", np.triu(1 - np.eye(5)), "only zeros on one side of its diagonal"),
        ("distances", np.tril(1 - np.eye(5)), "only zeros on one side of its diagonal"),
        ("vectors", [[name, 0.5, -0.5] for name in (3, 0, 4, 1, 2)], "two columns that could each name the samples"),
    ],
)
def test_half_a_matrix_and_names_after_row_numbers_are_refused(answers, values, message):
    truth, answer = {"t.csv": "0,x\n1,x\n2,y\n3,y\n4,y"}, {"r.csv": table(dict(enumerate(values)))}
    assert message in refusal("retrieval", truth, answer, answers=answers)


PLACES = np.array([0, 30, 1, 34, 7, 45, 15, 62])
APART = abs(PLACES[:, None] - PLACES) / 100
NEAREST_FIRST = APART.argsort(axis=1)
EIGHT = {"t.csv": write_table(zip("abcdefgh", "xyxyxyxy", strict=True))}


def eight_rows(values):
    return {"r.csv": table(dict(zip("abcdefgh", values, strict=True)))}


@pytest.mark.parametrize(
    ("answers", "values", "message"),
    [
        ("distances", NEAREST_FIRST, "looks like lists of sample numbers"),
        ("distances", NEAREST_FIRST + 101, "looks like lists of sample numbers"),
        ("distances", np.roll(NEAREST_FIRST, -1, axis=1), "looks like lists of sample numbers"),
        ("vectors", NEAREST_FIRST[:, 1:6], "looks like lists of sample numbers"),
        ("distances", 1 - APART, "looks like similarities"),
        ("distances", -APART, "looks like similarities"),
        ("distances", APART + 999 * np.eye(8), "if they are distances already, give the diagonal the lowest value"),
        ("distances", APART[:, ::-1], "has its zeros off the diagonal"),
    ],
)
def test_what_would_be_misread_as_distances_is_refused(answers, values, message):
    assert message in refusal("retrieval", EIGHT, eight_rows(values), answers=answers)


@pytest.mark.parametrize("first", [0, 1])
def test_ranks_serve_as_distances(first):
    result = evaluate("retrieval", EIGHT, eight_rows(NEAREST_FIRST.argsort(axis=1) + first))
    expected = by_scikit_learn(NEAREST_FIRST.argsort(axis=1), np.arange(8) % 2)
    assert (result.measures["all"].metrics, result.warnings) == (pytest.approx(expected), [])


def test_similarities_of_a_few_samples_get_a_warning():
    [warning] = evaluate("retrieval", TRUTH, {"r.csv": ROWS.replace("0", "9")}).warnings
    assert "distances and not similarities" in warning


def test_vectors_past_the_limit_are_refused():
    found = refusal("retrieval", TRUTH, {"r.csv": table(VECTORS)}, answers="vectors", limits={"total_numbers": 11})
    assert "the limit is 11 (total_numbers)" in found


@pytest.mark.parametrize("seed", range(8))
def test_scores_equal_those_of_scikit_learn_on_each_split(seed, monkeypatch):
    monkeypatch.setattr(distances, "BAND_ROWS", 7)
    # Single precision is for large sets.
    monkeypatch.setattr(distances, "MOST_DOUBLE_PRODUCTS", 1e9 * (seed % 2))
    random = np.random.default_rng(seed)
    classes, chosen = random.integers(12, size=40), random.random(40) < 0.7
    vectors = random.normal(size=(12, 6))[classes] + random.normal(size=(40, 6))
    names, lopsided = [f"s{number:02}" for number in range(40)], random.normal(size=(40, 40))
    truth = {"t.csv": write_table(zip(names, classes, strict=True))}
    for answers, values, matrix in (("vectors", vectors, cosine_distances(vectors)), ("distances", lopsided, lopsided)):
        rows = {names[row]: values[row] for row in random.permutation(40)}
        files = {"r.csv": table(rows, ["id", *names] if answers == "distances" else ())}
        result = evaluate("retrieval", truth, files, subsets={"some": chosen}, answers=answers)
        expected = by_scikit_learn(matrix[np.ix_(chosen, chosen)], classes[chosen])
        assert result.measures["some"].metrics == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("most_double_products", [0, 1e9])
def test_binary_codes_tie_as_their_hamming_distances_do(most_double_products, monkeypatch):
    monkeypatch.setattr(distances, "MOST_DOUBLE_PRODUCTS", most_double_products)
    codes = np.random.default_rng(0).choice([-1, 1], size=(60, 12))
    names, truth = [f"s{row}" for row in range(60)], {"t.csv": write_table((f"s{row}", row % 5) for row in range(60))}
    given = {"vectors": codes, "distances": (codes[:, None] != codes).sum(axis=2)}
    first, second = (
        metrics("retrieval", truth, {"r.csv": table(dict(zip(names, given[key], strict=True)))}, answers=key)
        for key in given
    )
    assert first == second


def test_vectors_that_point_almost_one_way_keep_their_order_in_a_large_set(monkeypatch):
    monkeypatch.setattr(distances, "MOST_DOUBLE_PRODUCTS", 0)
    files = {"r.csv": "a,1e4,0\nb,1e4,1\nc,1e4,2.5\nd,1e4,9"}
    assert metrics("retrieval", TRUTH, files, answers="vectors") == {"map": 1, "top1": 1}


def test_a_query_shows_its_nearest_images_and_a_lone_sample_has_no_score():
    report = report_on("retrieval", TRUTH, {"r.csv": ROWS})
    [side] = report.sides
    [nearest] = side.details(0)
    assert [(sample, verdict.look) for sample, verdict in nearest.samples.items()] == [
        (1, "right"),
        (3, "wrong"),
        (2, "right"),
    ]
    np.testing.assert_allclose(side.losses(), [-5 / 6, -1, -7 / 12, np.nan])
    assert any("Alone in its class" in html.fromstring(str(page)).text_content() for page in every_page(report))


def test_the_nearest_images_are_of_the_split_and_in_exact_order():
    rows = ROWS.replace("a.jpg,0,1,3,2", "a.jpg,0,0.1,0.3,0.30000000000000004")
    result = evaluate("retrieval", TRUTH, {"r.csv": rows}, subsets={"public": np.array([True, False, True, True])})
    assert result.scored.tallies.splits[0].details["nearest"][[0, 2, 3]].tolist() == [[2, 3], [3, 0], [2, 0]]


def test_the_stored_result_does_not_grow_with_the_length_of_the_vectors():
    vectors = {f"s{row}": vector for row, vector in enumerate(np.random.default_rng(0).normal(size=(200, 100)))}
    truth = {"t.csv": write_table((name, number % 40) for number, name in enumerate(vectors))}
    assert len(pack(evaluate("retrieval", truth, {"r.csv": table(vectors)}, answers="vectors").scored)) < 150 * 200
