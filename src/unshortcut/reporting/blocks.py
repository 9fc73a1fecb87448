"""The elements of a report. HTML draws every block; the text formats print its table, if it has one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from unshortcut.core.schema.base import Change, Estimate, Example, Metrics

Points = Sequence[Sequence[float]]
AnyRecord = TypeVar("AnyRecord")

MISSING = "–"


def format_percent(fraction: float | None) -> str:
    """Return `fraction` as a percentage with one decimal and no sign."""
    return MISSING if fraction is None else f"{100 * fraction:.1f}"


def format_score(score: Estimate) -> str:
    """Return the accuracy and interval of `score`, or the reason that it has none."""
    if score.accuracy is None:
        return score.status if isinstance(score, Metrics) else MISSING
    return f"{format_percent(score.accuracy)} ({format_percent(score.low)} to {format_percent(score.high)})"


def format_change(change: Change) -> str:
    """Return `change` in points, with its interval."""
    return str(Measurement.from_change(change))


@dataclass(frozen=True)
class Measurement:
    """A table cell with a 95% interval, in per cent or, if `is_change`, in points."""

    value: float
    low: float
    high: float
    is_change: bool = False

    @classmethod
    def from_estimate(cls, estimate: Estimate | None) -> "Measurement | None":
        """Return the accuracy of `estimate`, or None if it has none."""
        if estimate is None or estimate.accuracy is None or estimate.low is None or estimate.high is None:
            return None
        return cls(100 * estimate.accuracy, 100 * estimate.low, 100 * estimate.high)

    @classmethod
    def from_change(cls, change: Change) -> "Measurement":
        """Return the points of `change`."""
        return cls(change.points, change.low, change.high, is_change=True)

    def format_numbers(self) -> list[str]:
        """Return the value and both bounds, with one decimal."""
        sign = "+" if self.is_change else ""
        return [f"{number:{sign}z.1f}" for number in (self.value, self.low, self.high)]

    def __str__(self) -> str:
        return "{} ({} to {})".format(*self.format_numbers())


@dataclass(frozen=True)
class Table:
    """Rows of cells under a header. A `collapsed` block is closed when the HTML page opens."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""
    collapsed: bool = False
    #: If set, the table is also saved as a CSV file and a LaTeX fragment with this stem.
    file_stem: str | None = None
    #: The (row, column) indices of the cells that are printed in bold.
    bold_cells: frozenset[tuple[int, int]] = frozenset()
    kind = "table"

    def to_table(self) -> "Table":
        """Return the table itself."""
        return self

    def split_intervals(self) -> "Table":
        """Return the table with numeric value, low and high columns for each column of Measurements."""
        header = []
        rows: list[list[object]] = [[] for _ in self.rows]
        for name, *cells in zip(self.header, *self.rows, strict=True):
            has_intervals = any(isinstance(cell, Measurement) for cell in cells)
            header += [name, f"{name} low", f"{name} high"] if has_intervals else [name]
            for row, cell in zip(rows, cells, strict=True):
                if isinstance(cell, Measurement):
                    row += map(float, cell.format_numbers())
                elif has_intervals:
                    row += [None if cell == MISSING else cell, None, None]
                else:
                    row.append(cell)
        return Table(self.title, header, rows, self.note)


@dataclass(frozen=True)
class Bar:
    """One score under the heading `group`. `tone` is "base", "good", "warning" or "bad"."""

    group: str
    label: str
    score: Metrics
    tone: str = "base"


@dataclass(frozen=True)
class Intervals:
    """A bar chart of accuracies with their intervals."""

    title: str
    rows: Sequence[Bar]
    note: str = ""
    collapsed: bool = False
    kind = "intervals"

    def to_table(self) -> Table:
        """Return one row per bar."""
        rows = [
            [bar.group, bar.label, format_score(bar.score), bar.score.n_fake, bar.score.n_real]
            for bar in self.rows
        ]
        return Table(self.title, ["", "", "Balanced accuracy, %", "Fake rows", "Real rows"], rows)


@dataclass(frozen=True)
class Chart:
    """A line chart with one list of (x, y) points per series. `diagonal` adds the line y = x."""

    title: str
    x_label: str
    y_label: str
    series: dict[str, Points]
    x_range: tuple[float, float] = (0, 1)
    y_range: tuple[float, float] = (0, 1)
    diagonal: bool = False
    kind = "line_chart"

    def list_values(self) -> list[list[object]]:
        """Return the series, x and y of each point."""
        return [[name, f"{x:.3g}", f"{y:.3g}"] for name, points in self.series.items() for x, y in points]


