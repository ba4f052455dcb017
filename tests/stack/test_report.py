"""What Rubric writes for papers, compiled by pdfLaTeX."""

import pytest

from competitions.catalog.latex import latex_text, settable, width_of
from tests.stack.latex import compile_body

pytestmark = pytest.mark.stack


def test_every_character_is_set_and_is_no_wider_than_its_estimate(tmp_path):
    characters = sorted(set(settable("".join(map(chr, range(0x3100))))) - {" "})
    check = r"\setbox0\hbox{%s}\ifdim\wd0>%.2fpt\typeout{Overfull %x: \the\wd0}\fi\box0"
    lines = [check % (latex_text(each), 8 * width_of(each), ord(each)) for each in characters]
    assert "β" in compile_body(r"\fontsize{8}{9}\selectfont " + "\n".join(lines), tmp_path)
