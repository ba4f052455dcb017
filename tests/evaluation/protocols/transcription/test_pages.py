"""PAGE, ALTO and hOCR."""

import pytest

from evaluation import pipeline
from evaluation.findings import Refusal
from evaluation.registry import load_protocol
from tests.evaluation.running import metrics, written

NAMESPACE = "http://schema.primaresearch.org/PAGE/gts/pagecontent/2013-07-15"
ALTO = """<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#"><Layout><Page><PrintSpace><TextBlock>
<TextLine ID="l1"><String CONTENT="a"/><SP/><String CONTENT="b&amp;" SUBS_CONTENT="b&amp;c"/>
<HYP CONTENT="-"/></TextLine>
<TextLine ID="l2"><String CONTENT="c"><ALTERNATIVE>e</ALTERNATIVE></String></TextLine>
</TextBlock></PrintSpace></Page></Layout></alto>"""
HOCR = """<html xmlns="http://www.w3.org/1999/xhtml"><head><title>OCR</title></head><body><div class="ocr_page">
<p class="ocr_caption"><span class="ocr_line" id="l1"><span class="ocrx_word"><em>a</em></span><span class="ocrx_word">
  <span class="ocrx_cinfo">b</span>
  <span class="ocrx_cinfo">&amp;<span id="choice_1_1">8</span></span>
</span>-</span><span class="ocr_header" id="l2"><ins class="alt">c</ins><del class="alt">e</del></span></p>
</div></body></html>"""


def page(*parts):
    return f'<?xml version="1.0"?>\n<PcGts xmlns="{NAMESPACE}"><Page>\n' + "\n".join(parts) + "</Page></PcGts>"


def text(content, attributes=""):
    return f"<TextEquiv {attributes}><Unicode>{content}</Unicode></TextEquiv>"


def line(key, content):
    return f'<TextLine id="{key}">{text(content)}</TextLine>'


def region(key, *parts):
    return f'<TextRegion id="{key}">{"".join(parts)}</TextRegion>'


def order(*members):
    return f"<ReadingOrder><OrderedGroup>{''.join(members)}</OrderedGroup></ReadingOrder>"


def ref(key, index):
    return f'<RegionRefIndexed regionRef="{key}" index="{index}"/>'


def truth_of(files, **options):
    with written(files) as sources:
        return pipeline.read_truth(load_protocol("transcription", options), sources)


def read(files, **options):
    truth, warnings = truth_of(files, **options)
    return dict(zip(truth.samples, (" ".join(value.split()) for value in truth.values), strict=True)), warnings


PAGE = page(region("r", line("l1", "a b&amp;-"), line("l2", "c"), text("outdated")))
FILES = [("p.xml", PAGE), ("p.gt.txt", PAGE), ("p.xml", ALTO), ("p.hocr", HOCR), ("p.html", HOCR), ("p.xml", HOCR)]
REGIONS = [region(key, text(key)) for key in "abcd"]


@pytest.mark.parametrize(("name", "content"), FILES)
def test_each_format_gives_its_page_or_its_lines(name, content):
    assert read({name: content}) == ({"p": "a b&- c"}, [])
    assert read({name: content}, unit="line") == ({"p_l1": "a b&-", "p_l2": "c"}, [])


def test_formats_are_scored_against_each_other():
    assert metrics("transcription", {"p.xml": PAGE}, {"p.txt": "a b&\nc"})["cer"] == 1 / 7
    assert metrics("transcription", {"p.xml": ALTO}, {"r.tsv": "p_l2\tc\np_l1\ta b"}, unit="line")["cer"] == 2 / 6


def test_regions_follow_nested_groups_by_index_and_come_once():
    members = '<RegionRef regionRef="d"/><RegionRef regionRef="a"/>'
    inner = f'<UnorderedGroupIndexed index="9">{members}</UnorderedGroupIndexed>'
    listed = order(ref("b", 10), inner, ref("c", 2), ref("picture", 3), ref("c", 11))
    assert read({"p.xml": page(listed, *REGIONS)}) == ({"p": "c d a b"}, [])


@pytest.mark.parametrize("listed", ["", order()])
def test_with_no_reading_order_regions_are_in_file_order(listed):
    assert read({"p.xml": page(listed, *REGIONS)}) == ({"p": "a b c d"}, [])


