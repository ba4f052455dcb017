"""PDFs, pen strokes and text, as programs get them."""

import io
import re

import pikepdf
import pytest
from PIL import Image

from evaluation.formats.files import InputFile
from evaluation.programs.aliases import copy_as_aliases
from evaluation.programs.metadata import UnknownImage, without_metadata

INK = """<?xml version="1.0"?>
<!-- {label} -->
<ink xmlns="http://www.w3.org/2003/InkML" documentID="{label}">
  <traceFormat><channel name="X" type="decimal"/><channel name="Y" type="decimal"/></traceFormat>
  <annotation type="truth">{label}</annotation>
  <annotationXML><math xmlns="http://www.w3.org/1998/Math/MathML"><mi>{label}</mi></math></annotationXML>
  <trace id="0">1 2, 3 4</trace>
  <traceGroup brushRef="#red"><annotation type="truth">{label}</annotation>
    <traceGroup><trace id="1">5 6, 7 8</trace></traceGroup>
    <traceView traceDataRef="0"/>
  </traceGroup>
</ink>"""


def ink(label="invoice"):
    return INK.format(label=label).encode()


def pdf(label="invoice", colour="red", **options):
    """A scan, with its label wherever a tool might put it."""
    exif, scan, saved = Image.Exif(), io.BytesIO(), io.BytesIO()
    exif[270] = label
    Image.new("RGB", (8, 8), colour).save(scan, "JPEG", exif=exif, comment=label)
    document = pikepdf.new()
    page = document.add_blank_page()
    facts = {"Width": 8, "Height": 8, "BitsPerComponent": 8, "ColorSpace": pikepdf.Name.DeviceRGB}
    picture = document.make_stream(scan.getvalue(), Filter=pikepdf.Name.DCTDecode, Subtype=pikepdf.Name.Image, **facts)
    picture.Metadata = document.make_stream(label.encode())
    page.Resources = pikepdf.Dictionary(XObject=pikepdf.Dictionary(Scan=picture))
    page.Contents = document.make_stream(b"/Scan Do BT (Total: 12) Tj ET")
    page.Annots = [pikepdf.Dictionary(Subtype=pikepdf.Name.Text, Contents=label, Rect=[0, 0, 9, 9])]
    page.PieceInfo = pikepdf.Dictionary(Tool=label)
    document.docinfo["/Title"] = label
    document.attachments["truth.txt"] = pikepdf.AttachedFileSpec(document, label.encode())
    document.Root.Metadata = document.make_stream(label.encode())
    with document.open_outline() as outline:
        outline.root.append(pikepdf.OutlineItem(label, 0))
    document.save(saved, fix_metadata_version=False, **options)
    return saved.getvalue()


@pytest.mark.parametrize("make", [pdf, ink])
def test_no_byte_depends_on_the_label(make):
    assert without_metadata(make("invoice")) == without_metadata(make("a letter of complaint"))


def test_a_pdf_keeps_its_scan_and_its_text():
    document = pikepdf.open(io.BytesIO(without_metadata(pdf())))
    [page] = document.pages
    assert page.Contents.read_bytes() == b"/Scan Do BT (Total: 12) Tj ET"
    assert pikepdf.PdfImage(page.Resources.XObject.Scan).as_pil_image().getpixel((4, 4))[0] > 250


def test_a_filled_field_stays_on_its_page():
    document, saved = pikepdf.open(io.BytesIO(pdf())), io.BytesIO()
    look = document.make_stream(b"BT (Ada) Tj ET", BBox=[0, 0, 9, 9], Subtype=pikepdf.Name.Form)
    field = pikepdf.Dictionary(
        Subtype=pikepdf.Name.Widget, Rect=[0, 0, 9, 9], FT=pikepdf.Name.Tx, T="buyer", AP={"/N": look}
    )
    document.pages[0].Annots = [document.make_indirect(field)]
    document.Root.AcroForm = pikepdf.Dictionary(Fields=document.pages[0].Annots)
    document.save(saved, fix_metadata_version=False)
    shown = pikepdf.open(io.BytesIO(without_metadata(saved.getvalue())))
    forms = [part for _, part in shown.pages[0].Resources.XObject.items() if part.Subtype == "/Form"]
    assert [form.read_bytes() for form in forms] == [b"BT (Ada) Tj ET"]
    assert "/Annots" not in shown.pages[0]


@pytest.mark.parametrize(("name", "encoding"), [("a.inkml", "utf-8-sig"), ("a.xml", "utf-8"), ("a.xml", "utf-16")])
def test_ink_keeps_its_strokes_and_loses_their_grouping(name, encoding):
    assert without_metadata(ink().decode().encode(encoding), name).decode().splitlines()[3:] == [
        "</traceFormat>",
        '<trace id="0">1 2, 3 4</trace>',
        '<trace id="1" brushRef="#red">5 6, 7 8</trace>',
        "</ink>",
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.pdf", b"%PDF-1.7 and nothing after it"),
        ("a.pdf", pdf(encryption=pikepdf.Encryption(user="secret", owner="secret"))),
        ("a.inkml", ink()[:-9]),
        ("a.inkml", b"<strokes><label>invoice</label></strokes>"),
    ],
    ids=["cut PDF", "locked PDF", "cut ink", "other XML"],
)
def test_what_cannot_be_taken_apart_reaches_no_program(name, content):
    with pytest.raises(UnknownImage):
        without_metadata(content, name)


def test_text_that_starts_like_an_image_is_text():
    assert without_metadata(b"BMW made this car in 1987", "a.TXT") == b"BMW made this car in 1987"


def test_a_samples_files_share_its_alias(tmp_path):
    def file(name):
        return InputFile(name, 0, name[-8:].encode)

    beside = {"Eng/7": [file("Eng/p2.png"), file("Eng/7.JSON"), file("Eng/7.txt")]}
    [name] = copy_as_aliases({"Eng/7": file("Eng/p1.png")}, "seed", tmp_path / "shown", {"Eng/7": "Who?"}, beside)
    alias = re.fullmatch(r"(i[0-9a-f]{20})\.png", name)[1]
    assert {path.name.removeprefix(alias): path.read_text() for path in (tmp_path / "shown").iterdir()} == {
        ".png": "g/p1.png",
        ".2.png": "g/p2.png",
        ".json": "g/7.JSON",
        ".txt": "ng/7.txt",
        ".question.txt": "Who?",
    }
