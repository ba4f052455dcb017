"""What each protocol puts on its result pages."""

import json

import numpy as np
import pytest

from evaluation.reports.report import SideBySideReport
from evaluation.reports.views import Look
from tests.evaluation.protocols.evaltex.files import Word, dataset_xml, painted, saved
from tests.evaluation.reports.reading import cells, listed, report_on, rows, view
from tests.evaluation.scenes import ZOO, box, detection, images, word

SCENES = images([word("GATE", box(0))], [*ZOO, word("###", box(0, 120))], [], name="truth.json")
SPOTTED = images(
    [detection("GATE", box(0), 0.9)],
    [
        detection("TARONGA", box(0), 0.8),
        detection("ZOOL0GICAL", box(0, 40), 0.3),
        detection("III", box(300), 0.2),
        detection("blur", box(0, 120), 0.95),
    ],
    [],
)


def cropped(*pairs, oov=()):
    truth = [{"text_id": row, "transcription": text, "oov": row in oov} for row, (text, _) in enumerate(pairs)]
    answers = [{"text_id": row, "transcription": answer} for row, (_, answer) in enumerate(pairs)]
    return report_on("oov-cropped-words", {"t.json": json.dumps(truth)}, {"r.json": json.dumps(answers)})


def test_words_are_counted_by_outcome_and_subset():
    assert rows(view(report_on("oov-end-to-end", SCENES, SPOTTED), "What became of the words")) == [
        ["Correct", "2", "1", "1"],
        ["Misread", "1", "0", "1"],
        ["Missed", "1", "0", "1"],
        ["False", "1", "–", "–"],
        ["Don't-care", "1", "–", "–"],
    ]


def test_images_go_by_their_errors_and_one_with_nothing_to_score_has_no_hmean():
    report = report_on("oov-end-to-end", SCENES, SPOTTED)
    assert listed(report) == listed(report, sort="lowest-h-mean") == ["2", "1", "3"]
    assert listed(report, sort="best-first") == ["1", "3", "2"]
    assert listed(report, show="With errors on IV words") == ["2"]
    assert [report.sides[0].verdict(sample).text for sample in range(3)] == [
        "1 correct",
        "1 correct, 1 misread, 1 missed, 1 false",
        "Nothing to score",
    ]


def test_overlay_pairs_each_word_with_its_detection():
    [overlay] = report_on("oov-end-to-end", SCENES, SPOTTED).sides[0].details(1)
    assert [(mark.look, mark.label, mark.group, bool(mark.truth), bool(mark.detection)) for mark in overlay.marks] == [
        (Look.FLAWED, "ZOOLOGICAL → ZOOL0GICAL", "IV", True, True),
        (Look.MISSED, "PARK", "IV", True, False),
        (Look.WRONG, "III", "", False, True),
        (Look.RIGHT, "TARONGA", "OOV", True, True),
        (Look.IGNORED, "###", "", True, False),
        (Look.IGNORED, "blur", "", False, True),
    ]
    assert overlay.marks[2].detection == [300, 0, 400, 0, 400, 20, 300, 20]


def test_curve_has_a_point_for_each_confidence_and_names_the_best_threshold():
    figure = view(report_on("oov-end-to-end", SCENES, SPOTTED), "Precision and recall by confidence")
    curves = {each.name: [(point.x, point.y) for point in each.points] for each in figure.chart.layout["series"]}
    assert curves["All"] == [(1 / 4, 1), (2 / 4, 1), (2 / 4, 2 / 3), (2 / 4, 2 / 4)]
    assert curves["OOV"] == [(0, 0), (1, 1), (1, 1 / 2), (1, 1 / 3)]
    assert "below 0.8 would raise the H-mean over all words from 0.5000 to 0.6667" in figure.note


def test_localization_without_confidences_has_no_curve_and_no_misread_words():
    truth = {"gt_img_1.txt": "0,0,9,0,9,9,0,9,A\n20,0,29,0,29,9,20,9,B"}
    [table] = report_on("icdar2015-localization", truth, {"res_img_1.txt": "0,0,9,0,9,9,0,9"}).summary
    assert rows(table) == [["Correct", "1"], ["Missed", "1"], ["False", "0"], ["Don't-care", "0"]]


