import numpy as np
import pytest

from tests.evaluation.running import evaluate, metrics, refusal

TRUTH = {"truth.csv": "c.tif,2\na.tif,1\nB.tif,1"}
NAMED = "N/A,a.tif,B.tif,c.tif\na.tif,0,.15,.1\nB.tif,.15,0,.25\nc.tif,.1,.25,0"
# a finds c before its classmate, and B finds its classmate first.
EXPECTED = {"intraclass_distance": 0.15, "retrieval_map": (1 / 2 + 1) / 2}


def scored(content, **others):
    result = evaluate("clamm-crisp", TRUTH, {"matrix.csv": content, **others})
    return {key: result.measures["all"].metrics[key] for key in EXPECTED}, result.warnings


@pytest.mark.parametrize(
    "content",
    [
        NAMED,
        "Distances\n" + NAMED.replace("N/A", "FILENAME"),
        NAMED.replace("N/A", ""),
        NAMED.removeprefix("N/A,"),
        NAMED.partition("\n")[2],
        "a.tif,B.tif,c.tif\n0,.15,.1\n.15,0,.25\n.1,.25,0",
        "c.tif,B.tif,a.tif,N/A\n.1,.15,0,a.tif\n.25,0,.15,B.tif\n0,.25,.1,c.tif",
        "SET,FILENAME,a,B,c,note\nx,a,0,.15,.1,fine\nx,B,.15,0,.25,\nx,c,.1,.25,0,",
        ";c;b;a\na;0,1;0,15;0\nc;0;0,25;0,1\nb;0,25;0;0,15",
    ],
)
def test_names_may_stand_on_either_side_in_any_order(content):
    assert scored(content) == (pytest.approx(EXPECTED), [])


@pytest.mark.parametrize("separator", [",", " "])
def test_an_unnamed_matrix_follows_the_names_by_code_point(separator):
    scores, [warning] = scored("0,.15,.25\n.15,0,.1\n.25,.1,0".replace(",", separator))
    assert scores == pytest.approx(EXPECTED)
    assert "code point" in warning


def test_an_unnamed_matrix_follows_the_labels_file():
    scores, [warning] = scored("0,.1,.25\n.1,0,.15\n.25,.15,0", **{"z.csv": "c,1\na,1\nB,1"})
    assert scores == pytest.approx(EXPECTED)
    assert "order of the labels file" in warning


@pytest.mark.parametrize("header", ["", "N/A,7,3,5\n", ",7,3,5\n"])
def test_samples_may_be_named_by_numbers(header):
    matrix = header + "7,0,.15,.1\n3,.15,0,.25\n5,.1,.25,0"
    assert metrics("clamm-crisp", {"t.csv": "3,1\n5,2\n7,1"}, {"m.csv": matrix}) == pytest.approx(EXPECTED)


def test_a_part_that_is_left_out_has_no_metrics():
    assert metrics("clamm-fuzzy", TRUTH, {"matrix.csv": NAMED}).keys() == EXPECTED.keys()


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ("a,0,.3,.1\nB,0,0,.25\nc,.1,.25,0", "is not symmetric"),
        ("a,9,.15,.1\nB,.15,0,.25\nc,.1,.25,0", "has 9 on its diagonal"),
        ("a,0,15,10\nB,15,0,25\nc,10,25,0", "sum to 100"),
    ],
)
def test_each_repair_warns_or_under_strict_refuses(content, fault):
    scores, [warning] = scored(content)
    assert scores == pytest.approx(EXPECTED)
    assert fault in warning
    assert fault in refusal("clamm-crisp", TRUTH, {"matrix.csv": content}, strict=True)


def test_small_departures_pass_in_silence():
    assert scored("a,.0002,.1502,.1\nB,.15,0,.25\nc,.1,.25,0")[1] == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (NAMED.replace(".25", "-.25"), "negative"),
        ("a,1,0,0\nB,0,1,0\nc,0,0,1", "nothing off the diagonal"),
        ("a,0,1e308,1e308\nB,1e308,0,1\nc,1,1,0", "too large"),
        (",a.tif,c.tif\na.tif,0,1\nc.tif,1,0", 'expected 3 x 3, for every image (missing: "B.tif")'),
        (NAMED + "\na.tif,1,1,1" * 30, "found 33 rows of 3 distances; the limit is 3 images"),
        (NAMED.replace("a.tif", "z.tif").replace("tif", "png"), 'line 2: "z.png" is not a sample'),
        (NAMED.rpartition("\n")[0], "found 2 rows of 3 distances"),
        (NAMED.replace("B.tif,c.tif", "a.tif,c.tif"), "appears twice"),
    ],
)
def test_bad_matrices_are_refused(content, message):
    assert message in refusal("clamm-crisp", TRUTH, {"matrix.csv": content})


