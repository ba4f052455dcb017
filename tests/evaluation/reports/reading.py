"""Reports on small files, and their views as plain values."""

import numpy as np
from lxml import html

from evaluation import pipeline
from evaluation.registry import load_protocol
from evaluation.reports import pages
from evaluation.reports.report import Query, Report, Samples
from evaluation.reports.views import Figure
from tests.evaluation.running import written

ADDRESSES = pages.Addresses("/", "/samples/", "/samples/{}/", "/images/{}/{}/{}".format)


def report_on(name, truth, submission, *, without=(), **options):
    """`without` names the samples that are not chosen."""
    protocol = load_protocol(name, options)
    with written(truth) as truth_sources, written(submission) as sources:
        parsed, _ = pipeline.read_truth(protocol, truth_sources)
        chosen = np.array([sample not in without for sample in parsed.samples], dtype=bool)
        result = pipeline.evaluate(protocol, parsed, sources, {"chosen": chosen})
    return Report.of(protocol, Samples(parsed, chosen), result.scored, result.measures["chosen"])


def view(report, title):
    [found] = [each for each in report.summary if (each.chart if isinstance(each, Figure) else each).title == title]
    return found


def rows(table):
    return [[cell.text for cell in row] for row in table.rows]


def cells(matrix):
    return {(matrix.rows[row], matrix.columns[column]): cell.text for (row, column), cell in matrix.cells.items()}


def listed(report, *, sort="", show="", search=""):
    """The names in the gallery. `show` is a selection's label."""
    keys = {selection.label: key for key, selection in report.selections.items()} | {"": ""}
    return [report.samples.name(number) for number in report.listed(Query(sort, keys[show], search))]


def every_page(report):
    common = report, ADDRESSES, ["Method"] * len(report.sides)
    queries = [*map(Query, report.orders), *(Query(show=show) for show in report.selections)]
    samples = [pages.sample(*common, Query(), number) for number in range(len(report.samples))]
    return [pages.overview(*common), *(pages.gallery(*common, query) for query in queries), *samples]


def texts(page, path):
    return [" ".join(element.text_content().split()) for element in html.fromstring(str(page)).xpath(path)]
