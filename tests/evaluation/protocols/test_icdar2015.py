import pytest

from tests.evaluation.running import evaluate, metrics, refusal

END_TO_END, LOCALIZATION = "icdar2015-end-to-end", "icdar2015-localization"
FIRST, SECOND, THIRD = (f"0,{top},100,{top},100,{top + 20},0,{top + 20}" for top in (0, 40, 80))


def truth(*lines):
    return {"gt_img_1.txt": "\n".join(lines)}


def results(*lines):
    return {"res_img_1.txt": "\n".join(lines)}


def test_localization_ignores_dont_care_words_and_counts_repeats_as_false():
    words = truth(f"{FIRST},서울", f"{SECOND},###", f"{THIRD},missed", "200,0,300,0,300,20,200,20,")
    assert metrics(LOCALIZATION, words, results(FIRST, FIRST, FIRST, SECOND)) == pytest.approx(
        {"precision": 1 / 3, "recall": 1 / 2, "hmean": 2 / 5}
    )


@pytest.mark.parametrize(
    ("true_text", "reading", "correct"),
    [
        ("Park", "pARK", 1),
        ("(Park)", "park", 1),
        ("(Park)", "(park", 1),
        ("(Park)", "park)", 1),
        ("Park!!", "park", 0),
        ("Park", "park!", 0),
        ("-Park", "park", 0),
        ("1,000", "1,000", 1),
        ('5"x7\\', r'"5\"x7\\"', 1),
        ('"', '"', 1),
        ("Park", "", 0),
    ],
)
def test_end_to_end_compares_text_leniently(true_text, reading, correct):
    assert metrics(END_TO_END, truth(f"{FIRST},{true_text}"), results(f"{FIRST}, {reading}"))["hmean"] == correct


def test_the_first_detection_takes_the_word_unless_confidences_say_otherwise():
    words = truth(f"{FIRST},a")
    assert metrics(END_TO_END, words, results(f"{FIRST},x", f"{FIRST},a"))["recall"] == 0
    assert metrics(END_TO_END, words, results(f"{FIRST},1e-05,x", f"{FIRST},.9,a"), confidences=True)["recall"] == 1


def test_confidences_that_the_task_does_not_take_are_pointed_out():
    words = truth(f"{FIRST},a")
    assert "looks like a confidence" in evaluate(END_TO_END, words, results(f"{FIRST},0.9,a")).warnings[0]
    assert evaluate(END_TO_END, words, results(f"{FIRST},0.9,a".replace(",", "\t"))).warnings
    assert evaluate(END_TO_END, words, results(f"{FIRST},0.9,a", f"{SECOND},12")).warnings == []
    assert "a confidence or a fifth point" in refusal(LOCALIZATION, words, results(f"{FIRST},0.9"))


@pytest.mark.parametrize(
    "name", ["out/res_img_1.txt", "RES_IMG_1.TXT", "res_1.txt", "img_001.txt", "res_img_1.jpg.txt"]
)
def test_files_are_paired_by_their_number(name):
    words = {"gt_img_10.txt": "", **truth(f"{FIRST},a")}
    assert metrics(LOCALIZATION, words, {name: FIRST, "res_img_10.txt": b"\xff\xfe"})["hmean"] == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r", "\n\n"])
def test_any_encoding_and_line_end_reads_alike(encoding, line_end):
    content = f"{FIRST.replace(',', '.0 , ')},café {line_end}{SECOND},€5{line_end}".encode(encoding)
    words = truth(f"{FIRST},café", f"{SECOND},€5")
    assert metrics(END_TO_END, words, {"res_img_1.txt": content}, encoding="windows-1252")["hmean"] == 1


def test_a_missing_file_has_no_detections_and_a_warning():
    result = evaluate(LOCALIZATION, {"gt_img_2.txt": f"{FIRST},a", **truth(f"{FIRST},a")}, results(FIRST))
    assert result.measures["all"].metrics["recall"] == 0.5
    assert '1 of 2 samples: "img_2"' in result.warnings[0]


def test_all_problems_are_listed_with_their_lines():
    files = results(FIRST, "", f"nan{FIRST[1:]},a", FIRST.replace(",", "|")) | {"res_img_9.txt": "", "res_1.txt": ""}
    expected = "; expected x1,y1,x2,y2,x3,y3,x4,y4,transcription"
    assert refusal(END_TO_END, truth(f"{FIRST},a"), files).splitlines() == [
        'res_img_9.txt: "img_9" is not a sample of this task',
        'res_img_1.txt: "img_1" appears twice (first at res_1.txt); expected it once',
        "res_img_1.txt, line 1: found only 8 numbers" + expected,
        'res_img_1.txt, line 3: x1 is "nan", which is not a finite number' + expected,
        'res_img_1.txt, line 4: x1 is "0|0|100|0|100|20|0|20", which is not a finite number' + expected,
    ]


def test_too_many_lines_are_refused():
    message = refusal(LOCALIZATION, truth(f"{FIRST},a"), results(FIRST, FIRST), limits={"detections_per_image": 1})
    assert message == "res_img_1.txt: found over 1 word in one image; the limit is 1"
