import pytest

from evaluation import pipeline
from evaluation.registry import load_protocol
from tests.evaluation import running
from tests.evaluation.protocols.evaltex.files import Word, dataset_xml, files_of, image_xml, painted, saved

BOX = (2, 3, 20, 10)
TRUTH = files_of([BOX])
OBJECT = '<object x="2" y="3" width="20" height="10"/>'


def in_image(content):
    return {"results.xml": f'<dataset>\n<image name="img_1.jpg">\n{content}\n</image></dataset>'}


def read_truth(files):
    with running.written(files) as sources:
        return pipeline.read_truth(load_protocol("evaltex"), sources)


SAME_BOX = {
    "single image as root": {"any.xml": image_xml([BOX])},
    "root named by its file": {"res_img_1.xml": f"<image>{OBJECT}</image>"},
    "folders and letter case": {"r.xml": image_xml([BOX], r"C:\test\IMG_1.PNG")},
    "namespace and capitals": in_image('<Object xmlns="urn:x" X="2.0" Y=" 3 " Width="2e1" Height="10" score=".9"/>'),
    "icdar 2003": {
        "r.xml": "<tagset><image><imageName> set/img_1.jpg </imageName><resolution x='40' y='20'/><taggedRectangles>"
        "<taggedRectangle x='2.0' y='3.0' width='20.0' height='10.0' rotation='0.0'><tag>A</tag>"
        "<segmentation><xOff>5</xOff></segmentation></taggedRectangle></taggedRectangles></image></tagset>"
    },
    "commas": {"res_img_1.txt": '2, 3, 21, 12, "A, \\"B\\""\r\n\r\n'},
    "spaces": {"gt_img_1.txt": '2 3 21 12 "two words"'},
    "title and quoted cells": {"img_1.txt": 'sep=,\nRun 3\n,,\nx1,y1,x2,y2\n"2"," 3"," 21"," 12"," ""a"""'},
    "confidence": {"res_img_1.txt": "2,3,21,12,0.98"},
    "spreadsheet": {"img_1.txt": "Left;Top;Right;Bottom;\n2,0;3,0;21,0;12,0;;\n;;;;"},
    "utf-16 with tabs": {"res_img_1.txt": "2\t3\t21\t12\tété".encode("utf-16")},
    "mask": {"out/res_img_1.png": saved(painted([BOX]))},
}


@pytest.mark.parametrize("files", SAME_BOX.values(), ids=SAME_BOX)
def test_every_way_to_write_a_box_reads_alike_in_truth_and_results(files):
    result = running.evaluate("evaltex", TRUTH, files)
    assert (result.measures["all"].metrics["f_score"], result.warnings) == (1, [])
    assert read_truth(files)[0].objects.bounds.tolist() == [[2, 3, 22, 13]]


REFUSED = [
    (in_image(OBJECT.replace("20", "-20")), "results.xml, line 3: width is -20; expected 0 or more"),
    (in_image(OBJECT.replace("20", "NaN")), "width is nan; expected a number from"),
    (in_image(OBJECT.replace("20", "20,5")), "a point as the decimal mark"),
    (in_image('<object x="1" y="1" w="4" h="4"/>'), "found no width; expected x, y, width, height"),
    (in_image(OBJECT.replace("/>", ' reject="maybe"/>')), 'reject is "maybe"'),
    (in_image(OBJECT.replace("/>", f' text="{"a" * 1001}"/>')), "the limit is 1,000"),
    (in_image(OBJECT.replace("object", "box")), 'found no box, but elements named "box"'),
    (in_image('<image name="b"/>'), "inside an image"),
    ({"r.xml": f"<dataset>{OBJECT}</dataset>"}, "a box outside any image"),
    ({"r.xml": "<dataset><image/></dataset>"}, "the image has no name"),
    ({"r.xml": "<dataset/>"}, "found no image"),
    (dataset_xml({"img_1.jpg": [], "img_2.jpg": []}), '"img_2.jpg" is not a sample'),
    (dataset_xml({"img_1.jpg": [], "IMG_1": []}), "appears twice"),
    (TRUTH | {"res_img_1.txt": ""}, "is in the XML too"),
    ({"res_img_1.txt": "", "img_1.png": saved(painted([]))}, "appears twice"),
    ({"res_img_1.txt": "\n50,3,20,10"}, "res_img_1.txt, line 2: width is -29"),
    ({"res_img_1.txt": "x,y,w,h\n1,1,9,9"}, "gives a width and a height"),
    ({"res_img_1.txt": "word,1,1,9,9\n1,1,9,9"}, 'line 1: left is "word"'),
    ({"res_img_1.txt": "Out of memory"}, 'left is "Out of memory"'),
    ({"res_img_1.txt": "1,2,3"}, "expected left, top, right, bottom"),
    ({"res_img_1.txt": "1,1,9,1,9,5,1,5,word"}, "ICDAR 2015"),
    ({"img_9.png": saved(painted([]))}, '"img_9" is not a sample'),
]


