"""The views that protocols share, and what pages say where a sample has no score."""

import io
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from jinja2 import PackageLoader
from lxml import html
from PIL import Image, ImageColor

from evaluation import registry
from evaluation.formats.files import InputFile
from evaluation.pipeline import Measures
from evaluation.protocol import Protocol, Scored, Truth
from evaluation.reports import pages
from evaluation.reports.folder import PictureFiles
from evaluation.reports.images import ERROR_COLOURS, ImageDifference
from evaluation.reports.report import Query, Report, Samples, SideBySideReport
from evaluation.reports.summaries import confusions
from evaluation.reports.views import TextDifference
from evaluation.tallies import Tallies
from portal.cli import main
from tests.evaluation.reports.ink import install, page_of
from tests.evaluation.reports.reading import ADDRESSES, cells, every_page, listed, report_on, rows, texts
from tests.portal.cli.test_reporting import broken_links

TRUTH = {"a.png": page_of("##.."), "b.png": page_of("#..."), "blank.png": page_of("....")}
ANSWERS = {"a.png": page_of("#.#."), "b.png": page_of("#...")}


@pytest.fixture
def ink(tmp_path, monkeypatch):
    install(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}:{Path(__file__).parents[3]}", prepend=":")
    registry._entry_points.cache_clear()
    yield
    registry._entry_points.cache_clear()


def pixels(png):
    return list(map(tuple, np.asarray(Image.open(io.BytesIO(png)).convert("RGBA"))[0].tolist()))


def looks(png):
    """Of the first row of a map of errors."""
    names = {ImageColor.getcolor(colour, "RGBA"): look.value for look, colour in ERROR_COLOURS.items()}
    return [names[pixel] for pixel in pixels(png)]


def test_label_map_tells_a_wrong_class_from_no_answer_and_from_unscored_pixels():
    truth, answer = np.array([[0, 0, 1, 1, 255]], np.uint8), np.array([[0, 1, 0, -1, 0]])
    view = ImageDifference((5, 1), lambda: truth, lambda: answer, {"Text": "red", "Figure": "blue"}, None, True)
    assert looks(view.image("errors", small=False)) == ["right", "flawed", "flawed", "missed", "ignored"]
    assert list(view.legend.values()) == ["Right", "Missed", "Wrong class", "Not scored"]
    assert pixels(view.image("truth", small=False))[1:3] == [(255, 0, 0, 255), (0, 0, 255, 255)]


def test_more_classes_than_a_palette_holds_keep_their_colours():
    labels, classes = np.array([[299]]), {str(code): f"#00{code:04x}" for code in range(300)}
    view = ImageDifference((1, 1), lambda: labels, lambda: labels, classes)
    assert pixels(view.image("answer", small=False)) == [(0, 1, 43, 255)]


def test_missing_answer_misses_the_ink_alone_and_a_small_map_is_small():
    ink = np.tile([True, False], (1000, 1000))
    view = ImageDifference((2000, 1000), lambda: ink, lambda: None)
    assert looks(view.image("errors", small=False))[:2] == ["missed", "plain"]
    assert Image.open(io.BytesIO(view.image("errors", small=True))).size == (400, 200)


def test_pages_read_no_file(ink):
    report = report_on("ink", TRUTH, ANSWERS)
    # `report_on` has deleted the files.
    assert html.fromstring(str(every_page(SideBySideReport(report, report))[0])).xpath("//img/@src")[:2] == [
        "/images/0/0/small-0-errors",
        "/images/1/0/small-0-errors",
    ]


