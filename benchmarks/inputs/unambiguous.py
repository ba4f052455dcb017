"""An end-to-end input on which every scorer must agree: no don't-care words, and no two outlines of a file touch."""

from dataclasses import replace
from typing import Any

import msgspec
import shapely

from benchmarks.workloads import END_TO_END, Workload
from evaluation.synthetic.files import Files


class SeparateWords(Workload):
    def contents(self) -> tuple[Files, Files]:
        sides = super().contents()
        for files in sides:
            [(name, content)] = files.items()
            images = msgspec.json.decode(content)
            for image in images:
                image["text"] = _apart([word for word in image["text"] if word.get("legible", True)])
            files[name] = msgspec.json.encode(images)
        return sides


SEPARATE_WORDS = SeparateWords(
    END_TO_END.protocol, replace(END_TO_END.declared, size=20_000, shape="thinned until none touch")
)


def _apart(words: list[dict[str, Any]]) -> list[dict[str, Any]]:
    outlines = [shapely.Polygon(word["vertices"]) for word in words]
    touched = [shapely.intersects(outline, outlines).sum() for outline in outlines]
    return [word for word, count in zip(words, touched, strict=True) if count == 1]
