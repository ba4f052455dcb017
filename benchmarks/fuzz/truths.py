"""Small truth files in the formats that no generator writes, for the fuzzer to start from."""

import gzip
import io
import tarfile
from collections.abc import Mapping
from typing import NamedTuple

from PIL import Image

from tests.evaluation.scenes import zipped

WORD = b'{"transcription": "WORD", "oov": true, "vertices": [[10, 10], [90, 10], [90, 30], [10, 30]]}'
QUADS = b'10,10,90,10,90,30,10,30,"WORD"\n0,40,50,40,50,60,0,60,###\n'
BOXES = (
    b'<dataset><image name="img_1.jpg"><size width="160" height="120"/><region><object x="20" y="20" width="50" '
    b'height="30"/><object x="80" y="22" width="60" height="30" reject="true"/></region></image></dataset>'
)
SHEET = (
    b'<worksheet><sheetData><row r="1"><c r="A1" t="str"><v>id</v></c><c t="inlineStr"><is><t>label</t></is></c></row>'
    b'<row><c r="A2"><v>1</v></c><c r="B2" s="0"><v>2</v></c></row></sheetData></worksheet>'
)
PAGE = (
    b'<PcGts><Page imageWidth="90" imageHeight="60"><ReadingOrder><OrderedGroup><RegionRefIndexed index="0" '
    b'regionRef="r"/></OrderedGroup></ReadingOrder><TextRegion id="r"><TextLine id="l"><Coords points="1,2 80,20"/>'
    b'<Word><TextEquiv conf="0.5"><Unicode>a</Unicode></TextEquiv></Word><TextEquiv index="1"><Unicode>a word'
    b"</Unicode></TextEquiv></TextLine></TextRegion></Page></PcGts>"
)
ALTO = (
    b'<alto><Layout><Page WIDTH="90" HEIGHT="60"><TextBlock><TextLine ID="l" HPOS="1" VPOS="2" WIDTH="70" HEIGHT="9">'
    b'<String CONTENT="a"/><SP/><String CONTENT="wo"/><HYP CONTENT="-"/></TextLine></TextBlock></Page></Layout></alto>'
)
HOCR = (
    b'<html><body><div class="ocr_page" title="bbox 0 0 90 60"><p><span class="ocr_line" id="l" title="bbox 1 2 80 20">'
    b'<span class="ocrx_word">a<span id="choice_1">o</span></span> <del>x</del>word<br></span></p></div></body></html>'
)
TABLE = b'<table><thead><tr><th colspan="2"><b>A</b></th></tr></thead><tr><td rowspan="1">1</td><td></td></tr></table>'
PUBTABNET = (
    b'{"filename": "a.png", "html": {"structure": {"tokens": ["<tr>", "<td", " colspan=\\"2\\"", ">", "</td>", '
    b'"</tr>"]}, "cells": [{"tokens": ["<b>", "1", "</b>"]}]}}\n'
)
COCO_OBJECTS = (
    b'[{"image_id": 1, "category_id": 1, %(more)b, "bbox": [2, 2, 6, 4], "segmentation": [[2, 2, 8, 2, 8, 6]]}, '
    b'{"image_id": 1, "category_id": 1, %(more)b, "segmentation": {"size": [10, 12], "counts": [20, 30, 70]}}, '
    b'{"image_id": 1, "category_id": 1, %(more)b, "segmentation": {"size": [10, 12], "counts": "d0n0V2"}}]'
)
COCO = (
    b'{"images": [{"id": 1, "file_name": "a.jpg", "width": 12, "height": 10}], "categories": [{"id": 1, "name": "a"}], '
    b'"annotations": %b}' % (COCO_OBJECTS % {b"more": b'"area": 12, "iscrowd": 0'})
)
COCO_RESULTS = {"results.json": COCO_OBJECTS % {b"more": b'"score": 0.5'}}
POLYGON = b'{"points": [[10, 10], [50, 5], [90, 10], [90, 30], [10, 30]], "transcription": "A", "illegibility": false}'
QUESTIONS = b'{"data": [{"questionId": 1, "question": "Who?", "image": "a.png", "answers": ["A", "B"], "docId": 3}]}'
WRITERS = b"id,label\na,1\nb,1\nc,2\nd,2\n"
IMAGE_FORMATS = ("PNG", "BMP", "TIFF", "GIF", "PPM", "WEBP", "JPEG")


class Seed(NamedTuple):
    """`results` are for a protocol whose truth is no valid answer."""

    protocol: str
    name: str
    content: bytes
    options: Mapping[str, str] = {}
    results: Mapping[str, bytes] = {}


def mask(kind: str, mode: str = "1", white: int | str = "white") -> bytes:
    image, saved = Image.new(mode, (24, 16)), io.BytesIO()
    image.paste(white, (2, 2, 14, 9))
    image.save(saved, kind, lossless=True)
    return saved.getvalue()


def tarred(name: str, content: bytes) -> bytes:
    entry = tarfile.TarInfo(name)
    entry.size = len(content)
    return entry.tobuf() + content.ljust(2 * tarfile.BLOCKSIZE, b"\0")


