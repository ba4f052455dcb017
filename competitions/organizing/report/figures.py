"""A report's figures as PDF, at their size in print and with their fonts embedded."""

import io
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from itertools import accumulate

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from competitions.catalog.formatting import day_text
from competitions.leaderboards.latex import marked_name
from competitions.leaderboards.rows import Row
from competitions.leaderboards.tabulars import shortened
from evaluation.protocol import Metric

# In inches. It is the width of the text.
WIDTH = 4.8
ACCENT, GREY = "#a8231b", "#777777"
LONGEST_NAME, LONGEST_LABEL = 28, 45
# Publishers refuse Type 3 fonts. A dollar sign in a name is not mathematics.
matplotlib.rcParams.update({"pdf.fonttype": 42, "text.parse_math": False, "font.family": "STIXGeneral", "font.size": 9})


def intervals(rows: Sequence[Row], metric: Metric) -> bytes:
    figure, axes = _figure(0.6 + 0.17 * len(rows))
    for index, row in enumerate(rows):
        if row.interval:
            axes.plot(row.interval, [index, index], color=GREY, linewidth=0.9, marker="|", markersize=4)
        axes.plot(row.score, index, "o", color=ACCENT, markersize=4, fillstyle="none" if row.is_reported else "full")
    axes.set_yticks(range(len(rows)), [f"{row.rank}. {marked_name(row, LONGEST_NAME)}" for row in rows], fontsize=8)
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=shortened(metric.full_label, LONGEST_LABEL))
    axes.locator_params("x", nbins=5)
    return _pdf(figure)


def scatter(points: Sequence[tuple[float, float, int]], across: Metric, upward: Metric) -> bytes:
    """Each point has its rank beside it."""
    figure, axes = _figure(2.5)
    for x, y, rank in points:
        axes.plot(x, y, "o", color=ACCENT, markersize=4)
        axes.annotate(str(rank), (x, y), xytext=(4, 2), textcoords="offset points", fontsize=8)
    axes.set(xlabel=shortened(across.full_label, LONGEST_LABEL), ylabel=shortened(upward.full_label, LONGEST_LABEL))
    axes.margins(0.1)
    return _pdf(figure)


def entries_over_time(counts: Mapping[date, int]) -> bytes:
    figure, axes = _figure(1.6)
    days = [min(counts) - timedelta(days=1), *sorted(counts), max(counts) + timedelta(days=1)]
    totals = list(accumulate(counts.get(day, 0) for day in days))
    axes.step([day.toordinal() for day in days], totals, where="post", color=ACCENT, linewidth=1.2)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.xaxis.set_major_formatter(lambda day, _: day_text(date.fromordinal(round(day))))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set(ylabel="Entries", ylim=(0, None))
    return _pdf(figure)


def _figure(height: float) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e6e6", linewidth=0.5)
    return figure, axes


def _pdf(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    return file.getvalue()
