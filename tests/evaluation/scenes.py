"""Small scene-text files for tests."""

import io
import json
from zipfile import ZIP_DEFLATED, ZipFile

from hypothesis import strategies as st


def box(left, top=0, width=100, height=20):
    return [[left, top], [left + width, top], [left + width, top + height], [left, top + height]]


def word(text, vertices, oov=False, **more):
    return {"transcription": text, "vertices": vertices, "oov": oov, **more}


def detection(text, vertices, confidence=0.5):
    return {"transcription": text, "vertices": vertices, "confidence": confidence}


def images(*word_lists, name="results.json"):
    """A file of images numbered from 1."""
    return {name: json.dumps([{"image_id": number, "text": words} for number, words in enumerate(word_lists, 1)])}


def zipped(files, compression=ZIP_DEFLATED):
    buffer = io.BytesIO()
    with ZipFile(buffer, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


ZOO = [word("TARONGA", box(0), oov=True), word("ZOOLOGICAL", box(0, 40)), word("PARK", box(0, 80))]

# On a small grid, shared edges, repeated points, crossings and shares of exactly one half are all common.
small = st.integers(2, 6)
grid_outlines = st.one_of(
    st.builds(box, st.integers(2, 4), st.integers(2, 3), st.integers(1, 4), st.integers(1, 3)),
    st.lists(st.tuples(small, small).map(list), min_size=3, max_size=7),
)
