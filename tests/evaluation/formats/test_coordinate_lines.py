"""The reader of per-image lines, seen through ICDAR 2015 and EvaLTex."""

import pytest

from tests.evaluation.running import evaluate, metrics, refusal

END_TO_END = "icdar2015-end-to-end"
QUAD, OTHER_QUAD = "10,10,90,10,90,30,10,30", "10,50,90,50,90,70,10,70"
CORNERS = "x1,y1,x2,y2,x3,y3,x4,y4"
SAME_WORD = {
    "semicolons": QUAD.replace(",", ";") + ';a,"b',
    "tabs": QUAD.replace(",", "\t") + '\ta,"b',
    "spaces": QUAD.replace(",", " ") + ' a,"b',
    "decimal commas": QUAD.replace(",", ",0;") + ',0;a,"b',
    "all cells quoted": '"' + QUAD.replace(",", '","') + '","a,""b"',
    "title and header": f'sep=,\nRun 3\n{CORNERS},text\n{QUAD},a,"b',
    "other columns": f',Transcription,score,{CORNERS}\n0,"a,""b",0.9,{QUAD}',
    "empty cells and rows": f'{QUAD},"a,""b",,\n,,,,,,,,,,\n',
    "joined files": f'\ufeff\ufeff{QUAD},a,"b\r\n\x1a',
}


@pytest.mark.parametrize("content", SAME_WORD.values(), ids=SAME_WORD)
def test_a_word_reads_alike_however_it_was_saved(content):
    clean = f'{QUAD},a,"b'
    for truth, results in ((clean, content), (content, clean)):
        result = evaluate(END_TO_END, {"gt_img_1.txt": truth}, {"res_img_1.txt": results})
        assert (result.measures["all"].metrics["hmean"], result.warnings) == (1, [])


def test_a_comma_is_text_after_one_word_and_padding_after_every_word():
    truth = {"gt_img_1.txt": f"{QUAD},a\n{OTHER_QUAD},b"}
    assert metrics(END_TO_END, truth, {"res_img_1.txt": f"{QUAD},a,\n{OTHER_QUAD},b"})["recall"] == 0.5
    assert metrics(END_TO_END, truth, {"res_img_1.txt": f"{QUAD},a,\n{OTHER_QUAD},b,\n{QUAD},c,"})["recall"] == 1


@pytest.mark.parametrize("mark", ["###,,", '"###",', "“###”"])
def test_a_dont_care_mark_survives_quotes_and_empty_cells(mark):
    truth = {"gt_img_1.txt": f"{QUAD},a\n{OTHER_QUAD},{mark}"}
    assert metrics("icdar2015-localization", truth, {"res_img_1.txt": QUAD})["recall"] == 1


def test_an_empty_file_is_read_in_silence(caplog):
    assert metrics(END_TO_END, {"gt_img_1.txt": f"{QUAD},a"}, {"res_img_1.txt": ""})["recall"] == 0
    assert caplog.records == []


def test_typographic_quotes_around_every_word_are_refused():
    assert "typographic" in refusal(END_TO_END, {"gt_img_1.txt": f"{QUAD},a"}, {"res_img_1.txt": f"{QUAD},“a”"})


@pytest.mark.parametrize(
    "content",
    [
        "top,left,bottom,right\n3,2,12,21",
        "xmin;xmax;ymin;ymax\n2,0;21;3;12",
        ",left,top,right,bottom\n0,2,3,21,12",
        "# x0 y0 x1 y1\n2 3 21 12",
        "links,oben,rechts,unten\n2,3,21,12",
        '2 3 21 12 "1 2 3 4"',
    ],
)
def test_a_header_says_where_the_sides_of_a_box_are(content):
    assert metrics("evaltex", {"gt_img_1.txt": "2,3,21,12"}, {"res_img_1.txt": content})["f_score"] == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("left,top,box_width,box_height\n2,3,20,10", "gives a width and a height"),
        (",a,b,c,d\n0,2,3,21,12", "line 1: has other columns"),
        ("top,left,bottom,right\n3,2,x,21", 'line 2: bottom is "x"'),
        ("NaN,3,21,12\n2,3,21,12", 'line 1: left is "NaN"'),
        ("n/a,3,21,12\n2,3,21,12", 'line 1: left is "n/a"'),
        ('2,3,"1,290",12', "line 1: right is"),
        ("2;3;1.290;12\n2;3;21;12,5", "no thousands separator"),
        ("2,3,1 290,12", "a space inside one"),
    ],
)
def test_a_header_or_a_number_that_could_be_misread_is_refused(content, message):
    assert message in refusal("evaltex", {"gt_img_1.txt": "2,3,21,12"}, {"res_img_1.txt": content})
