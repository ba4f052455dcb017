import pytest

from evaluation.findings import Findings, Refusal
from evaluation.formats import xml
from evaluation.formats.files import InputFile
from evaluation.limits import Limits


def walk(content):
    data = content.encode() if isinstance(content, str) else content
    return xml.walk(InputFile("a.xml", len(data), lambda: data))


def tree(content, findings=None, **options):
    data = content.encode()
    return xml.read_tree(InputFile("a.xml", len(data), lambda: data), findings or Findings(), **options)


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
        ("text", "line 1: is not well-formed XML"),
        ("<!-- note -->", "is not well-formed XML"),
        ("<a>\n<b:c/></a>", "line 2.*prefix"),
        (" ", "is empty"),
        ('<!DOCTYPE a [\n<!ENTITY b "1">]><a x="&b;"/>', "line 2: declares an entity"),
    ],
)
@pytest.mark.parametrize("read", [texts, tree])
def test_faulty_document_is_refused_with_its_cause(read, document, message):
    with pytest.raises(Refusal, match=message):
        read(document)


def test_outside_dtd_is_not_read(tmp_path):
    (dtd := tmp_path / "a.dtd").write_text('<!ATTLIST a x CDATA "read"> not a DTD')
    found = [xml.attributes(element) for opens, _, element in walk(f'<!DOCTYPE a SYSTEM "{dtd}"><a/>') if opens]
    assert found == [{}]


def test_closed_elements_are_let_go():
    held = [len(element) for opens, tag, element in walk(f"<a>{'<b/>' * 100_000}</a>") if tag == "a" and not opens]
    assert held[0] < 20_000


@pytest.mark.parametrize("namespace", ["", 'xmlns="urn:page:2013"', 'xmlns="urn:page:2019"'])
def test_a_tree_is_searched_in_any_namespace_and_knows_its_lines(namespace):
    root = tree(f'<?xml version="1.0"?>\n<Page {namespace}>\n<Line>caf<!-- note -->é</Line></Page>')
    assert [(line.text, xml.line_of(line)) for line in root.iter("{*}Line")] == [("café", "line 3")]


def test_an_entity_of_an_outside_dtd_is_refused_in_xml_and_known_in_html():
    document = '<!DOCTYPE html SYSTEM "xhtml.dtd">\n<html><body><p>é&nbsp;b</p></body></html>'
    with pytest.raises(Refusal, match=r"line 2.*nbsp"):
        tree(document)
    assert tree(document, html=True).findtext(".//p") == "é\xa0b"


@pytest.mark.parametrize("html", [False, True])
def test_a_tree_too_deep_to_hold_is_refused_not_cut(html):
    with pytest.raises(Refusal, match="depth"):
        tree("<div>" * 3_000 + "</div>" * 3_000, html=html)


def test_the_elements_of_a_tree_count_towards_the_upload():
    with pytest.raises(Refusal, match="total_records"):
        tree("<a><b/><b></b></a>", Findings(Limits(total_records=2)))
