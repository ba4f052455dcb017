"""Result pages cut a line out of its page's picture."""

import io

import pytest
from PIL import Image

from evaluation.formats.files import InputFile
from evaluation.reports import pages
from evaluation.reports.folder import PictureFiles
from tests.evaluation.reports.reading import report_on

PAGE = """<PcGts><Page imageWidth="400" imageHeight="600"><TextRegion><TextLine id="l">
<Coords points="100,200 300,205 300,240 100,235"/><TextEquiv><Unicode>a</Unicode></TextEquiv>
</TextLine></TextRegion></Page></PcGts>"""
ALTO = """<alto><Page WIDTH="40" HEIGHT="60">
<TextLine ID="l" HPOS="10.0" VPOS="20" WIDTH="20" HEIGHT="4"><String CONTENT="a"/></TextLine></Page></alto>"""
HOCR = """<html><div class="ocr_page" title='image "p1.png"; bbox 0 0 400 600'>
<span class="ocr_line" id="l" title="bbox 100 200 300 240; baseline 0 -3">a</span></div></html>"""


def shown(truth, picture, name="p.png"):
    report = report_on("transcription", {"p.xml": truth}, {"r.tsv": "p_l\ta"}, unit="line")
    buffer = io.BytesIO()
    picture.save(buffer, "PNG")
    pictures = PictureFiles.by_name([InputFile(name, buffer.tell(), buffer.getvalue)], report.samples.truth)
    return Image.open(io.BytesIO(pages.image(report, pictures, 0, "picture"))).convert("L")


@pytest.mark.parametrize("truth", [PAGE, ALTO, HOCR])
def test_a_line_is_cut_from_a_page_of_any_scale_with_a_margin(truth):
    page = Image.new("L", (200, 300), "white")
    page.paste("black", (50, 100, 150, 120))
    line = shown(truth, page)
    assert (line.size, line.point(lambda value: value < 128).getbbox()) == ((106, 26), (3, 3, 103, 23))


def test_a_picture_of_the_line_alone_is_left_whole():
    assert shown(PAGE, Image.new("L", (400, 80)), "p_l.png").size == (400, 80)


@pytest.mark.parametrize(
    ("given", "faulty"), [('"400"', '""'), ("points", "dots"), (",2", ",92"), ("100,", "9" * 400 + ",")]
)
def test_a_line_with_no_usable_box_shows_its_page(given, faulty):
    assert shown(PAGE.replace(given, faulty), Image.new("L", (400, 600))).size == (400, 600)
