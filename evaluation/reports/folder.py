"""The result pages as files that open from disk, with no server."""

import json
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path

import numpy as np

from evaluation.formats.files import InputFile
from evaluation.formats.text import search_key
from evaluation.image_names import find_images, sample_images
from evaluation.protocol import Truth
from evaluation.reports import pages
from evaluation.reports.pictures import Pictures
from evaluation.reports.report import Query, Report
from evaluation.reports.templating import TEMPLATES

FRONT_PAGE, GALLERY, SAMPLE = "index.html", "samples.html", "samples/{}.html"
ASSETS = ("report.css", "report.js")
# When only some samples get a page, each order contributes this many times as many as each selection.
ORDER_WEIGHT = 4
DEFAULT_ORDER_WEIGHT = 32


@dataclass(frozen=True)
class PictureFiles(Pictures):
    by_sample: Mapping[int, InputFile]

    @classmethod
    def by_name(cls, pictures: Sequence[InputFile], truth: Truth) -> "PictureFiles":
        rows = sample_images(truth, partial(find_images, [file.name for file in pictures]))
        return cls({sample: pictures[row] for sample, row in enumerate(rows.tolist()) if row >= 0})

    def has(self, sample: int) -> bool:
        return sample in self.by_sample

    def read(self, sample: int) -> bytes:
        return self.by_sample[sample].read()


def folder_files(
    report: Report, *, title: str, site_styles: Sequence[Path], pictures: Pictures | None, most_samples: int
) -> Iterator[tuple[str, bytes]]:
    """Each file's path and content. Summaries cover every sample, but only `most_samples` get a page."""
    kept = _kept_samples(report, most_samples)
    report = copy(report)
    report.kept = np.isin(np.arange(len(report.samples)), kept)
    assets = {path.name: path.read_bytes() for path in site_styles}
    assets |= {name: (files("evaluation.reports") / "static" / "reports" / name).read_bytes() for name in ASSETS}
    yield from ((f"assets/{name}", content) for name, content in assets.items())
    # Only the images that a page links to are made.
    linked: dict[str, tuple[int, str]] = {}

    def to_image(root: str, side: int, number: int, name: str) -> str:
        path = f"images/{number}-{name}.{'jpg' if name in pages.PICTURE_SIZES else 'png'}"
        linked[path] = number, name
        return root + path

    def framed(body: str, heading: str, *, root: str = "", data: Sequence[str] = ()) -> bytes:
        context = {"title": title, "heading": heading, "protocol": report.sides[0].protocol.title, "root": root}
        template = TEMPLATES.get_template("pages/offline.jinja")
        return template.render(context, body=body, assets=[*data, *assets]).encode()

    top, nested = (
        pages.Addresses(root + FRONT_PAGE, root + GALLERY, root + SAMPLE, partial(to_image, root), pictures)
        for root in ("", "../")
    )
    yield FRONT_PAGE, framed(pages.overview(report, top, [title]), "Overview")
    yield GALLERY, framed(pages.gallery(report, top, [title], Query()), "Gallery", data=["listing.js", "cards.js"])
    yield "assets/listing.js", _script("listing", _listing(report, kept))
    yield "assets/cards.js", _script("cards", {number: pages.card(report, top, number, Query()) for number in kept})
    for number in kept:
        page = pages.sample(report, nested, [title], Query(), number)
        yield SAMPLE.format(number), framed(page, report.samples.name(number), root="../", data=["listing.js"])
    with ThreadPoolExecutor(4) as pool:
        made = pool.map(lambda wanted: pages.image(report, pictures, *wanted), linked.values())
        yield from ((path, content) for path, content in zip(linked, made, strict=True) if content)


def _kept_samples(report: Report, most: int) -> list[int]:
    """The head of every order and of every selection, so that each link leads to examples."""
    weights = {Query(show=key): 1 for key in report.selections} | {Query(key): ORDER_WEIGHT for key in report.orders}
    turns = np.full(len(report.samples), np.inf)
    for query, weight in (weights | {Query(): DEFAULT_ORDER_WEIGHT}).items():
        head = report.listed(query)[:most]
        turns[head] = np.minimum(turns[head], np.arange(len(head)) / weight)
    return sorted(np.argsort(turns, kind="stable")[:most].tolist())


def _listing(report: Report, kept: list[int]) -> dict[str, object]:
    """What a script needs to do a server's sorting, filtering and paging."""
    return {
        "noun": report.noun,
        "pageSize": report.page_size,
        "names": {number: _searchable(report.samples.name(number)) for number in kept},
        "orders": {key: report.listed(Query(key)).tolist() for key in report.orders},
        "selections": {
            key: {"label": selection.label, "numbers": report.listed(Query(show=key)).tolist()}
            for key, selection in report.selections.items()
        },
    }


def _script(name: str, value: Mapping[str, object] | Mapping[int, object]) -> bytes:
    """A page from disk may load scripts, but may not fetch data."""
    return f"window.{name}Data = {json.dumps(value, separators=(',', ':'))};\n".encode()


def _searchable(name: str) -> str:
    """The page's script only lowers the case of what is typed, so it gets both spellings."""
    return name.lower() if name.isascii() else f"{name.lower()}\n{search_key(name)}"
