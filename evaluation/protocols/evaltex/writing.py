"""The local and global reports, as XML."""

import re
from collections.abc import Iterator

import numpy as np
from lxml import etree

from evaluation.arrays import Bools
from evaluation.formats.names import EXTENSION
from evaluation.formats.text import fit_for_xml
from evaluation.formats.xml import Element
from evaluation.protocols.evaltex import scoring
from evaluation.protocols.evaltex.layout import Layout, Match, TextScored, TextTruth
from evaluation.tallies import Totals

NOT_IN_FILE_NAME = re.compile(r"[^A-Za-z0-9_-]+")
LONGEST_FILE_NAME = 80
COUNTS = {"objects": "objects", "true_positives": "found", "false_positives": "false"}
MATCH_NAMES = {kind.value: kind.name.lower().replace("_", "-") for kind in Match}


def report_files(truth: TextTruth, scored: TextScored, chosen: Bools) -> Iterator[tuple[str, bytes]]:
    columns = scored.tallies.columns
    by_picture = scoring.metrics(columns)
    pictures = np.flatnonzero(chosen).tolist()
    totals = Totals(scored.tallies, chosen.astype(np.float64))
    summary = etree.Element("globalEvaluation", images=str(len(pictures)))
    add(summary, "counts", **{name: totals[column] for name, column in COUNTS.items()})
    add(summary, "scores", **scoring.metrics(totals))
    for name, bins in scoring.histograms(totals).items():
        histogram = add(summary, "histogram", of=name.removesuffix("_histogram"))
        for number, count in enumerate(bins.values()):
            add(histogram, "bin", low=number / len(bins), high=(number + 1) / len(bins), count=count)

    for number, picture in enumerate(pictures, 1):
        name = truth.samples[picture]
        # The number keeps apart names that differ only in what a file name cannot hold.
        stem = NOT_IN_FILE_NAME.sub("_", EXTENSION.sub("", name))[-LONGEST_FILE_NAME:]
        path = f"local/{number:0{len(str(len(pictures)))}}_{stem}.xml"
        scores = {key: values[picture] for key, values in by_picture.items()}
        add(summary, "image", name=name, file=path, **scores)
        local = etree.Element("localEvaluation", image=_shown(name))
        add(local, "counts", **{name: columns[column][picture] for name, column in COUNTS.items()})
        add(local, "scores", **scores)
        _add_shapes(local, truth.objects, scored, picture)
        yield path, serialized(local)
    yield "global.xml", serialized(summary)


def add(parent: Element, tag: str, /, **attributes: object) -> Element:
    return etree.SubElement(parent, tag, {name: _shown(value) for name, value in attributes.items()})


def serialized(root: Element) -> bytes:
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True)


def _add_shapes(local: Element, objects: Layout, scored: TextScored, picture: int) -> None:
    object_rows, detection_rows = objects.rows(picture), scored.detections.rows(picture)
    for number, row in enumerate(range(object_rows.start, object_rows.stop), 1):
        kind = int(scored.object_matches[row])
        values = _described(objects, row) | {"match": "missed" if kind == Match.NONE else MATCH_NAMES[kind]}
        if kind not in (Match.NONE, Match.REJECTED):
            values |= {"coverage": scored.coverage[row], "accuracy": scored.accuracy[row]}
        links = scored.links[scored.link_offsets[row] : scored.link_offsets[row + 1]] - detection_rows.start + 1
        add(local, "object", id=number, **values, detections=" ".join(map(str, links.tolist())))
    for number, row in enumerate(range(detection_rows.start, detection_rows.stop), 1):
        kind = int(scored.detection_matches[row])
        match = "false" if kind == Match.NONE else MATCH_NAMES[kind]
        add(local, "detection", id=number, **_described(scored.detections, row), match=match)


def _described(layout: Layout, row: int) -> dict[str, object]:
    left, top, right, bottom = layout.bounds[row].tolist()
    text = {"text": layout.texts[row]} if layout.texts[row] else {}
    return {"x": left, "y": top, "width": right - left, "height": bottom - top, **text}


def _shown(value: object) -> str:
    if isinstance(value, str):
        return fit_for_xml(value)
    return f"{value:.6f}".rstrip("0").rstrip(".")
