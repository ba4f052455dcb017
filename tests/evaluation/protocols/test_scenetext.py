import csv
import io
import json
from random import Random

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein
from shapely import Polygon

from evaluation import pipeline
from evaluation.registry import load_protocol
from tests.evaluation.running import evaluate, metrics, refusal, written

LOCALIZATION, SPOTTING = "text-localization", "text-spotting"
ARCH, BOX, FAR = "10,10,50,0,90,10,90,30,50,20,10,30", "10,50,90,50,90,70,10,70", "200,200,240,200,240,220"
WORDS = [(ARCH, "1,000"), (BOX, "Open")]
# One is right, one has a wrong letter of four, and one is false.
READINGS = [(ARCH, "1,000"), (BOX, "OPEM"), (FAR, "x")]
SCORES = {"hmean": 0.4, "precision": 1 / 3, "recall": 0.5, "tightness": 1, "quality": 0.4, "one_minus_ned": 1.75 / 3}


def points(outline):
    return np.array(outline.split(","), dtype=float).reshape(-1, 2).tolist()


def objects(words, key="points"):
    return [{key: points(outline), "transcription": text} for outline, text in words]


FORMATS = {
    "lines": lambda role, words: {f"{role}_img_7.txt": "".join(f"{outline},{text}\n" for outline, text in words)},
    "marked": lambda role, words: {"0007.txt": "".join(f"{outline},####{text}\n" for outline, text in words)},
    "art": lambda role, words: {"a.json": json.dumps({f"{role}_7": objects(words)})},
    "paddle": lambda role, words: {"Label.txt": f"test/img_7.jpg\t{json.dumps(objects(words))}\n"},
    "oov": lambda role, words: {"a.json": json.dumps([{"image_id": 7, "text": objects(words, "vertices")}])},
}


def read(name, files):
    with written(files) as sources:
        return pipeline.read_truth(load_protocol(name, {}), sources)


def words_in(text, name=SPOTTING):
    words = read(name, {"gt_1.txt": text})[0].words
    return list(zip(words.outlines.sizes.tolist(), words.texts, strict=True))


def lines(name, truth, results, run=metrics, **options):
    return run(name, {"gt_1.txt": truth}, {"res_1.txt": results}, **options)


@pytest.mark.parametrize("truth_format", FORMATS)
@pytest.mark.parametrize("result_format", FORMATS)
def test_any_format_of_truth_goes_with_any_format_of_results(truth_format, result_format):
    truth, results = FORMATS[truth_format]("gt", WORDS), FORMATS[result_format]("res", READINGS)
    assert metrics(SPOTTING, truth, results) == pytest.approx(SCORES)


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_scores_the_same(form, encoding):
    files = FORMATS[form]("res", READINGS)
    saved = {name: text.replace("\n", "\r\n").encode(encoding) for name, text in files.items()}
    assert metrics(SPOTTING, FORMATS["art"]("gt", WORDS), saved) == pytest.approx(SCORES)


@pytest.mark.parametrize(
    ("end", "size", "text"),
    [
        *[(text, 4, text) for text in ("", "2015", "007", "1,000", "12,50 €", "a,b", "Hi,", ",", "NaN", "١٢", "B52")],
        ("5,60,PARK", 5, "PARK"),
        ("5,60,", 5, ""),
        ("####5,60,PARK", 4, "5,60,PARK"),
        ("####a,####b", 4, "a,####b"),
        ("#######", 4, "###"),
        ('"5,60,PARK"', 4, "5,60,PARK"),
        ('"say ""hi"""', 4, 'say "hi"'),
    ],
)
def test_the_points_are_the_longest_even_run_that_leaves_a_cell(end, size, text):
    assert words_in(f"{ARCH},word\n{BOX},{end}\n") == [(6, "word"), (size, text)]


