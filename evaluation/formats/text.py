"""From bytes to text, and text as it is compared and written. An encoding is never guessed."""

import codecs
import re
from collections.abc import Sequence
from contextlib import suppress
from unicodedata import is_normalized, normalize

from anyascii import anyascii

from evaluation.findings import Problem, Refusal, printable, quoted

SPLIT_CHARACTERS = 100_000
WHOLE_WORDS = re.compile(rf".{{1,{SPLIT_CHARACTERS}}}\S*+", re.DOTALL)
WINDOWS_1252 = "windows-1252"
# The ones to offer. Windows saves the supersets cp932, cp949 and cp950 under the names of the standards.
ENCODINGS = {
    WINDOWS_1252: "Western European (Windows-1252)",
    "windows-1250": "Central European (Windows-1250)",
    "windows-1251": "Cyrillic (Windows-1251)",
    "windows-1253": "Greek (Windows-1253)",
    "windows-1254": "Turkish (Windows-1254)",
    "windows-1255": "Hebrew (Windows-1255)",
    "windows-1256": "Arabic (Windows-1256)",
    "windows-1257": "Baltic (Windows-1257)",
    "windows-1258": "Vietnamese (Windows-1258)",
    "cp874": "Thai (Windows-874)",
    "gbk": "Chinese, simplified (GBK)",
    "cp950": "Chinese, traditional (Big5)",
    "cp932": "Japanese (Shift JIS)",
    "euc-jp": "Japanese (EUC-JP)",
    "cp949": "Korean (EUC-KR)",
    "mac-roman": "Western European (Mac)",
    "utf-16-le": "UTF-16 without a byte order mark, little-endian",
    "utf-16-be": "UTF-16 without a byte order mark, big-endian",
}
# Python counts these among its text encodings, but they are escapes, or differ from machine to machine.
NOT_FOR_FILES = {"charmap", "idna", "mbcs", "oem", "punycode", "raw-unicode-escape", "unicode-escape", "utf-7"}
# Byte order marks, and the start of an XML declaration in UTF-16. UTF-32's mark begins with that of UTF-16.
SIGNATURES = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"<\0?\0": "utf-16-le",
    b"\0<\0?": "utf-16-be",
}
XML_ENCODING = re.compile(rb"""\s*+<\?xml\s[^>]{0,200}?encoding\s*=\s*["']([\w.:-]{1,40})["']""")
ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
# In no usual encoding is a lower byte part of a longer letter, so a line can be cut after one.
PARTS_OF_LETTERS = bytes(range(ord("0"), 256))
SHOWN_BYTES = 30
SHOWN_CHARACTERS = 100
TRIED_BYTES = 2**16
ADVICE = "save the file as UTF-8, or state its encoding (--encoding on the command line)"
LONG_TEXT = 1_000
ENDLESS_MARKS = re.compile(r"(?<![^\w\s\x00-\u02ff])[^\w\s\x00-\u02ff]{500}")
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def checked_encoding(name: str) -> str:
    """The name to keep for an encoding that a user states, which is "" for none. Raises ValueError."""
    if not name.strip():
        return ""
    if not (codec := _codec(name.strip())):
        raise ValueError(f"{quoted(name)} is not a text encoding; expected a name such as windows-1252, gbk or cp932.")
    return next((usual for usual in ENCODINGS if _codec(usual) == codec), codec)


def decode(data: bytes, name: str = "", encoding: str = "") -> str:
    """The text of the file `name`, without a leading byte order mark. Raises Refusal.

    It is read as its byte order mark or XML declaration says, or else as UTF-8. Where that fails, `encoding` applies.
    """
    marked = next((codec for signature, codec in SIGNATURES.items() if data.startswith(signature)), "")
    declared = _declared_in_xml(data)
    order = [marked] if marked else [declared, "utf-8", encoding]
    if encoding == WINDOWS_1252 and marked in ("", "utf-8"):
        # Files stored before an encoding could be stated are recorded as this one, and must read as they did.
        order = ["utf-8", declared, encoding]
    for codec in filter(None, order):
        with suppress(UnicodeDecodeError):
            if "\0" not in (text := _strictly(data, codec)):
                return text.removeprefix("\ufeff")
    raise Refusal([_problem(data, name, marked or encoding or declared or "utf-8", is_marked=bool(marked))])


def cleaned(text: str) -> str:
    # Sorting a run of combining marks takes quadratic time, and no script has one so long.
    if len(text) > LONG_TEXT and ENDLESS_MARKS.search(text):
        return text.strip()
    return normalize("NFC", text).strip()


