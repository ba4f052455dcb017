import pickle
import tracemalloc
from random import Random

import numpy as np
import pytest
from click.testing import CliRunner
from msgspec import structs

from evaluation import pipeline
from evaluation.bases.files import FileProtocol
from evaluation.findings import Refusal
from evaluation.formats.each_file import FileError
from evaluation.limits import MEGABYTE, Limits
from evaluation.options import Options
from evaluation.packing import pack
from evaluation.programs.aliases import alias, aliased
from evaluation.protocol import Metric, Part, ScorerFault
from evaluation.registry import load_protocol
from portal.cli.scoring import score
from tests.evaluation.bases.ink import Ink, ink, page  # noqa: F401
from tests.evaluation.formats.packing import tarred
from tests.evaluation.running import evaluate, metrics, refusal, written
from tests.evaluation.scenes import zipped

pytestmark = pytest.mark.usefixtures("ink")
TRUTH = {"a_gt.png": page(2), "b_GT.bmp": page(6, "BMP")}


class Letters(FileProtocol):
    """Counts the true letters of each kind that the answer has too."""

    parts = (Part("Texts", (".txt",)),)
    metrics = (Metric("found", "Found"),)

    def read_file(self, file, findings):
        if "?" in (text := file.text()):
            raise FileError("found a question mark", f"column {text.index('?') + 1}")
        return text

    def groupings(self):
        return {"letter": ["a", "b"]}

    def tally(self, true, given):
        return {"letter": list(map("ab".index, true)), "found": [letter in (given or "") for letter in true]}

    def compute(self, totals):
        return {"found": totals["found"]}

    def breakdowns(self, totals):
        return {"by_letter": dict(zip(totals.names("letter"), totals.by("letter", "found"), strict=True))}


def scored(protocol, truth, answers, change=lambda truth: truth, subsets=None):
    with written(truth) as truth_sources, written(answers) as sources:
        return pipeline.evaluate(protocol, change(pipeline.read_truth(protocol, truth_sources)[0]), sources, subsets)


@pytest.mark.parametrize("name", ["b.png", "B.PNG", "res_b.png", "b_gt.png", "b.pred.png", "b_bin.png", "out/b.png"])
def test_a_file_is_paired_by_its_name_without_words_for_its_role(name):
    assert metrics("ink", TRUTH, {"a.png": page(2), "more.zip": zipped({name: page(4)})}) == {"recall": 6 / 8}


def test_a_missing_sample_is_tallied_with_no_answer():
    result = evaluate("ink", TRUTH, {"a.png": page(10)})
    assert result.measures["all"].metrics == {"recall": 2 / 8}
    assert result.warnings == [
        'No answer for 1 of 2 samples: "b". They score as wrong.',
        'Every pixel is ink. This concerns 1 file: "a.png".',
    ]


