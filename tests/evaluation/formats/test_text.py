import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation.findings import Findings, Problem, Refusal
from evaluation.formats.files import InputFile
from evaluation.formats.text import ENCODINGS, all_cleaned, checked_encoding, cleaned, decode
from tests.evaluation.running import metrics, refusal
from tests.evaluation.scenes import zipped

WORDS = {"gbk": "中文图书", "windows-1251": "Привет", "cp932": "表示、ソ", "windows-1252": "café", "utf-16-be": "é"}


def problem(data, encoding=""):
    with pytest.raises(Refusal) as raised:
        decode(data, "a.txt", encoding)
    [found] = raised.value.problems
    return found


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", ["", "a", "“café” €5\r\n"])
def test_common_encodings_give_the_same_text(encoding, text):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(("encoding", "word"), WORDS.items())
def test_other_bytes_are_refused_with_their_line_in_the_encodings_that_fit(encoding, word):
    found = problem(f"1,{word}\r\n2,b".encode(encoding))
    assert (found.file, found.where, found.decodings[encoding]) == ("a.txt", "line 1", f"1,{word}")
    assert "save the file as UTF-8, or state its encoding" in found.message


@pytest.mark.parametrize(("encoding", "word"), WORDS.items())
def test_a_stated_encoding_covers_each_file_that_is_not_utf_8(encoding, word):
    truth = {"truth.csv": f"id,label\n1,{word}\n2,{word}\n3,{word}"}
    files = {"a.csv": f"1,{word}".encode(encoding), "b.csv": f"2,{word}", "c.csv": f"3,{word}".encode("utf-16")}
    assert metrics("classification", truth, {"all.zip": zipped(files)}, encoding=encoding)["accuracy"] == 100


def test_a_stated_encoding_covers_the_word_list(tmp_path):
    (tmp_path / "words.txt").write_text("да", encoding="windows-1251")
    truth = {"t.json": '[{"text_id": 1, "transcription": "да"}, {"text_id": 2, "transcription": "нет"}]'}
    answers = {"a.json": '[{"text_id": 1, "transcription": "да"}]'}
    options = {"alphabet": "", "vocabulary": str(tmp_path / "words.txt")}
    scores = metrics("oov-cropped-words", truth, answers, encoding="windows-1251", **options)
    assert (scores["iv_crw"], scores["oov_crw"]) == (100, 0)
    assert "option vocabulary, line 1: found the byte 0xE4" in refusal("oov-cropped-words", truth, answers, **options)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_one_cut_letter_is_refused_at_its_line(line_end):
    found = problem(f"é{line_end}{line_end}3,café".encode()[:-1])
    assert str(found).startswith('a.txt, line 3: found the byte 0xC3 after "3,caf", which is not valid UTF-8')
    assert "gbk" not in found.decodings


def test_a_long_line_is_shown_around_the_bad_byte():
    shown = problem(('"a", ' * 999 + "中文" + ', "b"' * 999).encode("gbk")).decodings["gbk"]
    assert '"a", 中文, "b"' in shown and len(shown) == 101


def test_bytes_that_are_not_in_the_stated_encoding_are_refused():
    found = problem("a\nя\n".encode("windows-1251"), "gbk")
    assert (found.where, found.decodings["windows-1251"]) == ("line 2", "я")
    assert "not valid GBK" in found.message


@pytest.mark.parametrize("data", ["é".encode("utf-8-sig") + b"\xd6\xd0", "ab".encode("utf-16")[:-1]])
def test_a_byte_order_mark_outranks_the_stated_encoding(data):
    found = problem(data, "gbk")
    assert "though the file is marked so" in found.message and not found.decodings


@pytest.mark.parametrize("encoding", ["", "windows-1252"])
def test_nul_characters_are_refused_wherever_they_stand(encoding):
    found = problem(b"a\n" * 300_000 + b"\0", encoding)
    assert (found.where, found.message[:18]) == ("line 300001", "has NUL characters")


@pytest.mark.parametrize(
    ("declared", "encoding"), [("GB2312", "gbk"), ("UTF-16", "utf-16-le"), ("UTF-16", "utf-16-be")]
)
def test_xml_is_read_as_it_declares_even_if_its_bytes_could_be_utf_8(declared, encoding):
    document = f"<?xml version='1.0' encoding='{declared}'?><a>图</a>"
    assert decode(document.encode(encoding), encoding="windows-1251") == document


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"caf\xe9 \x80", "café €"),
        (b"\xef\xbb\xbfcaf\xe9", "café"),
        (b"\xc3\xa9 \xc3", "Ã© Ã"),
        (b'<?xml encoding="UTF-8"?>\xe9', '<?xml encoding="UTF-8"?>é'),
        (b'<?xml encoding="ISO-8859-1"?>\xc3\xa9', '<?xml encoding="ISO-8859-1"?>é'),
        (b"\x81\x8d\x8f\x90\x9d", "\x81\x8d\x8f\x90\x9d"),
    ],
)
def test_files_recorded_as_windows_1252_stay_readable(data, text):
    assert decode(data, encoding="windows-1252") == text


@pytest.mark.parametrize(
    ("name", "kept"),
    [*zip(ENCODINGS, ENCODINGS, strict=True), (" CP1252 ", "windows-1252"), ("KOI8_R", "koi8-r"), ("", "")],
)
def test_an_encoding_is_kept_under_one_name(name, kept):
    assert checked_encoding(name) == kept


@pytest.mark.parametrize("name", ["rot13", "base64", "zip", "unicode_escape", "idna", "undefined", "ansi?", "a\0"])
def test_what_is_no_text_encoding_cannot_be_stated(name):
    with pytest.raises(ValueError, match="is not a text encoding"):
        checked_encoding(name)


def test_a_problem_without_decodings_leaves_them_out_of_its_json():
    assert msgspec.to_builtins(Problem("a", "b", "c")) == {"file": "a", "where": "b", "message": "c"}


def test_text_is_composed_and_stripped():
    assert cleaned("\xa0cafe\u0301 au lait\t") == "café au lait"


@given(st.lists(st.text("e\u0301é \u212b\u1100\u1161")))
def test_a_column_is_cleaned_as_its_cells_are(texts):
    assert all_cleaned(texts) == [cleaned(text) for text in texts]


PIECES = [b"a", b"\n", b"\r", b"\0", b"\x1a", b"\\", b"\\uFEff", b"\xef\xbb\xbf", b"\xc3\xa9", b"\xe9", b"+AOk-"]


@given(st.lists(st.sampled_from(PIECES), max_size=4).map(b"".join), st.sampled_from(["", "windows-1252", "utf-16-le"]))
def test_a_file_read_as_utf8_gives_what_its_text_does(data, encoding):
    def outcome(read):
        file, findings = InputFile("a.json", len(data), lambda: data, encoding=encoding), Findings()
        try:
            content = read(file)
        except Refusal as refusal:
            return refusal.problems
        file.reader.warn(findings)
        return content, findings.warnings

    assert outcome(InputFile.utf8) == outcome(lambda file: file.text().encode())
