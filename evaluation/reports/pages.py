"""Draws a report's pages and images, for the portal and for the offline folder alike.

A page is the part inside the site's frame. `names` has the name of each side's method.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from math import ceil
from urllib.parse import urlencode

import numpy as np
from markupsafe import Markup

from evaluation.reports.images import ImageDifference
from evaluation.reports.overlays import Overlay, Size, canvas_around
from evaluation.reports.pictures import FULL_SIZE, THUMBNAIL, Pictures
from evaluation.reports.report import Query, Report
from evaluation.reports.templating import TEMPLATES
from evaluation.reports.views import View

OVERVIEW_CARDS = 8
PICTURE_SIZES = {"picture": FULL_SIZE, "thumbnail": THUMBNAIL}


@dataclass(frozen=True)
class Addresses:
    """Where one reader finds the pages and pictures. `{}` stands for a sample's number."""

    overview: str
    gallery: str
    sample: str
    # From a side's position, a sample's number and a name that `image` takes.
    to_image: Callable[[int, int, str], str]
    pictures: Pictures | None = None
    # Goes into the query of every page.
    fixed: Mapping[str, str] = field(default_factory=dict)

    def to_overview(self) -> str:
        return self._with(self.overview)

    def to_gallery(self, query: Query | None = None, page: int = 1, *, show: str = "") -> str:
        return self._with(self.gallery, **asdict(query or Query(show=show)), page=page if page > 1 else "")

    def to_sample(self, number: int, query: Query | None = None) -> str:
        return self._with(self.sample.format(number), **asdict(query or Query())) + "#sample"

    def to_picture(self, sample: int, number: int, *, small: bool) -> str:
        """Empty if the sample has none."""
        has_picture = self.pictures and self.pictures.has(sample)
        return self.to_image(0, number, "thumbnail" if small else "picture") if has_picture else ""

    def _with(self, path: str, **parameters: object) -> str:
        query = urlencode({key: value for key, value in {**self.fixed, **parameters}.items() if value})
        return f"{path}?{query}" if query else path


def overview(report: Report, addresses: Addresses, names: Sequence[str]) -> Markup:
    numbers = report.worst if report.worst.size else report.listed(Query())
    cards = [card(report, addresses, number, Query()) for number in numbers[:OVERVIEW_CARDS].tolist()]
    results = [side.measures.metrics for side in report.sides]
    protocol = report.sides[0].protocol
    ranked = {ranking.metric for ranking in protocol.rankings}
    present = [metric for metric in protocol.metrics if metric.key in ranked.union(*results)]
    groups = [(group, list(metrics)) for group, metrics in groupby(present, lambda metric: metric.group)]
    return _drawn("overview", report, addresses, names=names, groups=groups, ranked=ranked, cards=cards)


def gallery(report: Report, addresses: Addresses, names: Sequence[str], query: Query, page: int = 1) -> Markup:
    """A page past either end is the nearest one."""
    numbers, size = report.listed(query), report.page_size
    last = max(ceil(len(numbers) / size), 1)
    page = min(max(page, 1), last)
    filters = {each.key: each.label for each in (*report.filters, report.selected(query.show)) if each}
    cards = [card(report, addresses, number, query) for number in numbers[(page - 1) * size : page * size].tolist()]
    paging = {"page": page, "last": last, "total": len(numbers)}
    return _drawn("gallery", report, addresses, names=names, query=query, filters=filters, cards=cards, **paging)


def sample(report: Report, addresses: Addresses, names: Sequence[str], query: Query, number: int) -> Markup:
    numbers = report.listed(query)
    if number not in numbers:
        query = Query(query.sort)
        numbers = report.listed(query)
    place = int(np.argmax(numbers == number))
    steps = [
        addresses.to_sample(int(numbers[step]), query) if 0 <= step < len(numbers) else ""
        for step in (place - 1, place + 1)
    ]
    back = addresses.to_gallery(query, place // report.page_size + 1)
    context = _sample_context(report, addresses, number, small=False) | {"steps": steps, "gallery": back}
    return _drawn("sample", report, addresses, names=names, place=place + 1, total=len(numbers), **context)


def card(report: Report, addresses: Addresses, number: int, query: Query) -> Markup:
    return _drawn("card", report, addresses, query=query, **_sample_context(report, addresses, number, small=True))


def image(report: Report, pictures: Pictures | None, number: int, name: str) -> bytes | None:
    """The sample's picture as a JPEG, or a PNG of one of the first side's views: `small-0-errors`, `full-2-truth`."""
    index = int(report.samples.indexes[number])
    if name in PICTURE_SIZES:
        return pictures.as_jpeg(index, PICTURE_SIZES[name], report.sides[0].crop(index)) if pictures else None
    small = name.startswith("small-")
    for position, view in enumerate(report.sides[0].views(index, small=small)):
        prefix = f"{'small' if small else 'full'}-{position}-"
        if name.startswith(prefix):
            return view.image(name.removeprefix(prefix), small=small)
    return None


def _sample_context(report: Report, addresses: Addresses, number: int, *, small: bool) -> dict[str, object]:
    index = int(report.samples.indexes[number])
    views = [side.views(index, small=small) for side in report.sides]
    picture = addresses.to_picture(index, number, small=small)
    return {
        "number": number,
        "name": report.samples.name(number),
        "small": small,
        "picture": picture,
        "is_withheld": addresses.pictures and addresses.pictures.is_withheld(index),
        "canvas": canvas_of([view for each in views for view in each], addresses.pictures if picture else None, index),
        "sides": [(side.verdict(index), each) for side, each in zip(report.sides, views, strict=True)],
    }


def canvas_of(views: Sequence[View], pictures: Pictures | None, index: int) -> Size | None:
    """The size at which views draw on the sample's picture, or None if none of them does."""
    stated = (view.size for view in views if isinstance(view, Overlay | ImageDifference) and all(view.size))
    size, overlays = next(stated, None), [view for view in views if isinstance(view, Overlay)]
    return size if size or not overlays else (pictures and pictures.size(index)) or canvas_around(overlays)


def _drawn(name_of_page: str, report: Report, addresses: Addresses, **context: object) -> Markup:
    template = TEMPLATES.get_template(f"pages/{name_of_page}.jinja")
    return Markup(template.render(context, report=report, addresses=addresses))
