"""The result pages as files that open from disk, with no server."""

import json
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path

import numpy as np

from evaluation.arrays import Ints
from evaluation.findings import counted
from evaluation.formats.files import InputFile
from evaluation.formats.names import SampleIndex
from evaluation.reports.pages import TEMPLATES, Addresses, Pages
from evaluation.reports.pictures import FULL_SIZE, THUMBNAIL, Pictures
from evaluation.reports.report import Query, Report

FRONT_PAGE = "index.html"
ASSETS = ("report.css", "report.js")
# Where a report keeps only some samples, an order gives this many times as many as a selection does.
ORDER_WEIGHT = 4
DEFAULT_ORDER_WEIGHT = 32


class PictureFiles(Pictures):
    """Matches files to samples by the rules for names in a submission."""

    def __init__(self, pictures: Sequence[InputFile], samples: Sequence[str]) -> None:
        self._files = pictures
        self._rows = SampleIndex([file.name for file in pictures]).find(samples)
        self.count = np.count_nonzero(self._rows >= 0)

    def has(self, sample: int) -> bool:
        return bool(self._rows[sample] >= 0)

    def read(self, sample: int) -> bytes:
        return self._files[int(self._rows[sample])].read()


def folder_files(
    report: Report, *, title: str, site_styles: Sequence[Path], pictures: Pictures | None, most_samples: int
) -> Iterator[tuple[str, bytes]]:
    """Each file's path and content. Summaries cover every sample, but only `most_samples` get a page."""
    kept = _kept_samples(report, most_samples)
    is_kept = np.isin(np.arange(len(report.samples)), kept)
    assets = {path.name: path.read_bytes() for path in site_styles}
    assets |= {name: (files("evaluation.reports") / "static" / "reports" / name).read_bytes() for name in ASSETS}
    yield from ((f"assets/{name}", content) for name, content in assets.items())

    def framed(body: str, heading: str, *, root: str = "", data: Sequence[str] = ()) -> bytes:
        context = {"title": title, "heading": heading, "protocol": report.sides[0].protocol.title, "root": root}
        return TEMPLATES.get_template("offline.html").render(context, body=body, assets=[*data, *assets]).encode()

    top, nested = (Pages(report, _addresses(root), [title], pictures, is_kept) for root in ("", "../"))
    yield FRONT_PAGE, framed(top.overview(), "Overview")
    gallery = top.gallery(Query(), 1, note=_note(report, kept))
    yield "samples.html", framed(gallery, "Gallery", data=["listing.js", "cards.js"])
    yield "assets/listing.js", _script("listing", _listing(top, kept))
    yield "assets/cards.js", _script("cards", {number: top.card(number, Query()) for number in kept.tolist()})
    for number in kept.tolist():
        page = framed(nested.sample(number, Query()), report.samples.name(number), root="../", data=["listing.js"])
        yield top.addresses.sample.format(number), page
    if pictures:
        yield from _picture_files(top, pictures, kept)


def _addresses(root: str) -> Addresses:
    paths = (FRONT_PAGE, "samples.html", "samples/{}.html", "pictures/{}.jpg", "thumbnails/{}.jpg")
    overview, gallery, sample, picture, thumbnail = (root + path for path in paths)
    return Addresses(overview, gallery, sample, picture, thumbnail)


def _kept_samples(report: Report, most: int) -> Ints:
    """The head of every order and of every selection, so that each link leads to examples."""
    weights = {Query(show=key): 1 for key in report.selections} | {Query(key): ORDER_WEIGHT for key in report.orders}
    turns = np.full(len(report.samples), np.inf)
    for query, weight in (weights | {Query(): DEFAULT_ORDER_WEIGHT}).items():
        head = report.listed(query)[:most]
        turns[head] = np.minimum(turns[head], np.arange(len(head)) / weight)
    return np.sort(np.argsort(turns, kind="stable")[:most])


def _listing(pages: Pages, kept: Ints) -> dict[str, object]:
    """What a script needs to do a server's sorting, filtering and paging."""
    report = pages.report
    return {
        "noun": report.noun,
        "pageSize": report.page_size,
        "names": {number: report.samples.name(number).lower() for number in kept.tolist()},
        "orders": {key: pages.listed(Query(key)).tolist() for key in report.orders},
        "selections": {
            key: {"label": selection.label, "numbers": pages.listed(Query(show=key)).tolist()}
            for key, selection in report.selections.items()
        },
    }


def _script(name: str, value: Mapping[str, object] | Mapping[int, object]) -> bytes:
    """A page from disk may load scripts, but may not fetch data."""
    return f"window.{name}Data = {json.dumps(value, separators=(',', ':'))};\n".encode()


def _note(report: Report, kept: Ints) -> str:
    if len(kept) == len(report.samples):
        return ""
    return (
        f"This folder shows {len(kept):,} of {counted(len(report.samples), report.noun)}: the worst, and the first of "
        "each other order and filter. The overview counts them all. To show more, raise --report-samples."
    )


def _picture_files(pages: Pages, pictures: Pictures, kept: Ints) -> Iterator[tuple[str, bytes]]:
    sizes = {pages.addresses.picture: FULL_SIZE, pages.addresses.thumbnail: THUMBNAIL}

    def converted(number: int) -> dict[str, bytes | None]:
        sample = int(pages.report.samples.indexes[number])
        wanted = sizes if pictures.has(sample) else {}
        return {pattern.format(number): pictures.as_jpeg(sample, size) for pattern, size in wanted.items()}

    with ThreadPoolExecutor(4) as pool:
        for batch in pool.map(converted, kept.tolist()):
            yield from ((path, content) for path, content in batch.items() if content)