@pytest.mark.parametrize(("files", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_faulty_file_is_refused_with_its_cause(files, message):
    assert message in running.refusal("evaltex", TRUTH, files)


def test_problems_of_several_files_are_listed_together():
    files = {"a.xml": "<dataset>", "res_img_1.txt": "1,2\n5,5,1,9"}
    assert len(running.refusal("evaltex", TRUTH, files).splitlines()) == 3


def test_masks_of_two_sizes_are_refused():
    refusal = running.refusal("evaltex", files_of(painted([BOX])), files_of(painted([BOX], (41, 20))))
    assert refusal == "img_1.png: is 41 x 20 pixels; expected 40 x 20, the size of the picture"


@pytest.mark.parametrize(
    "files",
    [files_of([BOX] * 3), {"res_img_1.txt": "1,1,2,2\n" * 3}, files_of(painted([(x, 0, 1, 1) for x in (0, 2, 4)]))],
)
def test_limit_on_detections_holds_in_every_format_but_not_for_truth(files):
    assert "the limit is 2" in running.refusal("evaltex", TRUTH, files, limits={"detections_per_image": 2})
    assert running.metrics("evaltex", files, TRUTH, limits={"detections_per_image": 2})["fragmentation"] <= 1


@pytest.mark.parametrize(
    ("files", "warning"),
    [
        (files_of(~painted([BOX])), "invert"),
        (files_of(painted([BOX]).astype("uint8") * 90), "No pixel is bright enough"),
        (files_of(painted([BOX], (80, 40))), "Detections are not rescaled"),
        (files_of([(-0.01, 0.2, 0.5, 0.25)]), "multiply fractions"),
        (TRUTH | {"README.txt": "Our method"}, 'a log: "README.txt"'),
        (in_image(OBJECT + "<polygon/>"), '"polygon"'),
    ],
)
def test_likely_mistake_gets_a_warning(files, warning):
    [given] = running.evaluate("evaltex", in_image('<size width="40" height="20"/>' + OBJECT), files).warnings
    assert warning in given


def test_image_left_out_has_no_detections():
    result = running.evaluate("evaltex", dataset_xml({"img_1.jpg": [BOX], "img_2.jpg": [BOX]}), TRUTH)
    assert result.measures["all"].metrics["recall"] == 0.5
    assert '1 of 2 samples: "img_2.jpg"' in result.warnings[0]


def test_text_truth_keeps_its_words_and_rejects_hashes():
    truth, _ = read_truth({"gt_img_1.txt": '0,0,9,9,"a, \\"b\\""\n0,20,9,29,"###"\n0,40,9,49," ""###"""'})
    assert (truth.samples, truth.objects.texts) == (["img_1"], ['a, "b"', "###", "###"])
    assert truth.objects.rejected.tolist() == [False, True, True]


def test_photographs_beside_the_truth_are_not_taken_for_masks():
    assert "no photographs" in running.refusal("evaltex", TRUTH | {"img_1.jpg": saved(painted([]), "JPEG")}, TRUTH)


def test_summary_counts_what_an_organizer_should_check():
    words = [(0, 0, 5, 5, 1), (9, 0, 5, 5, 1), Word(0, 9, 5, 5, 2, rejected=True)]
    truth, _ = read_truth(dataset_xml({"a": words, "b": []}) | {"c.png": saved(painted([BOX]))})
    assert list(load_protocol("evaltex").summarize(truth).values()) == [3, 1, 1, 3, 1, 1]


def test_format_is_checked_without_truth():
    with running.written(files_of([BOX])) as sources:
        detections, warnings = pipeline.read_submission(load_protocol("evaltex"), sources, None)
    assert (len(detections.bounds), warnings) == (1, [])
