"""Draws a report's three kinds of page, for the portal and for the offline folder alike."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from math import ceil
from urllib.parse import urlencode

import numpy as np
from jinja2 import PackageLoader
from markupsafe import Markup

from evaluation.arrays import Bools, Ints
from evaluation.findings import counted
from evaluation.protocol import Metric
from evaluation.reports import charts
from evaluation.reports.overlays import Overlay, Size, canvas_around, path_of
from evaluation.reports.pictures import Pictures
from evaluation.reports.report import Query, Report
from evaluation.reports.views import Verdict, View

OVERVIEW_CARDS = 8
TEMPLATES = charts.TEMPLATES.overlay(loader=PackageLoader("evaluation.reports", "templates/pages"))
TEMPLATES.filters |= {"path": path_of, "counted": counted, "grouped": "{:,}".format}


@dataclass(frozen=True)
class Addresses:
    """Where the pages are. `{}` stands for a sample's number, and `fixed` goes into the query of every page."""

    overview: str
    gallery: str
    sample: str
    picture: str
    thumbnail: str
    fixed: Mapping[str, str] = field(default_factory=dict)

    def to_overview(self) -> str:
        return self._with(self.overview)

    def to_gallery(self, query: Query | None = None, page: int = 1, *, show: str = "") -> str:
        return self._with(self.gallery, **asdict(query or Query(show=show)), page=page if page > 1 else "")

    def to_sample(self, number: int, query: Query) -> str:
        return self._with(self.sample.format(number), **asdict(query)) + "#sample"

    def _with(self, path: str, **parameters: object) -> str:
        query = urlencode({key: value for key, value in {**self.fixed, **parameters}.items() if value})
        return f"{path}?{query}" if query else path


@dataclass(frozen=True)
class Side:
    """What one method made of one sample."""

    verdict: Verdict | None
    views: Sequence[View]


@dataclass(frozen=True)
class Shown:
    """One sample. `canvas` is None unless it has overlays, and `picture` is empty if it has none."""

    number: int
    name: str
    picture: str
    canvas: Size | None
    sides: Sequence[Side]


@dataclass(frozen=True)
class Pages:
    """`names` has the name of each side's method. Each page is the part inside the site's frame."""

    report: Report
    addresses: Addresses
    names: Sequence[str]
    pictures: Pictures | None = None
    # By number, the samples that have a page. None means all.
    kept: Bools | None = None

    def listed(self, query: Query) -> Ints:
        numbers = self.report.listed(query)
        return numbers if self.kept is None else numbers[self.kept[numbers]]

    def overview(self) -> Markup:
        shown = self.listed(Query())[:OVERVIEW_CARDS]
        cards = [self.card(number, Query()) for number in shown.tolist()]
        return self._drawn("overview.html", groups=self._metric_groups(), cards=cards)

    def gallery(self, query: Query, page: int, *, note: str = "") -> Markup:
        """A page past either end is the nearest one."""
        numbers, size = self.listed(query), self.report.page_size
        last = max(ceil(len(numbers) / size), 1)
        page = min(max(page, 1), last)
        selected = self.report.selected(query.show)
        filters = {each.key: each.label for each in (*self.report.filters, *filter(None, [selected]))}
        cards = [self.card(number, query) for number in numbers[(page - 1) * size : page * size].tolist()]
        paging = {"page": page, "last": last, "total": len(numbers)}
        return self._drawn("gallery.html", query=query, filters=filters, cards=cards, note=note, **paging)

    def sample(self, number: int, query: Query) -> Markup:
        numbers = self.listed(query)
        if number not in numbers:
            query = Query(query.sort)
            numbers = self.listed(query)
        place = int(np.argmax(numbers == number))
        steps = [
            self.addresses.to_sample(int(numbers[step]), query) if 0 <= step < len(numbers) else ""
            for step in (place - 1, place + 1)
        ]
        return self._drawn(
            "sample.html",
            shown=self._shown(number, small=False),
            steps=steps,
            place=place + 1,
            total=len(numbers),
            gallery=self.addresses.to_gallery(query, place // self.report.page_size + 1),
        )

    def card(self, number: int, query: Query) -> Markup:
        shown = self._shown(number, small=True)
        return self._drawn("card.html", shown=shown, address=self.addresses.to_sample(number, query))

    def _shown(self, number: int, *, small: bool) -> Shown:
        sample = int(self.report.samples.indexes[number])
        sides = [
            Side(side.verdict(sample), list(filter(None, [side.preview(sample)])) if small else side.details(sample))
            for side in self.report.sides
        ]
        overlays = [view for side in sides for view in side.views if isinstance(view, Overlay)]
        pictures = self.pictures if self.pictures and self.pictures.has(sample) else None
        pattern = self.addresses.thumbnail if small else self.addresses.picture
        canvas = _canvas(overlays, pictures, sample) if overlays else None
        return Shown(
            number, self.report.samples.name(number), pattern.format(number) if pictures else "", canvas, sides
        )

    def _metric_groups(self) -> list[tuple[str, list[tuple[Metric, list[str]]]]]:
        """Neighbouring metrics under their heading, each with every side's value at display precision."""
        results = [side.measures.metrics for side in self.report.sides]

        def values(metrics: Iterable[Metric]) -> list[tuple[Metric, list[str]]]:
            return [
                (metric, [metric.formatted(each[metric.key]) if metric.key in each else "–" for each in results])
                for metric in metrics
            ]

        present = [
            each for each in self.report.sides[0].protocol.metrics if any(each.key in found for found in results)
        ]
        return [(group, values(metrics)) for group, metrics in groupby(present, lambda metric: metric.group)]

    def _drawn(self, template: str, **context: object) -> Markup:
        common = {"report": self.report, "addresses": self.addresses, "names": self.names}
        return Markup(TEMPLATES.get_template(template).render(common | context))


def _canvas(overlays: Sequence[Overlay], pictures: Pictures | None, sample: int) -> Size:
    stated = (overlay.size for overlay in overlays if all(overlay.size))
    return next(stated, None) or (pictures and pictures.size(sample)) or canvas_around(overlays)
