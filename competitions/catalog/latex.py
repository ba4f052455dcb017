"""Users' text as LaTeX that pdfLaTeX sets with no package, in a document or in a BibTeX field."""

import re
import unicodedata
from functools import lru_cache

from anyascii import anyascii
from pylatexenc.latexencode import get_builtin_uni2latex_dict

# Much of pylatexenc's table needs a package, or mathematics around it. These do not.
LATIN = set(map(chr, range(0xA1, 0x17F))) - set("\xadŉ¸")
GREEK = set(map(chr, range(0x386, 0x3CF))) - set("ΐ")
SYMBOLS = set("–—‘’‚“”„†‡•…‰‹›€™№ℓ⁰⁴⁵⁶⁷⁸⁹⁺⁻₀₁₂₃₄₅₆₇₈₉←↑→↓↔⇒⇔∀∂∃∆∇∈∑−∗∘√∞∩∪∼≈≠≡≤≥⊂⊕⊗⋅⋆ϑϕϵ")
# LaTeX's default font encoding lacks these.
NEEDS_T1 = set("«»ÐÞðþĄąĐđĘęĮįŊŋŲų‚„‹›")
# For letters that the table lacks, as in Romanian and Vietnamese.
ACCENTS = {
    "\u0300": "`",
    "\u0301": "'",
    "\u0302": "^",
    "\u0303": "~",
    "\u0306": "u",
    "\u0308": '"',
    "\u030c": "v",
    "\u0323": "d",
    "\u0326": "textcommabelow",
}
COMMANDS: dict[str, str] = {
    character: "{" + (r"\fontencoding{T1}\selectfont" if character in NEEDS_T1 else "") + command + "}"
    for code, command in get_builtin_uni2latex_dict().items()
    if (character := chr(code)) in LATIN or character in GREEK or character in SYMBOLS
} | {
    **{special: "\\" + special for special in "&%$#_"},
    # BibTeX counts braces, even those after a backslash.
    "{": r"{\textbraceleft}",
    "}": r"{\textbraceright}",
    "\\": r"{\textbackslash}",
    "~": r"{\textasciitilde}",
    "^": r"{\textasciicircum}",
    "<": r"{\textless}",
    ">": r"{\textgreater}",
    "|": r"{\textbar}",
    "`": r"{\textasciigrave}",
    '"': "{''}",
    # The text symbol is a bitmap in a small TeX installation.
    "↓": r"{\ensuremath{\downarrow}}",
}
# Upper bounds in ems, for Computer Modern at 8 pt and above.
WIDTHS = {
    **dict.fromkeys('abcdeghknopquvxyzJ0123456789/*$?"', 0.6),
    **dict.fromkeys("0123456789acegoz–", 0.54),
    **dict.fromkeys("frstI()-", 0.43),
    **dict.fromkeys(" ij", 0.36),
    **dict.fromkeys("l.,:;!'[]", 0.3),
    **dict.fromkeys("ABCDEFGHKLNOPQRSTUVXYZw+=&_", 0.84),
}
OTHER_WIDTH, WIDEST_SYMBOL = 1.1, 1.7
# Half a line of running text.
LONGEST_WORD = 16.0
PLAIN_WORDS = re.compile("[A-Za-z0-9]+(?: [A-Za-z0-9]+)*")


def latex_text(text: str, *, width: float = LONGEST_WORD) -> str:
    """One paragraph, in ASCII. A word may break if it is wider than `width` ems."""
    if PLAIN_WORDS.fullmatch(text) and width_of(text) <= width:
        return text
    words = ("\\allowbreak{}".join(map(_escaped, pieces(word, width))) for word in settable(text).split())
    # A command before the text would take these as its own.
    return re.sub(r"^[\[*]", r"{\g<0>}", " ".join(words))


def settable(text: str) -> str:
    """On one line, with the scripts that pdfLaTeX has no font for, such as Chinese, in Latin letters."""
    if not (text.isascii() and text.isprintable()):
        text = "".join(map(_settable, unicodedata.normalize("NFC", text)))
    return " ".join(text.split())


def width_of(text: str) -> float:
    """In ems, of settable text. It is never too little."""
    return sum(map(_width, text))


def pieces(word: str, width: float) -> list[str]:
    """The word, or parts of it that are no wider than `width` ems and end at its punctuation where they can."""
    if len(word) * WIDEST_SYMBOL <= width or width_of(word) <= width:
        return [word]
    found = []
    for part in re.findall(r"[^-_/.,]+[-_/.,]?|.", word):
        piece, used = "", 0.0
        for character in part:
            if piece and used + _width(character) > width:
                found.append(piece)
                piece, used = "", 0.0
            piece, used = piece + character, used + _width(character)
        found.append(piece)
    return found


def _escaped(word: str) -> str:
    # Two hyphens would make a dash.
    return re.sub("-(?=-)", "-{}", "".join(map(_command, word)))


@lru_cache(maxsize=4096)
def _command(character: str) -> str:
    if character.isascii() or character in COMMANDS:
        return COMMANDS.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    accent = next((ACCENTS[mark] for mark in marks if mark in ACCENTS), None)
    return f"{{\\{accent}{{{letter}}}}}" if accent else letter


@lru_cache(maxsize=4096)
def _settable(character: str) -> str:
    letter = unicodedata.normalize("NFD", character)[0]
    if character.isspace() or unicodedata.category(character) == "Cc":
        return " "
    if character in COMMANDS or (letter.isascii() and letter.isalpha()):
        return character
    return "".join(filter(str.isprintable, anyascii(character)))


@lru_cache(maxsize=4096)
def _width(character: str) -> float:
    letter = unicodedata.normalize("NFD", character)[0]
    return WIDTHS.get(letter, WIDEST_SYMBOL if character in SYMBOLS or character in "©®ΆΈΉΌΎΏ" else OTHER_WIDTH)