def piled(images):
    truth = "".join(f"{image}.tif,{image % 2 + 1}\n" for image in range(images))
    values = np.full((images, images), 1e-9)
    values[0, 1] = values[1, 0] = 0.5
    return {"t.csv": truth}, {"m.csv": "\n".join(",".join(map(str, row)) for row in values)}


def test_mass_piled_on_a_few_pairs_is_refused_from_100_images():
    assert "largest 1%" in refusal("clamm-crisp", *piled(100))
    assert metrics("clamm-crisp", *piled(99))["intraclass_distance"] == pytest.approx(1e-9, rel=1e-3)


def matrix_file(values):
    return {"m.csv": "\n".join(",".join(map(str, row)) for row in values)}


def labelled(classes):
    return {"t.csv": "".join(f"{image:03}.tif,{code + 1}\n" for image, code in enumerate(classes))}


def test_a_weak_model_cannot_win_by_piling_its_distances_on_2_percent_of_the_pairs():
    generator = np.random.default_rng(0)
    classes = np.arange(240) % 12

    def distances_of_model(signal):
        weights = np.exp(generator.normal(size=(240, 12)) + signal * np.eye(12)[classes])
        weights /= weights.sum(axis=1, keepdims=True)
        return np.linalg.norm(weights[:, None] - weights, axis=2)

    weak, strong = distances_of_model(1.8), distances_of_model(3.5)
    piled = np.where(weak > np.quantile(weak, 0.979), 1, 1e-9) * (weak > 0)
    classmates = classes[:, None] == classes
    assert piled[classmates].sum() / piled.sum() < strong[classmates].sum() / strong.sum()
    assert "its median distance is" in refusal("clamm-crisp", labelled(classes), matrix_file(piled))
    honest = [metrics("clamm-crisp", labelled(classes), matrix_file(values)) for values in (weak, strong)]
    assert honest[0]["intraclass_distance"] > honest[1]["intraclass_distance"]
    assert honest[0]["retrieval_map"] < honest[1]["retrieval_map"]


def test_a_median_of_exactly_half_the_mean_passes():
    # A third of the 4,950 pairs are at 4 and the others at 1, so the mean is 2.
    values, truth = np.zeros((100, 100)), labelled(np.arange(100) % 2)
    values[np.triu_indices(100, 1)] = np.tile([1, 1, 4], 1_650)
    values += values.T
    assert "retrieval_map" in metrics("clamm-crisp", truth, matrix_file(values))
    values[values == 4] = 4.3
    assert "median distance is 0.476 of the mean" in refusal("clamm-crisp", truth, matrix_file(values))


def test_a_file_that_could_be_either_is_labels_unless_its_header_names_samples():
    rows = NAMED.partition("\n")[2]
    assert "accuracy" in metrics("clamm-crisp", TRUTH, {"m.csv": rows}, classes="x,y,z")
    assert metrics("clamm-crisp", TRUTH, {"m.csv": NAMED}, classes="x,y,z") == pytest.approx(EXPECTED)


def test_the_class_table_has_mean_distances():
    table = evaluate("clamm-crisp", TRUTH, {"m.csv": NAMED}).measures["all"].breakdowns["class_distances"]
    assert table == pytest.approx({"Caroline ↔ Caroline": 0.15, "Caroline ↔ Cursiva": 0.175})


@pytest.mark.parametrize("content", [NAMED, "a,0,0,.25\nB,0,0,.25\nc,.25,.25,0"])
def test_a_split_is_cut_first_and_then_scaled_even_if_it_has_no_mass(content):
    result = evaluate("clamm-crisp", TRUTH, {"m.csv": content}, subsets={"public": np.array([True, True, False])})
    assert result.measures["public"].metrics == {"intraclass_distance": 0.5, "retrieval_map": 1}