@pytest.mark.parametrize(
    "text",
    [
        f"{ARCH},PARK\n{BOX},25,,,,\n{FAR},a,,,,,,\n",
        f"x1,y1,x2,y2,x3,y3,text\n{ARCH},PARK\n\n{BOX},25\n,,,\n{FAR},a",
        f"{ARCH},PARK,\n{BOX},25,\n{FAR},a,\n",
        *(f"{ARCH},PARK\n{BOX},25\n{FAR},a\n".replace(",", gap) for gap in (", ", ";", "\t", " ", ".0,", ",0;")),
        "\n".join(
            ",".join(f'"{cell}"' for cell in line.split(",")) for line in (f"{ARCH},PARK", f"{BOX},25", f"{FAR},a")
        ),
    ],
)
def test_lines_as_spreadsheets_and_other_tools_save_them(text):
    assert words_in(text) == [(6, "PARK"), (4, "25"), (3, "a")]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_paddles_lines_as_a_table_library_saves_them(quoting):
    saved = io.StringIO()
    csv.writer(saved, delimiter="\t", quoting=quoting).writerow(["img_7.jpg", json.dumps(objects(READINGS))])
    assert metrics(SPOTTING, FORMATS["art"]("gt", WORDS), {"Label.txt": saved.getvalue()}) == pytest.approx(SCORES)


def test_a_spreadsheet_pads_the_rows_beside_a_text_with_a_comma():
    assert words_in(f"{BOX},a,\n{BOX},b, c\n{BOX},d,\n") == [(4, "a"), (4, "b, c"), (4, "d")]


def test_truth_whose_texts_would_all_be_pairs_has_bare_outlines():
    text = f"{FAR}\n{BOX},###\n{ARCH}\n"
    assert words_in(text, LOCALIZATION) == [(3, ""), (4, "###"), (6, "")]
    scores = lines(LOCALIZATION, text, f"{ARCH}\n{BOX}\n{FAR}")
    assert scores == pytest.approx(dict.fromkeys(scores, 1))
    assert words_in(f"{BOX},####1,000\n") == [(4, "1,000")]


def test_empty_words_are_dont_care_in_spotting_only():
    truth = f"{ARCH},a\n{BOX},\n"
    assert lines(LOCALIZATION, truth, ARCH)["recall"] == 0.5
    assert lines(SPOTTING, truth, f"{ARCH},a\n{BOX},b")["hmean"] == 1


@pytest.mark.parametrize("flag", [{"illegibility": True}, {"illegibility": 1}, {"legible": False}])
def test_illegible_words_are_dont_care(flag):
    truth = {"gt_1": [{"points": points(ARCH)}, {"points": points(BOX), **flag}]}
    assert metrics(LOCALIZATION, {"t.json": json.dumps(truth)}, {"1.txt": ARCH})["hmean"] == 1


def test_truth_may_have_a_script_column():
    assert words_in(f"{ARCH},Latin,1,000\n{BOX},Arabic,###") == [(6, "1,000"), (4, "###")]


@pytest.mark.parametrize("text", [f"{ARCH},Latin,2015\n{BOX},None,###", f"{ARCH},$100,000\n{BOX},March 12, 2015"])
def test_a_script_name_or_a_price_is_not_taken_for_a_mistyped_coordinate(text):
    assert read(SPOTTING, {"gt_1.txt": text})[1] == []


def test_a_box_with_offsets_is_not_taken_for_an_outline():
    offsets = ",".join([f"{x},0" for x in range(0, 70, 10)] + [f"{x},20" for x in range(60, -10, -10)])
    assert "line 1: found a box and then 14 offsets" in lines(LOCALIZATION, f"100,50,160,70,{offsets}", BOX, refusal)
    assert words_in(f"0,10,0,5,{offsets}", LOCALIZATION) == [(16, "")]


def test_total_texts_mark_for_illegible_words_gets_a_warning():
    assert 'write them "###"' in read(LOCALIZATION, {"gt_1.txt": f"{ARCH},a\n{BOX},#"})[1][0]
    assert read(LOCALIZATION, {"gt_1.txt": f"{ARCH},###\n{BOX},#"})[1] == []


@pytest.mark.parametrize("end", ["", ",", ",####"])
def test_an_odd_last_number_is_a_confidence_and_the_higher_one_is_matched(end):
    scores = lines(LOCALIZATION, f"{BOX},a", f"{BOX},0.2{end}\n10,50,70,50,70,70,10,70,0.9{end}\n")
    assert scores == pytest.approx({"hmean": 2 / 3, "precision": 0.5, "recall": 1, "tightness": 0.75, "quality": 0.5})


def test_a_confidence_in_json_decides_too():
    found = [{"points": points(BOX), "confidence": 0.2}, {"points": points("10,50,70,50,70,70,10,70"), "confidence": 1}]
    assert metrics(LOCALIZATION, {"1.txt": BOX}, {"r.json": json.dumps({"res_1": found})})["tightness"] == 0.75


