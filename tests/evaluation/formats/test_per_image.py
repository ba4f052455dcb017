import pytest

from tests.evaluation.protocols.evaltex.files import dataset_xml
from tests.evaluation.running import evaluate, metrics, refusal

BOX, QUAD = "2,3,21,12", "10,10,90,10,90,30,10,30"


@pytest.mark.parametrize(
    "results", [{"res_img_07.txt": BOX}, {"7_pred.txt": BOX}, dataset_xml({"res_img_7.jpg": [(2, 3, 20, 10)]})]
)
def test_words_that_tell_what_a_file_is_for_are_no_part_of_the_name(results):
    assert metrics("evaltex", {"img_7_GT.txt": BOX}, results)["f_score"] == 1


def test_only_icdar_2015_pairs_by_the_number_alone():
    assert '"train_1" is not a sample' in refusal("evaltex", {"gt_test_1.txt": BOX}, {"res_train_1.txt": BOX})
    assert metrics("icdar2015-localization", {"gt_img_1.txt": f"{QUAD},a"}, {"ic15_img_1.txt": QUAD})["hmean"] == 1


def test_folders_tell_apart_images_with_one_name():
    truth = dataset_xml({"a/page.jpg": [(2, 3, 20, 10)], "b/page.jpg": []})
    assert metrics("evaltex", truth, {"out/a/res_page.txt": BOX, "out/b/res_page.txt": ""})["f_score"] == 1


@pytest.mark.parametrize("note", ["README.txt", "readme_first.txt", "method_explanation.txt", "train-log.txt"])
def test_a_note_is_no_image_in_truth_or_results(note):
    result = evaluate("icdar2015-localization", {"gt_img_1.txt": f"{QUAD},a", note: ""}, {"1.txt": QUAD, note: "Hi"})
    assert result.warnings == [f'Skipped 1 file named as a note or a log: "{note}".']


def test_results_are_not_taken_for_a_note_because_of_one_word():
    answers = {"log_reg.txt": "1,a", "results_log.txt": "2,b", "README.txt": "Hi"}
    assert metrics("classification", {"t.csv": "id,label\n1,a\n2,b"}, answers)["accuracy"] == 100


def test_xml_saved_as_text_is_read_as_xml():
    [content] = dataset_xml({"img_1.jpg": [(2, 3, 20, 10)]}).values()
    assert metrics("evaltex", {"gt_img_1.txt": BOX}, {"results.txt": content})["f_score"] == 1