TRUTHS = (
    Seed("oov-end-to-end", "truth.json", b'[{"image_id": 1, "text": [%b]}]' % WORD),
    Seed("oov-cropped-words", "truth.json", b'[{"text_id": 1, "image_id": "a", "transcription": "WORD", "oov": true}]'),
    Seed("icdar2015-localization", "gt_img_1.txt", QUADS),
    Seed("icdar2015-end-to-end", "gt_img_1.txt", b"x1,y1,x2,y2,x3,y3,x4,y4,text\n" + QUADS),
    Seed("clamm-crisp", "truth.csv", b"FILENAME;SCRIPT_TYPE\na.tif;1\nb.tif;Caroline\nc.tif;2\n"),
    Seed("clamm-fuzzy", "truth.csv", b"1,1,2\n2,1\n3,3,2\n"),
    Seed("cvsi", "EngHinBen.txt", b"D:\\a.jpg | Eng\nb.jpg | Hin\n"),
    Seed("classification", "truth.csv", b',id,label\n0,1,letter\n1,2,"a, b"\n'),
    Seed("classification", "truth.zip", zipped({"set/truth.csv": b"id,label\n1,a\n2,b\n"})),
    Seed("classification", "truth.tar", tarred("sét/truth.csv", b"id,label\n1,a\n2,b\n")),
    Seed("classification", "truth.csv.gz", gzip.compress(b"id,label\n1,a\n2,b\n")),
    Seed("classification", "truth.json", b'{"1": "a", "2": {"label": 3}}'),
    Seed("classification", "truth.jsonl", b'{"id": 1, "label": "a", "p": [1, 2]}\n{"id": 2, "label": "b"}\n'),
    Seed("classification", "truth.xlsx", SHEET),
    Seed("clamm-fuzzy", "truth.json", b'{"a.tif": [1, 2], "b.tif": [3, 1]}'),
    Seed("clamm-crisp", "truth.xlsx", SHEET),
    Seed("oov-cropped-words", "truth.json", b'{"all": [{"text_id": 1, "transcription": "WORD", "oov": "1"}]}'),
    Seed(
        "oov-cropped-words", "truth.csv", "text_id,transcription,oov,image_id\n1,中文,0,1\n2,A,true,1\n".encode("gbk")
    ),
    Seed("evaltex", "truth.xml", BOXES),
    Seed("evaltex", "gt_img_1.txt", b',left,top,right,bottom,text\n0,20,20,99,49,"WORD"\n'),
    Seed("evaltex", "gt_img_1.txt", b'20, 20, 99, 49, "WORD"\n20 70 60 90 "###"\n'),
    Seed("evaltex", "img_1.png", mask("PNG")),
    *(
        Seed("transcription", name, content, {"unit": unit})
        for name, content in {"page.xml": PAGE, "alto.xml": ALTO, "page.hocr": HOCR}.items()
        for unit in ("line", "page")
    ),
    Seed("transcription", "truth.txt", 'a one word\nb "two", é\n'.encode(), {"characters": "graphemes"}),
    Seed("transcription", "truth.xlsx", SHEET),
    Seed("table-structure", "a.html", TABLE),
    Seed("table-structure", "truth.jsonl", PUBTABNET),
    *(Seed("object-detection", "truth.json", COCO, {"shape": shape}, COCO_RESULTS) for shape in ("box", "mask")),
    Seed("text-spotting", "truth.json", b'{"gt_1": [%b]}' % POLYGON),
    Seed("text-spotting", "truth.txt", b"a.jpg\t[%b]\n" % POLYGON),
    Seed("text-localization", "1.txt", b"10,10,50,5,90,10,90,30,10,30,####WORD\n"),
    Seed("question-answering", "truth.json", QUESTIONS),
    Seed("question-answering", "truth.csv", b'questionId,answers,answer_type\n1,"[""a"", ""b""]",list\n2,c,\n'),
    Seed("key-information", "a.txt", b'{"total": 9.0, "items": [{"name": "A", "paid": true}, {"name": null}]}'),
    Seed(
        "retrieval",
        "truth.csv",
        WRITERS,
        {"answers": "vectors"},
        {"r.json": b'{"a":[1,0],"b":[1,1],"c":[0,1],"d":[-1,2]}'},
    ),
    Seed(
        "retrieval",
        "truth.xlsx",
        SHEET.replace(b"</sheetData>", b"<row><c><v>2</v></c><c><v>2</v></c></row></sheetData>"),
    ),
    *(Seed("binarization", f"a.{kind.lower()}", mask(kind, "L")) for kind in IMAGE_FORMATS),
    *(Seed("segmentation", f"a.{kind.lower()}", mask(kind, "L", 1)) for kind in ("PNG", "BMP", "TIFF", "PPM")),
    *(
        Seed("segmentation", f"a.{kind.lower()}", mask(kind, "RGB"), {"classes": "paper=#000000,text=#ffffff"})
        for kind in ("TIFF", "GIF", "WEBP")
    ),
)
