"""Finds the header in rows of cells, below any title, and converts the remaining rows to frames."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from statistics import median
from typing import Any

import pandas as pd

from unshortcut.core.config import DatasetConfig
from unshortcut.core.labels import get_label_class, normalize_label
from unshortcut.core.text import count_words
from unshortcut.data import limits
from unshortcut.data.names import is_known_column_name, normalize_column_name

#: The column that marks rows with more cells than the header.
OVERFLOW_COLUMN = "\0overflow"
#: The key of `DataFrame.attrs` that maps a column to its header cell, where the two differ.
HEADER_ATTRIBUTE = "header_cells"

_SAMPLE_ROWS = 200
_MAX_HEADER_CANDIDATES = 10
_MAX_NAME_WORDS = 3
_MAX_LONG_NAME_WORDS = 6
_MIN_TYPED_ROWS = 5
_NUMBER = re.compile(r"[\d.,-]+")

Row = Sequence[Any]


def build_frames(rows: Iterator[Row], config: DatasetConfig, notes: list[str]) -> Iterator[pd.DataFrame]:
    """Yield the `rows` below the header in chunks, and add inferences to `notes`.

    The columns that `config` names help to identify the header. At least one frame is yielded.
    """
    sample = list(islice(rows, _SAMPLE_ROWS))
    start, has_header = _find_header(sample, config)
    if title_count := sum(_count_filled_cells(row) > 0 for row in sample[:start]):
        notes.append(f"Skipped {title_count} title row(s) above the table.")
    if has_header:
        header = [str(cell) for cell in sample[start]]
    else:
        notes.append("No header row: columns are numbered from 1.")
        column_count = round(median([len(row) for row in sample[start:]] or [0]))
        header = [str(position) for position in range(1, column_count + 1)]
    body = chain(sample[start + has_header :], rows)
    while True:
        chunk = list(islice(body, limits.ROWS_PER_CHUNK))
        yield _build_frame(chunk, header)
        if len(chunk) < limits.ROWS_PER_CHUNK:
            return


def _build_frame(rows: list[Row], header: list[str]) -> pd.DataFrame:
    width = len(header)
    header_cells: dict[str, str] = {}
    for position, cell in enumerate(header, 1):
        name = cell.strip() or str(position)
        header_cells[f"{name} ({position})" if name in header_cells else name] = cell
    padded_rows = [[*row[:width], *[""] * (width - len(row))] for row in rows]
    frame = pd.DataFrame(padded_rows, columns=list(header_cells), dtype=object)
    has_overflow = [len(row) > width and _count_filled_cells(row[width:]) > 0 for row in rows]
    if any(has_overflow):
        frame[OVERFLOW_COLUMN] = has_overflow
    if renamed := {name: cell for name, cell in header_cells.items() if name != cell}:
        frame.attrs[HEADER_ATTRIBUTE] = renamed
    return frame


def _count_filled_cells(row: Row) -> int:
    return sum(bool(str(cell).strip()) for cell in row)


def _has_unnamed_index_column(row: Row) -> bool:
    """pandas saves one column under the header ",name", which has as few cells as a title."""
    return len(row) == 2 and _count_filled_cells(row) == _count_filled_cells(row[1:]) == 1


def _find_header(sample: list[Row], config: DatasetConfig) -> tuple[int, bool]:
    """Return the index of the table's first row, and whether that row is a header."""
    cell_counts = [_count_filled_cells(row) for row in sample]
    min_cell_count = min(2, median([count for count in cell_counts if count] or [1]))
    indices = [
        index
        for index, count in enumerate(cell_counts)
        if count >= min_cell_count or _has_unnamed_index_column(sample[index])
    ]
    if not indices:
        return 0, False
    requested_names = {
        normalize_column_name(name) for name in (*config.text, config.label) if name and not name.isdecimal()
    }
    # Only a cell's opening matters here, and a cell can have millions of characters.
    rows = [[normalize_label(str(cell)[:200]) for cell in row] for row in sample]
    candidates = [
        _HeaderCandidate(index, sample[index], rows, requested_names)
        for index in indices[:_MAX_HEADER_CANDIDATES]
    ]
    if named := [candidate for candidate in candidates if candidate.is_header_by_names()]:
        return max(named, key=lambda candidate: len(candidate.known_columns)).index, True
    return candidates[0].index, candidates[0].is_header_by_contrast()


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) or get_label_class(cell) is not None


class _HeaderCandidate:
    """A row's non-empty cells, each with the values below it."""

    def __init__(self, index: int, row: Row, normalized_rows: list[list[str]], requested_names: set[str]):
        self.index = index
        self.cells = {column: cell for column, cell in enumerate(normalized_rows[index]) if cell}
        # Concatenated files repeat the header.
        body = [other for other in normalized_rows[index + 1 :] if other != normalized_rows[index]]
        self.values = {
            column: [other[column] for other in body if column < len(other) and other[column]]
            for column in self.cells
        }
        self.known_columns = {
            column
            for column in self.cells
            if is_known_column_name(row[column]) or normalize_column_name(row[column]) in requested_names
        }
        self.recurring_columns = {
            column for column, cell in self.cells.items() if cell in self.values[column]
        }

    def is_header_by_names(self) -> bool:
        """A known name is not a value of its column. A second one outweighs a long or recurring cell."""
        if not self.known_columns - self.recurring_columns:
            return False
        return len(self.known_columns) > 1 or self._has_only_names(_MAX_LONG_NAME_WORDS)

    def is_header_by_contrast(self) -> bool:
        """The cells differ in kind from the values below them."""
        if len(self.cells) == 1:
            # A short claim resembles a name, and a wrong header would discard that claim.
            (cell,) = self.cells.values()
            words = cell.split()
            is_name = re.fullmatch(r"\w+", cell) or (len(words) == 2 and is_known_column_name(words[1]))
            return bool(is_name) and not self.recurring_columns and not _is_value(cell)
        if self._has_only_names(_MAX_NAME_WORDS) and not any(map(_is_value, self.cells.values())):
            return True
        text_column = max(self.cells, key=lambda column: sum(map(len, self.values[column])))
        if count_words(self.cells[text_column]) > _MAX_NAME_WORDS:
            return False
        return text_column in self.known_columns or any(
            len(values) >= _MIN_TYPED_ROWS
            and all(map(_is_value, values))
            and not _is_value(self.cells[column])
            for column, values in self.values.items()
        )

    def _has_only_names(self, max_words: int) -> bool:
        return not self.recurring_columns and all(
            len(cell.split()) <= max_words for cell in self.cells.values()
        )
