"""TeX between dollar signs in Markdown, as MathML, which browsers draw with no script."""

import html
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from mdit_py_plugins.dollarmath.index import dollarmath_plugin, math_block_dollar, math_inline_dollar

MOST_FORMULA_CHARACTERS = 2_000
MOST_FORMULA_LINES = 60
# Of all the formulas in one text.
MOST_TOTAL_CHARACTERS = 20_000
# A few macros that call each other expand without bound.
DEFINITION = re.compile(r"\\(?:def|newcommand|newenvironment|DeclareMathOperator)")
# The converter copies the last argument of \sideset, so each nested one doubles the work.
MOST_SIDESETS = 2
# The converter passes on a command that it does not know as if it were a variable's name.
COMMAND = re.compile(r"\\[a-zA-Z]")
ARGUMENT_COUNTS = {"mfrac": 2, "mroot": 2, "msub": 2, "msup": 2, "msubsup": 3}

# What the sanitizer lets through: no link, style or colour.
TAGS = {
    *("math", "mi", "mn", "mo", "mtext", "mspace", "mrow", "mstyle", "mpadded", "mphantom", "menclose", "msqrt"),
    *("mover", "munder", "munderover", "mtable", "mtr", "mtd", *ARGUMENT_COUNTS),
}
ATTRIBUTES = {
    *("display", "displaystyle", "mathvariant", "accent", "stretchy", "fence", "form", "separator", "movablelimits"),
    *("linethickness", "width", "lspace", "rspace", "minsize", "maxsize", "notation", "columnalign", "tabindex"),
}


def mathematics_plugin(parser: MarkdownIt) -> None:
    dollarmath_plugin(parser)
    # A formula has no space just inside its dollars and no digit just outside, so "$5 and $10" stays text.
    find_inline = math_inline_dollar(allow_space=False, allow_digits=False, allow_double=True)
    find_block = math_block_dollar(allow_labels=False)

    def find_inline_outside_code(state: StateInline, silent: bool) -> bool:
        # Or in "$5 for `$HOME`", the dollar in the code would end a formula.
        start = state.pos
        if not find_inline(state, True):
            return False
        source, state.pos = state.src[start : state.pos], start
        return source.count("`") % 2 == 0 and find_inline(state, silent)

    def find_short_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
        # Or each unclosed $$ would search the rest of the text.
        return find_block(state, start, min(end, start + MOST_FORMULA_LINES), silent)

    parser.inline.ruler.at("math_inline", find_inline_outside_code)
    parser.block.ruler.at("math_block", find_short_block)
    for kind in ("math_inline", "math_inline_double", "math_block"):
        parser.add_render_rule(kind, _render)


def _render(renderer: object, tokens: Sequence[Token], index: int, options: object, env: dict[str, Any]) -> str:
    token = tokens[index]
    env["tex_length"] = env.get("tex_length", 0) + len(token.content)
    drawn = _mathml(token.content, is_block=token.markup == "$$") if env["tex_length"] <= MOST_TOTAL_CHARACTERS else ""
    source = f"<code>{html.escape(token.markup + token.content + token.markup)}</code>"
    return drawn or (f"<pre>{source}</pre>" if token.block else source)


def _mathml(tex: str, *, is_block: bool) -> str:
    """Empty if the formula cannot be drawn as it was meant."""
    braces = re.sub(r"\\.", "", tex)
    if len(tex) > MOST_FORMULA_CHARACTERS or DEFINITION.search(tex) or braces.count("{") != braces.count("}"):
        return ""
    if tex.count("\\sideset") > MOST_SIDESETS:
        return ""
    # The converter has no "aligned", and lays out "align*" in the same way.
    tex = tex.replace("{aligned}", "{align*}")
    try:
        formula = convert_to_element(tex, display="block" if is_block else "inline")
    except Exception:  # Its errors share no base class, and include StopIteration and RecursionError.
        return ""
    for element in formula.iter():
        # Symbols come as character references. The converter's own serializer would leave "<" unescaped.
        element.text = html.unescape(element.text or "")
        if COMMAND.match(element.text) or len(element) != ARGUMENT_COUNTS.get(element.tag, len(element)):
            return ""
    for row in formula.iter("mrow"):
        for left, right in pairwise(row):
            # Or \log p would be drawn as "logp".
            if left.tag == "mi" and len(left.text or "") > 1 and right.tag != "mo":
                left.text = f"{left.text}\N{THIN SPACE}"
    # A wide formula scrolls sideways, so a keyboard must be able to reach it.
    formula.attrib |= {"tabindex": "0"} if is_block else {}
    return tostring(formula, encoding="unicode")