def all_cleaned(texts: Sequence[str]) -> list[str]:
    """As `cleaned`, several times faster on a column that is in NFC already."""
    return list(map(str.strip if is_normalized("NFC", "\n".join(texts)) else cleaned, texts))


def collapsed(text: str) -> str:
    """Each run of white space becomes one space, and none is left at the ends."""
    if len(text) <= SPLIT_CHARACTERS:
        return " ".join(text.split())
    # A list of all its words would take 20 times its length in memory.
    return " ".join(filter(None, (" ".join(piece[0].split()) for piece in WHOLE_WORDS.finditer(text))))


def search_key(text: str) -> str:
    """Without case or accents, and in Latin letters, so that "muller" finds "Müller"."""
    return text.lower() if text.isascii() else anyascii(cleaned(text.casefold())).lower()


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def fit_for_xml(text: str) -> str:
    """XML cannot hold some characters, even escaped."""
    return NOT_IN_XML.sub("\ufffd", text)


def _codec(name: str) -> str:
    """Python's own name for an encoding of files, or ""."""
    try:
        "".encode(name)  # Fails for the codecs that are not for text, such as base64.
    except (LookupError, ValueError):
        return ""
    codec = codecs.lookup(name).name
    return "" if codec in NOT_FOR_FILES else codec


def _declared_in_xml(data: bytes) -> str:
    found = XML_ENCODING.match(data)
    codec = _codec(found[1].decode()) if found else ""
    # .NET writes "utf-16" whatever it saves in, but a declaration in UTF-16 could not have been read here.
    return codec if codec and b"<?xml".decode(codec, "ignore") == "<?xml" else ""


def _strictly(data: bytes, codec: str) -> str:
    if codec == WINDOWS_1252:
        # Python leaves five bytes undefined, which Windows and browsers read as control characters.
        text = data.removeprefix(codecs.BOM_UTF8).decode(codec, "surrogateescape")
        return ESCAPED_BYTE.sub(lambda byte: chr(ord(byte[0]) & 0xFF), text)
    return data.decode(codec)


def _problem(data: bytes, name: str, codec: str, *, is_marked: bool) -> Problem:
    """Why the data is no text in this codec. Stating an encoding is no help against a byte order mark."""
    try:
        if is_marked or b"\0" not in data:
            _strictly(data, codec)
    except UnicodeDecodeError as error:
        return _bad_byte(data, name, codec, error.start, is_marked=is_marked)
    if is_marked:
        return Problem(name, "", "has NUL characters, so it is not text; save it again as UTF-8")
    message = f"has NUL characters, so it is not text, or is UTF-16 without a byte order mark; {ADVICE}"
    return Problem(name, _last_line(data.partition(b"\0")[0].decode("latin-1")), message, _decodings(data, wide=True))


def _bad_byte(data: bytes, name: str, codec: str, position: int, *, is_marked: bool) -> Problem:
    before = data[:position].decode(codec, "replace")
    near = re.split("[\r\n]", before[-SHOWN_BYTES:])[-1].lstrip("\ufeff \t")
    after = f" after {quoted(near)}" if near else ""
    message = f"found the byte 0x{data[position]:02X}{after}, which is not valid {codec.upper()}"
    if is_marked:
        cause = "a letter may be cut in two, or text in another encoding was added; mend that line"
        return Problem(name, _last_line(before), f"{message}, though the file is marked so; {cause}")
    line = re.split(b"[\r\n]", data[max(position - SHOWN_CHARACTERS, 0) : position])[-1]
    start = position - len(line) + len(line[:-SHOWN_BYTES].rstrip(PARTS_OF_LETTERS))
    cause = "it is in another encoding, or a letter is cut in two"
    return Problem(name, _last_line(before), f"{message}: {cause}; {ADVICE}", _decodings(data[start:], wide=False))


def _last_line(text: str) -> str:
    return "line " + str(with_plain_line_ends(text).count("\n") + 1)


def _decodings(data: bytes, *, wide: bool) -> dict[str, str]:
    """The first line in each usual encoding that can read the start of the data. Only UTF-16 is `wide`."""
    part, lines = data[:TRIED_BYTES], {}
    for encoding in (encoding for encoding in ENCODINGS if encoding.startswith("utf-16") == wide):
        with suppress(UnicodeDecodeError):
            text = codecs.getincrementaldecoder(encoding)().decode(part, final=len(part) < TRIED_BYTES)
            line = re.split("[\r\n]", text.lstrip(), maxsplit=1)[0].replace("\t", " ")
            if "\0" not in text:
                lines[encoding] = printable(line[:SHOWN_CHARACTERS]) + "…" * (len(line) > SHOWN_CHARACTERS)
    return lines
