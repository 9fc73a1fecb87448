"""Parses a delimited file without losing a row to a stray quote or carriage return."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import NamedTuple, TextIO

from unshortcut.core.errors import InputError
from unshortcut.core.labels import get_label_class, normalize_label
from unshortcut.data import limits
from unshortcut.data.names import has_known_column_name

_SAMPLE_LINES = 2000
_HEADER_SEARCH_ROWS = 12
_MIN_REGULAR_ROW_FRACTION = 0.8
# Decoded text contains no unpaired surrogate, so these two cannot collide with a cell's content.
_NO_DELIMITER = "\ud800"
_CARRIAGE_RETURN_PLACEHOLDER = "\ud801"
_QUOTED_CELL = re.compile(r'"[^"]*(?:""[^"]*)*"')


class _Dialect(NamedTuple):
    delimiter: str
    column_count: int

    def split_line(self, line: str) -> list[str]:
        return line.rstrip("\r\n").split(self.delimiter)

    def is_complete_row(self, line: str) -> bool:
        return line.count(self.delimiter) == self.column_count - 1


def parse_rows(file: TextIO, path: Path) -> Iterator[list[str]]:
    """Yield the cells of each non-empty row of `file`. `path` is its name in error messages."""
    csv.field_size_limit(limits.MAX_LINE_CHARACTERS)
    lines = _read_lines(file, path)
    sample = list(islice(lines, _SAMPLE_LINES))
    dialect = _infer_dialect(sample, path)
    filled_lines = [line for line in sample if line.strip()]
    if _is_unquoted_tsv(filled_lines, dialect):
        rows: Iterable[list[str]] = (
            dialect.split_line(line) for line in chain(sample, lines) if line.strip("\r\n")
        )
    else:
        # If every line is a complete row, a quote that appears to span lines is a literal character.
        is_multiline = dialect.column_count == 1 or not all(map(dialect.is_complete_row, filled_lines))
        rows = _parse_quoted_rows(chain(sample, lines), dialect, is_multiline, path)
    for row in rows:
        yield [cell.replace(_CARRIAGE_RETURN_PLACEHOLDER, "\r") for cell in row]


def _read_lines(file: TextIO, path: Path) -> Iterator[str]:
    """A lone carriage return ends a line only if it ends the first one."""
    pending = ""
    is_first_line = True
    has_carriage_return_endings = False
    while line := file.readline(limits.MAX_LINE_CHARACTERS + 1):
        line = pending + line
        limits.check_limit(
            len(line), limits.MAX_LINE_CHARACTERS, "characters", f"A line of {path}", "Shorten or remove it."
        )
        if is_first_line:
            has_carriage_return_endings = line.endswith("\r")
            is_first_line = False
        if line.endswith("\r") and not has_carriage_return_endings:
            pending = line[:-1] + _CARRIAGE_RETURN_PLACEHOLDER
        else:
            pending = ""
            yield line
    if pending:
        yield pending


def _infer_dialect(sample: list[str], path: Path) -> _Dialect:
    """Prefer the delimiter that yields a known header, then the one with the most regular rows."""
    scores: dict[_Dialect, tuple[bool, float]] = {}
    for delimiter in "\t;|,":
        rows: list[list[str]] = []
        with suppress(csv.Error):
            rows.extend(row for row in csv.reader(sample, delimiter=delimiter) if row)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        if not widths:
            continue
        column_count, row_count = widths.most_common(1)[0]
        regular_fraction = row_count / len(rows)
        has_header = any(len(row) > 1 and has_known_column_name(row) for row in rows[:_HEADER_SEARCH_ROWS])
        # In a .txt file of one text per line, punctuation is not a delimiter.
        is_plausible = delimiter == "\t" or ".txt" not in path.suffixes
        if has_header or (is_plausible and regular_fraction >= _MIN_REGULAR_ROW_FRACTION):
            scores[_Dialect(delimiter, column_count)] = (has_header, round(regular_fraction, 1))
    if has_known_column_name(sample[:1]):
        scores = {dialect: score for dialect, score in scores.items() if score[0]}
    return max(scores, key=scores.__getitem__, default=_Dialect(_NO_DELIMITER, 1))


def _is_unquoted_tsv(lines: list[str], dialect: _Dialect) -> bool:
    """More cells have an unescaped quote than an escaped one."""
    table_lines = list(dropwhile(lambda line: not dialect.is_complete_row(line), lines))
    if dialect.delimiter != "\t" or not all(map(dialect.is_complete_row, table_lines)):
        return False
    cells = [cell for line in table_lines for cell in dialect.split_line(line) if '"' in cell]
    quoted_cells = [cell for cell in cells if _QUOTED_CELL.fullmatch(cell)]
    escaped_count = sum('"' in cell[1:-1] for cell in quoted_cells)
    return len(cells) - len(quoted_cells) > escaped_count


def _parse_quoted_rows(
    lines: Iterator[str], dialect: _Dialect, is_multiline: bool, path: Path
) -> Iterator[list[str]]:
    retried_lines: deque[str] = deque()
    row_lines: list[str] = []

    def read_line() -> str:
        line = retried_lines.popleft() if retried_lines else next(lines, "")
        row_lines.append(line)
        return line

    line_number = 1
    while True:
        try:
            for row in csv.reader(iter(read_line, ""), delimiter=dialect.delimiter, strict=True):
                is_suspect = not is_multiline and len(row_lines) > 1
                if is_suspect and all(_is_data_row(line, dialect) for line in row_lines):
                    raise csv.Error("a quote spans complete rows")
                if row:
                    yield row
                line_number += len(row_lines)
                row_lines.clear()
            return
        except csv.Error as error:
            yield _parse_malformed_line(row_lines[0], dialect, f"Line {line_number:,} of {path}", error)
            retried_lines.extendleft(reversed(row_lines[1:]))
            line_number += 1
            row_lines.clear()


def _is_data_row(line: str, dialect: _Dialect) -> bool:
    """The line has the table's number of cells, and an id or a label among them."""
    cells = [normalize_label(cell) for cell in dialect.split_line(line)]
    return dialect.is_complete_row(line) and any(
        cell[:1].isdigit() or get_label_class(cell) is not None for cell in cells if " " not in cell
    )


def _parse_malformed_line(line: str, dialect: _Dialect, location: str, error: csv.Error) -> list[str]:
    """A line with a stray quote is a row if it has the table's number of cells."""
    if dialect.is_complete_row(line):
        return dialect.split_line(line)
    cells = next(csv.reader([line.rstrip("\r\n")], delimiter=dialect.delimiter))
    if len(cells) != dialect.column_count:
        raise InputError(
            f"{location} has a quote that is not closed properly ({error})."
            " Close it, or write it as two quotes."
        )
    return cells
