import pytest
from hypothesis import given
from hypothesis import strategies as st

from evaluation.formats.text import all_cleaned, cleaned, decode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
@pytest.mark.parametrize("text", ["", "a", "“café” €5\r\n"])
def test_common_encodings_give_the_same_text(encoding, text):
    assert decode(text.encode(encoding)) == text


def test_text_is_composed_and_stripped():
    assert cleaned("\xa0cafe\u0301 au lait\t") == "café au lait"


@given(st.lists(st.text("e\u0301é \u212b\u1100\u1161")))
def test_a_column_is_cleaned_as_its_cells_are(texts):
    assert all_cleaned(texts) == [cleaned(text) for text in texts]
