import pytest

from competitions.catalog.latex import latex_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("R&D 100% #1", r"R\&D 100\% \#1"),
        (r"\input{x", r"{\textbackslash}input{\textbraceleft}x"),
        ("β-VAE", r"{\ensuremath{\beta}}-VAE"),
        ("Universite\u0301", r"Universit{\'e}"),
        ("Iași", r"Ia{\textcommabelow{s}}i"),
        ("北京 Москва", "BeiJing Moskva"),
        ("one\n\ntwo\x00\u202e--", "one two -{}-"),
    ],
)
def test_text_stays_text(text, expected):
    assert latex_text(text) == expected


def test_only_a_word_that_is_too_wide_may_break():
    assert latex_text("a_b resnet_large", width=4) == r"a\_b resnet\_\allowbreak{}large"
