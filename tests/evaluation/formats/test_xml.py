import pytest

from evaluation.findings import Refusal
from evaluation.formats import xml
from evaluation.formats.files import InputFile


def walk(content):
    data = content.encode() if isinstance(content, str) else content
    return xml.walk(InputFile("a.xml", len(data), lambda: data))


def texts(content):
    return [(tag, element.text, xml.line_of(element)) for opens, tag, element in walk(content) if not opens]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("encoding", "declared"),
    [
        *((encoding, encoding) for encoding in ("UTF-8", "UTF-16", "ISO-8859-1", "GBK")),
        *(("utf-8", untrue) for untrue in ("UTF-16", "US-ASCII", "ANSI", "unicode_escape")),
        ("utf-8-sig", "ISO-8859-1"),
        ("utf-16", "UTF-8"),
    ],
)
def test_encoding_and_line_ends_change_nothing(encoding, declared, line_end):
    document = f'\n<?xml version="1.0" encoding="{declared}"?>\n<Word>caf<!-- note -->é</Word>'
    assert texts(document.replace("\n", line_end).encode(encoding)) == [("word", "café", "line 3")]


def test_a_declaration_over_two_lines_is_applied_just_once():
    document = '<?xml version="1.0"\n encoding="ISO-8859-1"?>\n<a>é</a>'
    assert texts(document.encode("latin-1")) == [("a", "é", "line 3")]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ("<a>\n<b>\n</a>", "a.xml, line 3: is not well-formed XML"),
        ("<a>\n<b/>", "is not well-formed XML"),
        ("<a>\n<b x=“1”/></a>", "line 2.*typographic quotes"),
        ('<a x="B&Q"/>', "write a & as &amp;"),
        ("<a>&nbsp;</a>", "nbsp"),
        ("<a/><a/>", "one root element"),
        (" ", "is empty"),
        ('<!DOCTYPE a [\n<!ENTITY b "1">]><a x="&b;"/>', "line 2: declares an entity"),
    ],
)
def test_faulty_document_is_refused_with_its_cause(document, message):
    with pytest.raises(Refusal, match=message):
        texts(document)


def test_outside_dtd_is_not_read(tmp_path):
    (dtd := tmp_path / "a.dtd").write_text('<!ATTLIST a x CDATA "read"> not a DTD')
    found = [xml.attributes(element) for opens, _, element in walk(f'<!DOCTYPE a SYSTEM "{dtd}"><a/>') if opens]
    assert found == [{}]


def test_closed_elements_are_let_go():
    held = [len(element) for opens, tag, element in walk(f"<a>{'<b/>' * 100_000}</a>") if tag == "a" and not opens]
    assert held[0] < 20_000