@pytest.mark.parametrize(("iou", "hmean"), [("0.2", 1), ("0.25", 0), ("0.5", 0)])
def test_the_iou_must_be_above_the_option(iou, hmean):
    assert lines(LOCALIZATION, BOX, "10,50,30,50,30,70,10,70", iou=iou)["hmean"] == hmean


def test_letter_case_counts_only_if_asked_for():
    assert lines(SPOTTING, f"{BOX},Straße", f"{BOX},STRASSE")["hmean"] == 1
    strict = lines(SPOTTING, f"{BOX},Open", f"{BOX},open", case_sensitive="true")
    assert (strict["hmean"], strict["tightness"], strict["one_minus_ned"]) == (0, 0, 0.75)


def test_duplicates_and_a_giant_outline_only_cost():
    scores = lines(SPOTTING, f"{BOX},a", f"0,0,999,0,999,999,0,999,a\n{BOX},a\n{BOX},a\n{BOX},a")
    assert (scores["precision"], scores["one_minus_ned"]) == (0.25, 0.25)


def test_pictures_are_found_under_the_names_that_the_data_sets_give_them():
    assert read(LOCALIZATION, {"poly_gt_img7.txt": BOX})[0].samples == ["img7"]
    truth = read(LOCALIZATION, FORMATS["art"]("gt", WORDS))[0]
    assert (truth.samples, truth.image_names) == (["7"], ["gt_7"])


@pytest.mark.parametrize(
    ("name", "results", "message"),
    [
        (LOCALIZATION, "10,50,90,70", "res_1.txt, line 1: found 2 points; expected x1,y1,...,xn,yn[,confidence]"),
        (LOCALIZATION, f"{BOX}\n{FAR},nan,nan", 'line 2: found 3 points and then "nan,nan"'),
        (LOCALIZATION, f"{BOX},1e999", "line 1: found 4 points"),
        (LOCALIZATION, "990;5;1.102;5;1.102;30", "line 1: found 1.102; expected numbers without a thousands"),
        (SPOTTING, "990\t5\t1,102\t5\t1,102\t30\ta", "line 1: found 1,102; expected numbers without a thousands"),
        (LOCALIZATION, "Traceback (most recent call last):", "line 1: found 0 points and then"),
        (SPOTTING, f"{FAR},,30,a", 'line 1: found 3 points and then ",30,a"'),
        (SPOTTING, f"{BOX},0.9,####a", 'line 1: found 4 points and then "0.9,####a"'),
        (SPOTTING, f"{BOX},0.9,a\n{ARCH},0.8,b", "every line's text starts with a confidence"),
        (SPOTTING, f"{BOX},a,0.9\n{ARCH},b,0.8", "every line's text ends with a confidence"),
        (SPOTTING, f"{BOX}\n{ARCH}", "every line ends with a pair of numbers"),
        (SPOTTING, "0.1,0.1,0.9,0.1,0.5,0.3,a", "expected pixels"),
        (SPOTTING, "1.jpg\t[]\n2.jpg\t[{'points': 1}]", "line 2: not valid JSON near"),
        (SPOTTING, "1.jpg\t[]\n2.jpg", 'line 2: found "2.jpg"; expected a name, a tab and a JSON list'),
        (SPOTTING, "1.jpg\t[]\n1.jpg\t[]", 'line 2: "1.jpg" appears twice'),
        (LOCALIZATION, '\n1.jpg\t[{"points": [1, 2]}]', "line 2[0].points: found 2 numbers; expected 3 or more points"),
        (LOCALIZATION, '{"res_1": [{"points": [[1, 2]]}]}', '["res_1"][0].points: found a list of 1 item'),
        (LOCALIZATION, '{"res_1": 4}', '["res_1"]: found 4; expected a list of words'),
        (LOCALIZATION, '{"res_1": [], "res_1": []}', '"res_1" appears twice'),
        (LOCALIZATION, '{"res_2": []}', '["res_2"]: "2" is not a sample'),
        (SPOTTING, '{"res_1": [{"points": [[1, 2], [5, 2], [5, 9]], "text": "a"}]}', '[0]: has no "transcription"'),
    ],
)
def test_a_fault_is_refused_with_its_place(name, results, message):
    assert message in lines(name, f"{BOX},a", results, refusal)