FAULTS = {
    'c.png: "c" is not a sample of this task': {"a.png": page(1), "c.png": page(1)},
    'a.png: "a" appears twice (first at a.bmp); expected it once': {"a.png": page(1), "a.bmp": page(1, "BMP")},
    "a.png: is 5 x 4 pixels; expected 10 x 4, the size of the picture": {"a.png": page(1, size=(5, 4))},
    "a.jpg: is a JPEG; expected a format that loses nothing": {"a.jpg": page(1, "JPEG"), "b.png": page(1)},
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_problem_names_its_file_in_scoring_and_in_a_check_that_cannot_open_the_truth(message):
    protocol = load_protocol("ink")
    with written(TRUTH) as truth_sources, written(FAULTS[message]) as sources, pytest.raises(Refusal) as checked:
        truth = pickle.loads(pickle.dumps(pipeline.read_truth(protocol, truth_sources)[0]))
        pipeline.read_submission(protocol, sources, truth)
    assert (refusal("ink", TRUTH, FAULTS[message]), str(checked.value)) == (message, message)


def test_a_check_without_truth_decodes_every_file():
    with written({"x.bmp": page(1, "BMP")[:-9]}) as sources, pytest.raises(Refusal, match=r"x\.bmp: cannot be decoded"):
        pipeline.read_submission(load_protocol("ink"), sources, None)


def test_the_total_of_pixels_binds_only_a_check_without_truth_and_before_any_is_decoded():
    truth, limits = {f"{name}.png": page(1, size=(1000, 600)) for name in "ab"}, {"total_megapixels": 1}
    assert metrics("ink", truth, truth, limits=limits) == {"recall": 1}
    cut_off = {name: content[:-40] for name, content in truth.items()}
    with written(cut_off) as sources, pytest.raises(Refusal, match=r"b\.png: found over 1 megapixels"):
        pipeline.read_submission(load_protocol("ink", {}, limits), sources, None)


def test_the_sample_file_has_each_image_in_its_true_size():
    truth, protocol = {"a.png": page(1, size=(7, 30)), "b.png": page(1, size=(1, 1))}, load_protocol("ink")
    with written(truth) as sources:
        files = protocol.sample_files_for(pipeline.read_truth(protocol, sources)[0])
    assert list(evaluate("ink", truth, files).scored.files) == [0, 1]


def test_rubric_score_decodes_each_file_once_and_still_checks_the_truth(tmp_path, monkeypatch):
    decoded, pixels = [], Ink.pixels
    monkeypatch.setattr(Ink, "pixels", lambda self, image: decoded.append(image) or pixels(self, image))
    truth, answers = tmp_path / "truth.zip", tmp_path / "a.png"
    answers.write_bytes(page(1))

    def run(second):
        truth.write_bytes(zipped({"a.png": page(2), "b.bmp": second}))
        return CliRunner().invoke(score, ["ink", "--truth", str(truth), str(answers)])

    assert 'Truth warning: Every pixel is ink. This concerns 1 file: "b.bmp".' in run(page(10, "BMP")).stderr
    assert len(decoded) == 3
    assert "b.bmp: in the truth: cannot be decoded" in run(page(10, "BMP")[:-9]).stderr


def test_truth_that_was_checked_before_is_read_without_decoding_it():
    protocol = load_protocol("ink")
    with written({"a.bmp": page(1, "BMP")[:-9]}) as sources:
        assert pipeline.read_truth(protocol, sources, check=False)[0].sizes == {0: (10, 4)}
        with pytest.raises(Refusal, match="cannot be decoded"):
            pipeline.read_truth(protocol, sources)


def test_answers_for_dropped_samples_are_not_read_and_aliases_are_paired():
    def closed(truth):
        return aliased(structs.replace(truth, dropped_samples=["c"]), "seed")

    answers = {f"{alias('seed', 'b')}.png": page(6), f"{alias('seed', 'c')}.png": b"no image"}
    result = scored(load_protocol("ink"), TRUTH, answers, closed)
    assert (result.measures["all"].metrics, list(result.scored.files)) == ({"recall": 6 / 8}, [1])


def test_truth_that_can_no_longer_be_read_is_no_fault_of_the_submission():
    protocol = load_protocol("ink")
    with written(TRUTH) as sources:
        truth, _ = pipeline.read_truth(protocol, sources)
    with written({"a.png": page(2)}) as sources, pytest.raises(ScorerFault, match="a_gt"):
        pipeline.evaluate(protocol, truth, sources)


def test_a_sample_is_known_by_its_pixels_in_any_format():
    protocol = load_protocol("ink")
    with written({"a.png": page(2), "b.bmp": page(2, "BMP"), "c.png": page(3)}) as sources:
        first, same, other = protocol.sample_truths(pipeline.read_truth(protocol, sources)[0])
    assert first == same != other


def test_a_sample_may_have_any_number_of_rows_in_groups():
    truth, answers = {"1.txt": "aab", "2.txt": "", "3.txt": "bbb"}, {"1.txt": "a", "2.txt": "a", "3.txt": "b"}
    subsets = {"first": np.array([True, True, False]), "last": np.array([False, False, True])}
    measures = scored(Letters(Options(), Limits()), truth, answers, subsets=subsets).measures
    assert [measures[name].breakdowns["by_letter"] for name in subsets] == [{"a": 2, "b": 0}, {"a": 0, "b": 3}]


def test_the_problems_of_all_files_are_listed_with_their_places():
    with pytest.raises(Refusal) as raised:
        scored(Letters(Options(), Limits()), {"1.txt": "a", "2.txt": "b"}, {"1.txt": "?", "2.txt": "a?"})
    assert str(raised.value) == "1.txt, column 1: found a question mark\n2.txt, column 2: found a question mark"


@pytest.mark.parametrize(("name", "packed"), [("pages.zip", zipped), ("pages.tar", tarred)])
def test_files_are_neither_in_memory_together_nor_stored_again(name, packed):
    # Noise after the pixels keeps each file at 0.25 MB, however it is compressed.
    pages = {name: packed({f"{number}.png": page(2) + Random(number).randbytes(2**18) for number in range(120)})}
    metrics("ink", {"a.tar": tarred(TRUTH)}, TRUTH)  # Imports the readers.
    tracemalloc.start()
    try:
        result = evaluate("ink", pages, pages)
        assert tracemalloc.get_traced_memory()[1] < 10 * MEGABYTE
    finally:
        tracemalloc.stop()
    assert (result.measures["all"].metrics, len(pack(result.scored)) < 10_000) == ({"recall": 1}, True)
    assert Ink(Options(), Limits()).given_content(result.scored, 7).sum() == 8


class ReadsOnlyTheFirst(Ink):
    def read_submission(self, files, truth, findings):
        return {0: super().read_submission(files, truth, findings)[0]}


class ScoresOnlyTheFirst(Ink):
    def score(self, truth, answers):
        return super().score(truth, {0: answers[0]})


@pytest.mark.parametrize("declared", [ReadsOnlyTheFirst, ScoresOnlyTheFirst])
def test_a_subclass_may_read_or_score_in_its_own_way(declared):
    protocol = declared(Options(), declared.limits_type())
    with written(TRUTH) as sources:
        result = pipeline.evaluate(protocol, pipeline.read_truth(protocol, sources)[0], sources)
    assert result.measures["all"].metrics == {"recall": 2 / 8}
