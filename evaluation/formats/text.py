"""From bytes to text, and text as it is compared."""

from unicodedata import normalize


def decode(data: bytes) -> str:
    from bs4 import UnicodeDammit  # Slow to import, and not every format is text.

    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def cleaned(text: str) -> str:
    return normalize("NFC", text).strip()
