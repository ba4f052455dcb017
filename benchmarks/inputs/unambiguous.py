"""An end-to-end input on which every scorer must agree: no don't-care words, and no two outlines of a file touch."""

from pathlib import Path
from typing import Any

import msgspec
import shapely

from benchmarks.inputs.scene_text import end_to_end


def separate_words(folder: Path, words: int, seed: int = 0) -> tuple[Path, Path]:
    paths = end_to_end(folder, words, seed=seed)
    for path in paths:
        images = msgspec.json.decode(path.read_bytes())
        for image in images:
            image["text"] = _apart([word for word in image["text"] if word.get("legible", True)])
        path.write_bytes(msgspec.json.encode(images))
    return paths


def _apart(words: list[dict[str, Any]]) -> list[dict[str, Any]]:
    outlines = [shapely.Polygon(word["vertices"]) for word in words]
    touched = [shapely.intersects(outline, outlines).sum() for outline in outlines]
    return [word for word, count in zip(words, touched, strict=True) if count == 1]
