"""Draws a report's charts as PDF and SVG files. Hatches and line styles distinguish series without colour."""

import io
import warnings
from collections.abc import Iterable, Sequence
from itertools import cycle
from math import ceil
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unshortcut.reporting.blocks import BarChart, Chart, Charts, Heatmap, Measurement
from unshortcut.reporting.formats.base import to_single_line

#: Okabe and Ito's palette, which is distinguishable under the common forms of colour blindness.
COLORS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#999999")
HATCHES = ("", "////", "....", "\\\\\\\\", "xxxx", "----", "oo", "||||")
LINE_STYLES = ("-", "--", "-.", ":")
MARKERS = "os^Dv<>P"
#: One panel fills a column of a two-column page.
PANEL_WIDTH_INCHES = 3.3
PANEL_HEIGHT_INCHES = 2.6
MAX_PANEL_COLUMNS = 2
MAX_MARKERS_PER_LINE = 10
PANEL_WIDTH_CHARACTERS = 54
LEGEND_HANDLE_CHARACTERS = 6

_STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "hatch.linewidth": 0.4,
    "pdf.fonttype": 42,  # publishers reject Type 3 fonts
    "svg.hashsalt": "unshortcut",  # reproducible element ids
    "text.parse_math": False,  # names from the data may contain dollar signs
    "text.usetex": False,
}
#: By file format, the metadata that omits the time of writing.
_METADATA = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


def render_figure(charts: Charts) -> dict[str, bytes]:
    """Return `charts` as one figure, by file extension."""
    column_count = min(len(charts.rows), MAX_PANEL_COLUMNS)
    row_count = ceil(len(charts.rows) / column_count)
    files = {}
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # names in scripts that the font lacks
        size = (column_count * PANEL_WIDTH_INCHES, row_count * PANEL_HEIGHT_INCHES)
        figure = Figure(figsize=size, layout="constrained")
        panels = figure.subfigures(row_count, column_count, squeeze=False)
        for panel, chart in zip(panels.flat, charts.rows, strict=False):
            axes = panel.add_subplot()
            axes.set_title(to_single_line(chart.title))
            if isinstance(chart, Chart):
                _draw_lines(axes, chart)
            elif isinstance(chart, BarChart):
                _draw_bars(axes, chart)
            else:
                _draw_heatmap(axes, chart)
        for extension, metadata in _METADATA.items():
            buffer = io.BytesIO()
            figure.savefig(buffer, format=extension, metadata=metadata)
            files[extension] = buffer.getvalue()
    return files


def _draw_legend(axes: Axes, handles: list[Any], names: Iterable[str]) -> None:
    labels = list(map(to_single_line, names))
    entry_characters = max(map(len, labels)) + LEGEND_HANDLE_CHARACTERS
    column_count = max(1, PANEL_WIDTH_CHARACTERS // entry_characters)
    axes.figure.legend(handles, labels, loc="outside lower center", ncols=column_count, columnspacing=1)


def _set_category_ticks(axes: Axes, names: Sequence[str]) -> None:
    axes.set_xticks(range(len(names)), list(map(to_single_line, names)))
    if len(names) * (max(map(len, names)) + 2) > PANEL_WIDTH_CHARACTERS:
        for label in axes.get_xticklabels():
            label.set(rotation=35, horizontalalignment="right", rotation_mode="anchor")


def _draw_lines(axes: Axes, chart: Chart) -> None:
    if chart.diagonal:
        axes.axline((0, 0), slope=1, color="0.7", linewidth=0.6)
    handles = []
    for points, color, line_style, marker in zip(
        chart.series.values(), cycle(COLORS), cycle(LINE_STYLES), cycle(MARKERS)
    ):
        handles += axes.plot(
            [x for x, _ in points],
            [y for _, y in points],
            color=color,
            linestyle=line_style,
            linewidth=1.1,
            marker=marker,
            markersize=3,
            markevery=max(1, len(points) // MAX_MARKERS_PER_LINE),
            clip_on=False,
        )
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label, xlim=chart.x_range, ylim=chart.y_range)
    _draw_legend(axes, list(handles), chart.series)


def _draw_bars(axes: Axes, chart: BarChart) -> None:
    width = 0.8 / len(chart.series)
    handles = []
    for index, (values, color, hatch) in enumerate(zip(chart.series.values(), cycle(COLORS), cycle(HATCHES))):
        positions = np.arange(len(values)) - 0.4 + (index + 0.5) * width
        heights = np.array(
            [value.value if isinstance(value, Measurement) else value for value in values], float
        )
        handles.append(
            axes.bar(positions, heights, width, color=color, hatch=hatch, edgecolor="black", linewidth=0.4)
        )
        for position, value in zip(positions, values, strict=True):
            if isinstance(value, Measurement):
                axes.vlines(position, value.low, value.high, color="black", linewidth=0.9)
    axes.set(ylabel=chart.value_label, ylim=(0, min(100, axes.get_ylim()[1])))
    _set_category_ticks(axes, chart.categories)
    _draw_legend(axes, list(handles), chart.series)


def _draw_heatmap(axes: Axes, chart: Heatmap) -> None:
    values = np.array(chart.values, float)  # (row, column); None becomes NaN
    axes.pcolormesh(range(len(values)), range(len(values)), values, cmap="cividis", vmin=40, vmax=100)
    for (row, column), value in np.ndenumerate(values):
        if not np.isnan(value):
            color = "white" if value < 70 else "black"
            axes.text(
                column,
                row,
                f"{value:.0f}",
                color=color,
                horizontalalignment="center",
                verticalalignment="center",
            )
    axes.set(xlabel=chart.column_label, ylabel=chart.row_label)
    axes.set_yticks(range(len(values)), list(map(to_single_line, chart.labels)))
    axes.invert_yaxis()
    _set_category_ticks(axes, chart.labels)
