"""From bytes to text, and text as it is compared and written."""

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Sequence
from unicodedata import is_normalized, normalize

# An empty file, also as Notepad saves it, which UnicodeDammit takes for a failure or for two letters.
EMPTY_FILES = (b"", BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE)
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def decode(data: bytes) -> str:
    if data in EMPTY_FILES:
        return ""
    from bs4 import UnicodeDammit  # Slow to import, and not every format is text.

    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def cleaned(text: str) -> str:
    return normalize("NFC", text).strip()


def all_cleaned(texts: Sequence[str]) -> list[str]:
    """As `cleaned`, several times faster on a column that is in NFC already."""
    return list(map(str.strip if is_normalized("NFC", "\n".join(texts)) else cleaned, texts))


def fit_for_xml(text: str) -> str:
    """XML cannot hold some characters, even escaped."""
    return NOT_IN_XML.sub("\ufffd", text)
