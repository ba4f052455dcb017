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


def two_words(first, second):
    return f"{FIRST},{first}", f"{SECOND},{second}"


WORDS = truth(*two_words("a", "b"))


@pytest.mark.parametrize(
    "texts",
    [
        ("0.9,a", "1,500"),
        ("95,a", "80,b"),
        ('"0.9","a"', '1e-05,"b"'),
        ("0.9 a", "1 b"),
        ("1 a", "1 b"),
        ("0,9;a", "1;b"),
        ("0.9", "1"),
    ],
)
def test_confidences_that_were_not_asked_for_are_refused(texts):
    assert "starts with a confidence" in refusal(END_TO_END, WORDS, results(*two_words(*texts)))
    assert "a confidence or a fifth point" in refusal(LOCALIZATION, WORDS, results(f"{FIRST},0.9"))


def test_the_lines_of_all_files_count_together():
    files = {"res_img_1.txt": f"{FIRST},0.9,a", "res_img_2.txt": f"{FIRST},0.8,b"}
    assert refusal(END_TO_END, WORDS | {"gt_img_2.txt": ""}, files) == (
        'res_img_1.txt, line 1: found the text "0.9,a"; every line\'s text starts with a confidence (the option '
        "confidences is off); expected x1,y1,x2,y2,x3,y3,x4,y4,transcription. If it is one word, put it in quotes"
    )


@pytest.mark.parametrize("points", ["0,15,0,5,a", "0,15,a", "0 15 0 5 a", "0.5,15,0,5,####a"])
def test_outlines_with_further_points_are_refused_in_truth_and_results(points):
    lines = two_words(points, "100,200,b")
    assert "starts with further points" in refusal(END_TO_END, WORDS, results(*lines))
    assert "starts with further points" in refusal(LOCALIZATION, truth(*lines), results(FIRST))


@pytest.mark.parametrize("texts", [("a,0.9", "b, 1.0"), ('"a",1e-05', "2015,0.5")])
def test_confidences_after_the_text_are_refused(texts):
    assert "ends with a confidence" in refusal(END_TO_END, WORDS, results(*two_words(*texts)))


def test_six_points_of_three_digits_do_not_pass_for_a_number_in_thousands():
    lines = two_words("150,120,100,120,7", "150,160,100,160,8")
    assert "starts with further points" in refusal(END_TO_END, WORDS, results(*lines))


@pytest.mark.parametrize("texts", [("0,15,0,5,0.9,a", "0,55,0,45,0.8,b"), ("0,15,a", "0,55,b")])
def test_further_points_do_not_pass_for_a_confidence(texts):
    lines = two_words(*texts)
    assert "starts with further points" in refusal(END_TO_END, WORDS, results(*lines), confidences=True)


@pytest.mark.parametrize(
    "texts",
    [
        ("1,000", "2,500,000"),
        ("12,50€", "3,99"),
        ("12 Main Street", "5 Oaks"),
        ("3,99 €", "4,50 €"),
        ("1.5 kg", "2.5 kg"),
        ("12,05,2015", "1,1,2020"),
        ("12 March, 2015", "3 May, 2016"),
        ("020 7946 0958", "01 23 45"),
        ("a,0.5", "b"),
        ("1", "1"),
        ("0.5", "b"),
        ("7", "12"),
        ("-2,880", "-5,10"),
        ("-70 %", "b"),
        ("1,968 1,959", "b"),
    ],
)
def test_words_that_start_with_numbers_are_words(texts):
    result = evaluate(END_TO_END, truth(*two_words(*texts)), results(*two_words(*texts)))
    assert (result.measures["all"].metrics["hmean"], result.warnings) == (1, [])


@pytest.mark.parametrize(("text", "cause"), [("0.9,b", "a confidence"), ("0,55,0,45,b", "further points")])
def test_numbers_before_only_some_texts_get_a_warning_unless_quotes_settle_it(text, cause):
    [warning] = evaluate(END_TO_END, WORDS, results(*two_words("a", text))).warnings
    assert warning.startswith(f'res_img_1.txt, line 2: "{text}" is read as a word, not as {cause}')
    assert evaluate(END_TO_END, WORDS, results(*two_words(f'"{text}"', f'"{text}"'))).warnings == []


def test_a_script_column_in_truth_is_no_part_of_the_text():
    words = truth(*two_words("Latin,1,000", 'Korean, "서울"'), f"{THIRD},None,###")
    assert metrics(END_TO_END, words, results(*two_words("1,000", "서울")))["hmean"] == 1
    assert metrics(LOCALIZATION, words, results(FIRST, THIRD)) == {"precision": 1, "recall": 0.5, "hmean": 2 / 3}


@pytest.mark.parametrize("texts", [("Latin,Greek", "b"), ("Latin", "Chinese")])
def test_script_names_are_words_unless_every_line_has_one_before_its_text(texts):
    readings = results(*two_words(*(f'"{text}"' for text in texts)))
    assert metrics(END_TO_END, truth(*two_words(*texts)), readings)["hmean"] == 1


def test_a_script_column_in_results_gets_a_warning():
    [warning] = evaluate(END_TO_END, WORDS, results(*two_words("Latin,a", "Latin,b"))).warnings
    assert warning.startswith('"Latin,a" is read as one word')


@pytest.mark.parametrize("marked", ["####a", '####"a"', '"####a"', "#### a"])
def test_four_hashes_before_a_text_are_no_part_of_it(marked):
    assert metrics(END_TO_END, truth(*two_words(marked, "#######")), results(f"{FIRST},a"))["hmean"] == 1
    assert metrics(END_TO_END, truth(f"{FIRST},a"), results(f"{FIRST},{marked}"))["hmean"] == 1


@pytest.mark.parametrize(
    ("true_name", "name"), [("test_7", "val_7"), ("ts_img_00007", "tr_img_00007"), ("Test7", "validation-07")]
)
def test_names_of_different_splits_do_not_pair_by_their_number(true_name, name):
    message = refusal(LOCALIZATION, {f"gt_{true_name}.txt": f"{FIRST},a"}, {f"res_{name}.txt": FIRST})
    assert f'"{name}" agrees with the sample "{true_name}" in number only; expected results for the test' in message


@pytest.mark.parametrize(("true_name", "name"), [("test_7", "img_7"), ("img_7", "val_7"), ("ts_img_7", "testing_7")])
def test_names_pair_by_their_number_where_no_split_differs(true_name, name):
    assert metrics(LOCALIZATION, {f"gt_{true_name}.txt": f"{FIRST},a"}, {f"res_{name}.txt": FIRST})["hmean"] == 1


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


def test_a_byte_order_mark_inside_a_word_makes_it_wrong_as_in_the_official_script():
    result = evaluate(END_TO_END, WORDS, results(f"\ufeff{FIRST},\ufeffa", f"\ufeff{SECOND},b"))
    assert result.measures["all"].metrics["hmean"] == 0.5
    assert "byte order mark" in result.warnings[0]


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