@pytest.mark.parametrize(
    ("name", "results"),
    [(SPOTTING, f"{BOX},a\n{ARCH}"), (SPOTTING, f"{BOX},a\n{FAR},1O,30,b"), (LOCALIZATION, f"{BOX}\n{FAR},1O")],
)
def test_a_text_that_may_be_coordinates_gets_a_warning(name, results):
    [warning] = lines(name, f"{BOX},a", results, evaluate).warnings
    assert warning.startswith("Read the end of 1 line as a text, not as coordinates (first: res_1.txt, line 2")


def test_a_confidence_that_may_be_a_coordinate_gets_a_warning():
    [warning] = lines(LOCALIZATION, BOX, f"{BOX}\n{ARCH.removesuffix(',30')}", evaluate).warnings
    assert warning.startswith("Read the odd last number of 1 line as a confidence (first: res_1.txt, line 2: 10)")
    assert lines(LOCALIZATION, BOX, f"{BOX},97\n{ARCH},10", evaluate).warnings == []


def test_three_decimals_are_not_taken_for_thousands():
    assert lines(LOCALIZATION, BOX, "9,875;50;90,125;50;90;70;9,875;70")["hmean"] == 1


def test_a_file_for_spotting_serves_for_localization_but_not_the_other_way():
    assert lines(LOCALIZATION, BOX, f"{BOX},a\n{ARCH},####1,000", evaluate).warnings == []
    assert "No detection has a text" in lines(SPOTTING, f"{BOX},a", f"{BOX},\n", evaluate).warnings[0]


def test_text_files_and_json_do_not_mix():
    assert "not both" in refusal(LOCALIZATION, {"1.txt": BOX}, {"1.txt": BOX, "r.json": "{}"})


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("limit", [{"total_points": 12}, {"total_detections": 2}, {"detections_per_image": 2}])
def test_limits_hold_in_every_format(form, limit):
    assert "the limit is" in refusal(SPOTTING, {"7.txt": f"{BOX},a"}, FORMATS[form]("res", READINGS), limits=limit)


def star(random):
    size = random.randint(4, 16)
    angles = (np.arange(size) + [random.random() * 0.9 for _ in range(size)]) * 2 * np.pi / size
    radii = np.array([random.uniform(12, 20) for _ in range(size)])
    return np.c_[np.cos(angles), np.sin(angles)] * radii[:, None] + (random.uniform(50, 70), 50)


@pytest.mark.parametrize("iou", [0.3, 0.5, 0.6])
def test_scores_agree_with_the_rules_written_plainly_on_shapely(iou):
    random = Random(iou)
    truth, results, ious, distances, scored, counted = {}, {}, [], [], 0, 0
    for image in range(80):
        words = [(star(random), random.choice(["ab", "abc", "abc", "###"])) for _ in range(random.randint(0, 3))]
        found = [(star(random), random.choice(["AB", "abc", "x"])) for _ in range(random.randint(0, 4))]
        for files, listed in ((truth, words), (results, found)):
            files[f"{image}.txt"] = "".join(f"{','.join(map(str, xy.ravel()))},{text}\n" for xy, text in listed)
        ignored = [Polygon(xy) for xy, text in words if text == "###"]
        free = [(Polygon(xy), text.lower()) for xy, text in found]
        free = [(shape, text) for shape, text in free if all((shape & one).area <= shape.area / 2 for one in ignored)]
        counted += len(free)
        for word, true in [(Polygon(xy), text) for xy, text in words if text != "###"]:
            scored += 1
            shares = [(word & shape).area / (word | shape).area for shape, _ in free]
            row = next((row for row, share in enumerate(shares) if share > iou), None)
            distances.append(1 if row is None else Levenshtein.normalized_distance(true, free.pop(row)[1]))
            ious += [] if distances[-1] else [shares[row]]
        distances += [1] * len(free)
    hmean = 2 * len(ious) / (scored + counted)
    assert metrics(SPOTTING, truth, results, iou=str(iou)) == pytest.approx(
        {
            "hmean": hmean,
            "precision": len(ious) / counted,
            "recall": len(ious) / scored,
            "tightness": np.mean(ious),
            "quality": np.mean(ious) * hmean,
            "one_minus_ned": 1 - np.mean(distances),
        }
    )