def test_cropped_words_are_counted_by_kind_of_error():
    pairs = [("Park", "Park"), ("Park", "PARK"), ("Zoo", "Z00"), ("on", "0n"), ("on", ""), ("###", "x")]
    report = cropped(*pairs, oov={2})
    assert rows(view(report, "How the words were read")) == [
        ["Correct", "1", "0", "1"],
        ["Wrong case only", "1", "0", "1"],
        ["One edit off", "1", "0", "1"],
        ["More edits off", "1", "1", "0"],
        ["No answer", "1", "0", "1"],
    ]
    lengths = view(report, "Errors by word length").chart.layout
    assert (lengths["categories"], lengths["heights"]) == (["2", "3", "4"], {"OOV": [0, 100, 0], "IV": [100, 0, 50]})
    assert rows(view(report, "The most confused characters"))[:2] == [["o → 0", "3"], ["a → A", "1"]]
    assert listed(report, show="Reads o → 0") == ["2", "3"]
    assert listed(report) == ["1", "2", "4", "3", "0", "5"]


def test_text_difference_marks_just_the_characters_that_differ():
    stretches = cropped(("harbour", "horbor")).sides[0].preview(0).stretches()
    assert stretches == [("h", "h", False), ("a", "o", True), ("rbo", "rbo", False), ("u", "", True), ("r", "r", False)]


def test_confusion_matrix_leads_to_its_samples():
    truth = {"t.csv": "id,label\n1,cat\n2,cat\n3,cat\n4,dog\n5,dog"}
    report = report_on("classification", truth, {"r.csv": "id,label\n1,cat\n2,dog\n3,dog\n4,fox"})
    assert cells(view(report, "Confusion matrix")) == {
        ("cat", "cat"): "1",
        ("cat", "dog"): "2",
        ("dog", "(other)"): "1",
        ("dog", "(no answer)"): "1",
    }
    assert rows(view(report, "Accuracy by class")) == [["cat", "3", "33.33"], ["dog", "2", "0.00"]]
    assert listed(report, show="cat → dog") == ["2", "3"]


def test_too_many_classes_for_a_matrix_give_a_list_of_confusions():
    truth = {"t.csv": "id,label\n" + "".join(f"{row},c{row // 2}\n" for row in range(120))}
    answers = {"r.csv": "id,label\n" + "".join(f"{row},c{1 if row < 2 else row // 2}\n" for row in range(120))}
    report = report_on("classification", truth, answers)
    assert rows(view(report, "The commonest confusions")) == [["c0 → c1", "2"]]
    assert rows(view(report, "Accuracy by class"))[0] == ["c0", "2", "0.00"]


def test_image_in_two_triplets_is_judged_in_each():
    truth = {"EngHinBen.txt": "a.jpg | Eng\nb.jpg | Ben", "EngHinOri.txt": "a.jpg | Eng\nc.jpg | Ori"}
    report = report_on("cvsi", truth, truth | {"EngHinOri.txt": "a.jpg | Ori\nc.jpg | Ori"})
    assert rows(view(report, "Accuracy by triplet")) == [["EngHinBen", "2", "100.00"], ["EngHinOri", "2", "50.00"]]
    assert report.sides[0].verdict(0).text == "Wrong in 1 of 2 answers"
    assert rows(report.sides[0].details(0)[1]) == [["EngHinBen", "Eng"], ["EngHinOri", "Ori"]]


def test_fuzzy_images_are_counted_by_points():
    truth = {"t.csv": "FILENAME,SCRIPT_TYPE1,SCRIPT_TYPE2\na,1,2\nb,1,2\nc,1,2\nd,1,\ne,1,2"}
    weights = {"r.csv": "a,0.6,0.4,0\nb,0,0.6,0.4\nc,0.4,0,0.6\nd,0,0.6,0.4\ne,0.4,0.6,0"}
    report = report_on("clamm-fuzzy", truth, weights, classes="X,Y,Z")
    assert rows(view(report, "Images by points")) == [
        ["+4 points", "2"],
        ["+2 points", "1"],
        ["+1 point", "1"],
        ["-2 points", "1"],
    ]
    assert listed(report) == ["d", "c", "b", "a", "e"]
    assert (report.sides[0].preview(2).truth, report.sides[0].preview(2).answer) == ("X, Y", "Z, X")


