import pytest
from bs4 import BeautifulSoup

from competitions.catalog.formatting import markdown
from competitions.organizing.admin.base import admin_url
from tests.competitions.cast import browser_of


def parsed(text):
    return BeautifulSoup(markdown(text), "html.parser")


def test_a_formula_is_mathml_and_its_stars_and_underscores_are_not_emphasis():
    page = parsed(r"So $a_i * b_i * \alpha < 2$ holds.")
    assert page.math["display"] == "inline"
    assert page.math.text.replace("\N{ASTERISK OPERATOR}", "*") == "ai*bi*\N{GREEK SMALL LETTER ALPHA}<2"
    assert (len(page.select("msub")), page.em) == (2, None)


@pytest.mark.parametrize("text", ["$$\\frac{a}{b}$$", "$$\n\\frac{a}{b}\n$$", "So:\n$$\n\\frac{a}{b}\n$$\nholds."])
def test_two_dollars_set_a_formula_apart(text):
    assert [part.text for part in parsed(text).select("math[display=block] mfrac > *")] == ["a", "b"]


def test_a_function_stands_apart_from_a_bare_argument():
    assert parsed(r"$\log p + \log(q)$").math.text == "log\N{THIN SPACE}p+log(q)"


def test_aligned_lines_are_rows():
    assert len(parsed("$$\n\\begin{aligned} a &= 1 \\\\\n- b &= 2 \\end{aligned}\n$$").select("mtr")) == 2


@pytest.mark.parametrize("text", ["$5 and $10", "From $5-$10", "5$ or 10$", "US$ 500, or US$ 20", "a $ b", "$$"])
def test_money_stays_text(text):
    assert markdown(text) == f"<p>{text}</p>\n"


def test_code_and_escaped_dollars_stay_text():
    assert markdown(r"`$x$` \$y\$") == "<p><code>$x$</code> $y$</p>\n"
    assert markdown("Pay $5, and set `$HOME`.") == "<p>Pay $5, and set <code>$HOME</code>.</p>\n"


@pytest.mark.parametrize(
    "tex",
    [
        *(r"\frac{a}", r"\frac{a}{b", "x^", "a_b_c", r"\left( x", r"\nosuch{x}", r"\sqrt", r"\begin{matrix} a"),
        r"\def\a{\a\a}\a",
        r"\newcommand{\a}{\a\a}\a",
        r"\DeclareMathOperator{\a}{long}\a\a",
        r"\sideset{_a}{_b}{" * 10 + "x" + "}" * 10,
        "{" * 999 + "x" + "}" * 999,
        "x" * 2001,
    ],
    ids=lambda tex: tex[:20],
)
def test_bad_or_unbounded_tex_shows_as_its_source(tex):
    page = parsed(f"${tex}$")
    assert (page.math, page.code.text) == (None, f"${tex}$")


def test_formulas_past_a_texts_total_show_as_their_source():
    page = parsed(f"${'1' * 2000}$ " * 11)
    assert (len(page.select("math")), len(page.select("code"))) == (10, 1)


@pytest.mark.parametrize(
    "tex",
    [
        r"\text{<script>alert(1)</script>}",
        r"\text{</math><img src=x onerror=alert(1)>}",
        r"\text{&lt;img src=x&gt;}",
        r"\href{javascript:alert(1)}{x}",
        r"\style{position:fixed}{x} \class{notice}{y}",
        r"\nosuch <img src=x>",
    ],
)
def test_a_formula_carries_no_markup_link_or_style(tex):
    assert parsed(f"${tex}$").select("script, img, [href], [style], [class]") == []


def test_the_preview_is_what_the_page_will_show(cast):
    text = "**Bold** $x^2$ <script>"
    assert browser_of(cast.participant).post("/preview/", {"text": text}).text == markdown(text)
    assert browser_of(None).post("/preview/", {"text": text}).status_code == 403
    long = browser_of(cast.participant).post("/preview/", {"text": "x" * 50_001})
    assert (long.status_code, "at most 50,000" in long.text) == (413, True)


def test_the_admins_markdown_fields_have_a_preview(cast):
    page = BeautifulSoup(browser_of(cast.organizer).get(admin_url(cast.competition, "change")).text, "lxml")
    assert [tools["data-editor"] for tools in page.select("[data-editor]")] == ["description", "terms"]