def test_offline_report_holds_just_the_images_that_it_links_to(ink, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, files in {"truth": TRUTH, "answers": ANSWERS}.items():
        Path(folder).mkdir()
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
    common = ["--truth", "truth", "answers", "--report-samples", "1", "--report"]
    assert CliRunner().invoke(main, ["score", "ink", *common, "out"]).exit_code == 0
    made = {path.stem for path in Path("out/images").iterdir()}
    assert made == {"0-small-0-errors", "0-full-0-errors", "0-full-0-truth", "0-full-0-answer"}
    assert looks(Path("out/images/0-full-0-errors.png").read_bytes()) == ["right", "missed", "wrong", "plain"]
    assert CliRunner().invoke(main, ["score", "ink-notes", "--images", "truth", *common, "notes"]).exit_code == 0
    assert Path("notes/images/2-thumbnail.jpg").exists()
    assert broken_links("out") == broken_links("notes") == set()


def test_grid_other_samples_and_a_protocols_own_view_are_drawn_as_text_from_chosen_samples(ink):
    page = pages.sample(report_on("ink-notes", TRUTH, ANSWERS, without={"b"}), ADDRESSES, ["Method"], Query(), 0)
    assert texts(page, "//td[@colspan=2] | //td[@class='look-wrong']") == ["Total", "✕ <b>9</b>"]
    assert texts(page, "//li/a") == ["blank"]
    assert texts(page, "//p[@class='remark']") == ["a: <i>Faded</i>"]


def test_long_texts_are_cut_into_lines_that_align():
    view = TextDifference("one\ntwo three\nfour\nfive", "one\nto thre four\nfive")
    lines = [tuple("".join(stretch[side] for stretch in line) for side in (0, 1)) for line in view.lines()]
    assert lines == [("one\n", "one\n"), ("two three\nfour\n", "to thre four\n"), ("five", "five")]
    assert view.excerpt() == view.lines()[1]
    assert len(TextDifference("word " * 33, "word " * 33).lines()) == 3
    assert TextDifference("", "").lines() == [[]]


def test_confusions_take_counts_of_pixels_from_chosen_samples():
    true, answered, samples = np.array([[0, 0, 1, 1], [0, 1, -1, 0], [0, 0, 0, 1]])
    names = ["Text", "Figure", "None"]
    matrix = confusions(true, answered, samples, np.array([True, False]), names.__getitem__, np.array([9.0, 3, 2, 7]))
    assert cells(matrix) == {("Text", "Text"): "9", ("Text", "Figure"): "3", ("Figure", "None"): "2"}


def test_undefined_score_is_neither_worst_nor_best_nor_a_tie(ink):
    report = report_on("ink", TRUTH, ANSWERS)
    assert (listed(report), listed(report, sort="best-first")) == (["a", "b", "blank"], ["b", "a", "blank"])
    assert report.sides[0].verdict(2).text == "Recall undefined"
    assert report.summary[0].note == "It is undefined on 1 page."
    pair = SideBySideReport(report, report_on("ink", TRUTH, TRUTH))
    assert rows(pair.summary[0]) == [["A does better", "0"], ["B does better", "1"], ["They tie", "1"]]


def test_entry_that_is_equally_good_everywhere_has_no_worst_samples(ink):
    perfect = report_on("ink", TRUTH, TRUTH)
    for report in (perfect, SideBySideReport(perfect, perfect)):
        assert texts(every_page(report)[0], "//h2")[-1] == "Some of the pages"


def test_scores_of_the_whole_set_give_no_tie_and_no_worst_samples():
    protocol = registry.load_protocol("codabench-program", {"columns": "score"})
    # As for a plug-in that has no result pages of its own.
    protocol.explanation = Protocol.explanation
    samples = Samples(Truth(samples=["a", "b"]), np.ones(2, bool))
    perfect, useless = (Report.of(protocol, samples, Scored(Tallies({})), Measures({"score": n}, {})) for n in (1, 0))
    for report in (useless, SideBySideReport(perfect, useless)):
        overview, *_, sample = drawn = every_page(report)
        assert (list(report.orders), texts(overview, "//h2")) == (["name"], ["Some of the samples"])
        assert "no result for this sample alone" in sample
        assert not any("They tie" in page for page in drawn)
    assert "only their totals can be compared" in overview


def test_samples_share_a_picture_offline():
    class Questions(Truth, kw_only=True):
        image_names: list[str]

    truth = Questions(samples=["1", "2", "3"], image_names=["form.png", "lost.png", "form.png"])
    pictures = PictureFiles.by_name([InputFile("scans/form.png", 1, lambda: b"")], truth)
    assert list(map(pictures.has, range(3))) == [True, False, True]


def test_sample_does_not_get_the_picture_of_its_namesake_in_another_folder():
    pictures = PictureFiles.by_name([InputFile("Eng/1.png", 1, lambda: b"")], Truth(samples=["Hin/1.png", "Eng/1.png"]))
    assert list(map(pictures.has, range(2))) == [False, True]


def test_every_template_of_the_reports_ends_in_jinja():
    assert {Path(name).suffix for name in PackageLoader("evaluation.reports").list_templates()} == {".jinja"}