@dataclass(frozen=True)
class BarChart:
    """Percentages in groups, with one value per category in each series. None is a missing value."""

    title: str
    value_label: str
    categories: Sequence[str]
    series: Mapping[str, Sequence[Measurement | float | None]]
    kind = "bar_chart"

    def list_values(self) -> list[list[object]]:
        """Return the series, category and value of each bar."""
        return [
            [name, category, value if isinstance(value, Measurement) else f"{value:.1f}"]
            for name, values in self.series.items()
            for category, value in zip(self.categories, values, strict=True)
            if value is not None
        ]


@dataclass(frozen=True)
class Heatmap:
    """A square matrix of percentages, indexed by `labels` on both axes. None is a missing value."""

    title: str
    row_label: str
    column_label: str
    labels: Sequence[str]
    values: Sequence[Sequence[float | None]]
    kind = "heatmap"

    def list_values(self) -> list[list[object]]:
        """Return the row, column and value of each cell."""
        return [
            [row_name, column_name, f"{value:.1f}"]
            for row_name, row in zip(self.labels, self.values, strict=True)
            for column_name, value in zip(self.labels, row, strict=True)
            if value is not None
        ]


@dataclass(frozen=True)
class Charts:
    """A figure with one panel per chart."""

    title: str
    rows: Sequence[Chart | BarChart | Heatmap]
    note: str = ""
    collapsed: bool = False
    #: If set, the LaTeX format also saves the figure as PDF and SVG files with this stem.
    file_stem: str | None = None
    #: Whether a table of the same section has the same values, so that the text formats can omit these.
    has_table: bool = False
    kind = "charts"

    def to_table(self) -> Table | None:
        """Return one row per plotted value, unless the section has a table of them."""
        rows = [[chart.title, *values] for chart in self.rows for values in chart.list_values()]
        return None if self.has_table else Table(self.title, ["Chart", "Series", "x", "y"], rows, self.note)


@dataclass(frozen=True)
class Paragraphs:
    """Prose. With a `file_stem`, the LaTeX format also saves it as a fragment."""

    title: str
    rows: Sequence[str]
    note: str = ""
    collapsed: bool = False
    file_stem: str | None = None
    kind = "paragraphs"

    def to_table(self) -> Table:
        """Return one row per paragraph."""
        return Table(self.title, ["Text"], [[paragraph] for paragraph in self.rows], self.note)


@dataclass(frozen=True)
class CueCard:
    """One cue's distribution by class, with an optional text that has the cue."""

    title: str
    flagged: bool
    note: str
    #: Each value of the cue, with its fractions of the fake rows and of the real rows.
    levels: Sequence[tuple[str, float, float]]
    quote_label: str = ""
    quote: str = ""


@dataclass(frozen=True)
class CueCards:
    """Cue distributions side by side. Only HTML shows them."""

    title: str
    rows: Sequence[CueCard]
    note: str = ""
    collapsed: bool = False
    kind = "cue_cards"

    def to_table(self) -> None:
        """Return None, since the cards have no tabular form."""


@dataclass(frozen=True)
class Examples:
    """Texts before and after a perturbation, as word diffs with both scores. Only HTML shows them."""

    title: str
    rows: Sequence[Example]
    note: str = ""
    collapsed: bool = False
    kind = "examples"

    def to_table(self) -> None:
        """Return None, since the examples have no tabular form."""


Block = Table | Intervals | Charts | Paragraphs | CueCards | Examples


@dataclass
class Section:
    """A titled list of blocks. Blocks without rows are omitted."""

    title: str
    intro: str = ""
    blocks: Sequence[Block] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.blocks = [block for block in self.blocks if block.rows]

    @property
    def tables(self) -> list[Table]:
        """The tabular form of each block that has one."""
        return [table for block in self.blocks if (table := block.to_table())]


def get_unique_values(records: Iterable[object], attribute: str) -> list[Any]:
    """Return the distinct values of `attribute` among `records`, in order of first occurrence."""
    return list(dict.fromkeys(getattr(record, attribute) for record in records))


def group_records(records: Iterable[AnyRecord], attribute: str) -> dict[Any, list[AnyRecord]]:
    """Return `records` by their value of `attribute`, in order of first occurrence."""
    groups: dict[Any, list[AnyRecord]] = {}
    for record in records:
        groups.setdefault(getattr(record, attribute), []).append(record)
    return groups


def filter_records(records: Iterable[AnyRecord], **expected: object) -> list[AnyRecord]:
    """Return the `records` whose attributes have the `expected` values."""
    return [record for record in records if all(getattr(record, name) == expected[name] for name in expected)]
