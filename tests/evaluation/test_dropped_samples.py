"""Answers for samples that a correction has dropped from the truth count for nothing, in every protocol."""

import numpy as np
import pytest
from msgspec import structs

from evaluation import pipeline
from evaluation.findings import Refusal
from evaluation.formats.files import Source
from evaluation.formats.names import SampleIndex
from evaluation.formats.table import write_table
from evaluation.registry import load_protocol
from tests.competitions.secrecy.labelled_files import CASES

LABELS = {f"img_{number}": number % 6 for number in range(1, 19)}
GUESSES = LABELS | {"img_2": 3, "img_7": 2, "img_9": 1}
DROPPED = ["img_1", "img_9"]


def kept(labels):
    return {name: label for name, label in labels.items() if name not in DROPPED}


@pytest.fixture
def written(tmp_path_factory):
    def write(files):
        folder = tmp_path_factory.mktemp("files")
        for name, content in files.items():
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return [Source(name, folder / name) for name in files]

    return write


@pytest.fixture
def evaluate(written):
    def under_corrected_truth(case, answers):
        protocol = load_protocol(case.protocol, case.options)
        truth, _ = pipeline.read_truth(protocol, written(case.truth(kept(LABELS))))
        return pipeline.evaluate(protocol, structs.replace(truth, dropped_samples=DROPPED), written(answers))

    return under_corrected_truth


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_an_entry_scores_as_if_it_had_left_the_dropped_samples_out(evaluate, case):
    whole, trimmed = (evaluate(case, case.answers(guesses)) for guesses in (GUESSES, kept(GUESSES)))
    # A file whose numbers must sum to 1 is rounded differently without them.
    expected = pytest.approx(trimmed.measures["all"].flattened(), rel=1e-4, nan_ok=True)
    assert whole.measures["all"].flattened() == expected
    assert 'Ignored the answers for 2 samples that the organizers have dropped: "img_1", "img_9".' in whole.warnings
    assert not any("Ignored" in warning or "No answer" in warning for warning in trimmed.warnings)


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_name_that_never_was_a_sample_is_still_refused(evaluate, case):
    with pytest.raises(Refusal, match='img_99" is not a sample'):
        evaluate(case, case.answers(GUESSES | {"img_99": 1}))


def test_an_entry_that_answers_dropped_samples_alone_is_refused(evaluate):
    with pytest.raises(Refusal, match="another split or task"):
        evaluate(CASES["classification"], CASES["classification"].answers(dict.fromkeys(DROPPED, 1)))


@pytest.mark.parametrize("with_labels", [True, False])
def test_a_matrix_with_no_names_loses_the_rows_of_dropped_images(evaluate, with_labels):
    def answers(guesses):
        values = [guesses[name] for name in (guesses if with_labels else sorted(guesses))]
        matrix = np.abs(np.subtract.outer(values, values)) + 1.5 * (1 - np.eye(len(values)))
        labels = {"labels.csv": write_table((name, label + 1) for name, label in guesses.items())}
        return {"distances.csv": write_table(matrix.tolist())} | (labels if with_labels else {})

    whole, trimmed = (evaluate(CASES["clamm-crisp"], answers(guesses)) for guesses in (GUESSES, kept(GUESSES)))
    assert whole.measures == trimmed.measures


def test_a_dropped_image_does_not_make_up_for_one_that_a_matrix_lacks(evaluate):
    guesses = {name: label for name, label in GUESSES.items() if name != "img_5"}
    with pytest.raises(Refusal, match='missing: "img_5"'):
        evaluate(CASES["clamm-crisp"], CASES["clamm-crisp"].answers(guesses))


def test_a_dropped_name_is_not_taken_for_its_namesake_in_another_folder():
    assert SampleIndex(["one/a.png"], ["two/a.png"]).find(["two/a.jpg", "one/a.jpg"]).tolist() == [1, 0]


def test_an_outside_scorer_gets_no_result_file_for_a_dropped_image(written):
    protocol = load_protocol("rrc-script")
    truth = protocol.truth_type(samples=[], files={"gt_img_2.txt": b""}, dropped_samples=["img_1"])
    answers, _ = pipeline.read_submission(protocol, written({"res_img_1.txt": "1", "res_img_2.txt": "2"}), truth)
    assert (truth.sample_names(), answers.files) == (["img_2"], {"res_img_2.txt": b"2"})