@pytest.mark.parametrize("protocol", ["clamm-crisp", "clamm-fuzzy"])
def test_distances_alone_give_a_heat_map_in_percent_of_the_largest(protocol):
    distances = {"d.csv": "N/A,a,b,c,d\na,0,1,4,4\nb,1,0,4,4\nc,4,4,0,2\nd,4,4,2,0"}
    [matrix] = report_on(protocol, {"t.csv": "a,1\nb,1\nc,2\nd,2"}, distances, classes="X,Y,Z").summary
    assert cells(matrix) == {("X", "X"): "25", ("X", "Y"): "100", ("Y", "X"): "100", ("Y", "Y"): "50"}
    # The entries sum to 38.
    assert "1.053e-01" in matrix.note


@pytest.mark.parametrize("protocol", ["clamm-crisp", "clamm-fuzzy"])
def test_distances_alone_go_by_average_precision_within_the_split(protocol):
    truth = {"t.csv": "a,2\nb,1\nc,1\nd,2"}
    distances = {"d.csv": "N/A,a,b,c,d\na,0,5,1,2\nb,5,0,3,1\nc,1,3,0,1\nd,2,1,1,0"}
    report = report_on(protocol, truth, distances, without=["d"], classes="X,Y")
    assert (listed(report), listed(report, sort="best-first")) == (["c", "b", "a"], ["b", "c", "a"])
    assert [report.sides[0].verdict(sample).text for sample in range(3)] == [
        "No other image of its script",
        "Average precision 1.0000",
        "Average precision 0.5000",
    ]
    assert rows(SideBySideReport(report, report).summary[0])[2] == ["They tie", "2"]
    labelled = report_on(protocol, truth, {"r.csv": "a,0,1\nb,1,0\nc,1,0\nd,0,1"}, without=["d"], classes="X,Y")
    assert SideBySideReport(report, labelled).summary == []


def test_evaltex_objects_show_their_coverage_and_light_up_with_their_detections():
    truth = {"a.jpg": [(0, 0, 10, 10)], "b.jpg": [(0, 0, 100, 10), (0, 50, 10, 10), Word(0, 90, 9, 9, rejected=True)]}
    found = {"a.jpg": [(0, 0, 10, 10)], "b.jpg": [(0, 0, 30, 10), (50, 0, 20, 10), (200, 0, 5, 5)]}
    report = report_on("evaltex", dataset_xml(truth), dataset_xml(found))
    [overlay] = report.sides[0].details(1)
    assert [(mark.look, mark.label, mark.note, mark.partners) for mark in overlay.marks] == [
        (Look.FLAWED, "Cov 0.50 Acc 1.00", "split", [3, 4]),
        (Look.MISSED, "Object 2", "", []),
        (Look.IGNORED, "Object 3", "", []),
        (Look.PLAIN, "Detection 1", "split", [0]),
        (Look.PLAIN, "Detection 2", "split", [0]),
        (Look.WRONG, "Detection 3", "", []),
    ]
    assert report.sides[0].losses().tolist() == [0, 2.5]
    assert view(report, "Coverage (Cov)").chart.layout["heights"] == {"Objects": [0, 0, 0, 0, 0, 1, 0, 0, 0, 1]}
    assert [count for _, count in rows(view(report, "How objects and detections link"))] == list("110011")


def test_mask_is_drawn_pixel_by_pixel():
    corner = painted([(1, 1, 3, 1), (1, 2, 1, 1)])
    [overlay] = (
        report_on("evaltex", {"a.png": saved(corner)}, {"a.png": saved(np.zeros_like(corner))}).sides[0].details(0)
    )
    assert (overlay.size, overlay.marks[0].pixels_path) == ((40, 20), "M1 1h3v1H1zM1 2h1v1H1z")