def test_regions_that_the_order_leaves_out_get_one_warning_for_all_files():
    content = page(order(ref("b", 0)), region("blank"), *REGIONS)
    assert read({"p.xml": content, "q.xml": content}) == (
        {"p": "b", "q": "b"},
        ["Left out text that is in no text region of the reading order in 2 files, first in p.xml, line 5."],
    )


@pytest.mark.parametrize(
    ("readings", "chosen"),
    [
        ([text("a", 'index="10" conf="1"'), text("b", 'index="2"'), text("c")], "b"),
        ([text("a", 'conf="0.2"'), text("b", 'conf="0.7"')], "b"),
        ([text("a"), text("b")], "a"),
    ],
)
def test_one_of_several_readings_counts(readings, chosen):
    assert read({"p.xml": page(region("r", line("l", " "), *readings))})[0] == {"p": chosen}


@pytest.mark.parametrize(
    ("part", "unit", "warning"),
    [
        (region("s", f'<TextLine id="m"><Word>{text("w")}</Word></TextLine>'), "page", "Left out words"),
        (f"<TableRegion><TableCell>{line('m', 'w')}</TableCell></TableRegion>", "page", "Left out text"),
        (line("m", "w"), "page", "Left out text"),
        (region("s", text("w")), "line", "Left out regions"),
    ],
)
def test_no_text_is_left_out_silently(part, unit, warning):
    texts, [given] = read({"p.xml": page(region("r", line("l", "a")), part)}, unit=unit)
    assert list(texts.values()) == ["a"]
    assert given.startswith(warning)


def test_the_lines_of_a_page_stay_together_and_share_its_picture():
    truth, _ = truth_of({"p.gt.xml": PAGE, "q.xml": ALTO}, unit="line")
    assert (truth.clusters.tolist(), truth.image_names) == ([0, 0, 1, 1], ["p", "p", "q", "q"])


def test_an_exports_metadata_is_skipped():
    files = {"p.xml": PAGE, "METS.xml": '<mets xmlns="http://www.loc.gov/METS/"/>'}
    assert read(files) == ({"p": "a b&- c"}, ['Skipped 1 file of metadata: "METS.xml".'])


def test_one_refusal_locates_the_fault_of_each_file():
    files = {
        "a.xml": "<TEI/>",
        "b.html": "<p>Text</p>",
        "c.xml": page(region("r", line("l", "a")), region("s", text("a", 'index="x"'))),
        "d.xml": ALTO.replace('ID="l2"', ""),
        "e.xml": page(*REGIONS),
        "f.xml": PAGE.replace("Unicode", "PlainText"),
        "g.xml": ALTO.replace('CONTENT="c"', 'content="c"'),
    }
    with pytest.raises(Refusal) as raised:
        read(files, unit="line")
    assert str(raised.value).splitlines() == [
        'a.xml, line 1: has the root element "tei"; expected PAGE, ALTO or hOCR',
        'b.html: has no element of the class "ocr_page"; expected hOCR',
        'c.xml, line 4: found "x" as the index; expected a number',
        "d.xml, line 4: found a text line with no id; expected one, to name it by",
        "e.xml: has text in regions only; expected it in text lines, which are the samples",
        "f.xml, line 3: found a TextEquiv with text; expected it in a Unicode element",
        "g.xml, line 4: found a String with no CONTENT or in no TextLine; expected both",
    ]


def test_markup_neither_cuts_a_text_short_nor_joins_words():
    html = '<div class="ocr_page"><h1>a</h1><table><tr><td>b</td><td>c</td></tr></table></div>'
    assert read({"p.xml": page(region("r", text("a <i>b</i> c"))), "q.hocr": html})[0] == {"p": "a b c", "q": "a b c"}


@pytest.mark.parametrize("content", ['<span class="ocrx_word">a\x01</span>', "a<br>\x01"])
def test_a_control_character_in_hocr_is_located(content):
    hocr = f'<html><div class="ocr_page">\n<span class="ocr_line" id="l1">{content}</span></div></html>'
    with written({"page.hocr": hocr}) as sources, pytest.raises(Refusal, match="line 2: found a control character"):
        pipeline.read_truth(load_protocol("transcription"), sources)
