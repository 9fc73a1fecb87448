"""Spreadsheet workbooks: xlsx, xls and ods."""

import datetime
import io
import math
import traceback
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from unshortcut.core.config import DatasetConfig
from unshortcut.core.errors import InputError
from unshortcut.data import limits
from unshortcut.data.cells import convert_to_text
from unshortcut.data.formats.base import FORMATS, TableFormat, iterate_header_and_rows
from unshortcut.data.header_detection import build_frames
from unshortcut.data.names import format_list, has_known_column_name

MAX_XLSX_ROWS = 1_048_576
MAX_XLSX_CELL_CHARACTERS = 32_767
#: In xls and ods, every cell of the used range is visited, empty or not.
MAX_DENSE_CELLS = 10_000_000
#: A spreadsheet keeps 15 digits of a number, so a longer id is written as text.
_MAX_EXACT_NUMBER = 1e15
#: Empty columns up to this index are kept, because they count when a column is given by position.
_MAX_EMPTY_COLUMN_INDEX = 64
_HEADER_SEARCH_ROWS = 12

#: The non-empty cells of each non-empty row, by column index.
Sheet = list[dict[int, Any]]


def read_xlsx(path: Path, config: DatasetConfig, notes: list[str]) -> Iterator[pd.DataFrame]:
    """Yield the rows of the sheet of `path` that `config` selects, and add inferences to `notes`."""
    # Unlike calamine, openpyxl does not allocate every cell up to the last used one.
    import openpyxl
    from openpyxl.utils.escape import unescape

    sheets = {}
    try:
        _check_archive_size(path)
        with (
            warnings.catch_warnings(action="ignore", category=UserWarning),  # About styles and extensions.
            closing(openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book,
        ):
            for sheet in book.worksheets:
                sheet.reset_dimensions()
                sheets[sheet.title] = _collect_cells(
                    [unescape(cell) if isinstance(cell, str) else cell for cell in row]
                    for row in sheet.values
                )
    except (zipfile.BadZipFile, KeyError, SyntaxError, TypeError) as error:
        raise ValueError(error) from error
    return _build_sheet_frames(sheets, path, config, notes)


def read_xls_or_ods(path: Path, config: DatasetConfig, notes: list[str]) -> Iterator[pd.DataFrame]:
    """Yield the rows of the sheet of `path` that `config` selects, and add inferences to `notes`."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            _check_archive_size(path)
        sheets = {}
        with CalamineWorkbook.from_path(path) as book:
            for title in book.sheet_names:
                sheet = book.get_sheet_by_name(title, load_merged_cells=False)
                subject = f"The used range of the sheet {title} of {path}"
                limits.check_limit(
                    sheet.height * sheet.width, MAX_DENSE_CELLS, "cells", subject, "Save it as xlsx."
                )
                sheets[title] = _collect_cells(sheet.iter_rows())
    except (CalamineError, zipfile.BadZipFile) as error:
        raise ValueError(error) from error
    return _build_sheet_frames(sheets, path, config, notes)


def write_xlsx(path: Path, frames: Iterator[pd.DataFrame]) -> None:
    """Write `frames` to `path` as one sheet, in which no string is a formula or a link."""
    import xlsxwriter

    # An archive in memory closes cleanly when the disk is full.
    archive = io.BytesIO()
    options = {"constant_memory": True, "remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    try:
        with (
            TemporaryDirectory(dir=path.parent, prefix=path.name) as directory,
            xlsxwriter.Workbook(archive, options | {"tmpdir": directory}) as book,
        ):
            sheet = book.add_worksheet()
            for row_index, row in enumerate(iterate_header_and_rows(frames)):
                limits.check_limit(row_index + 1, MAX_XLSX_ROWS, "rows in xlsx", "The table", "Write .csv.")
                for column_index, cell in enumerate(row):
                    _write_cell(sheet, row_index, column_index, cell)
    except xlsxwriter.exceptions.FileCreateError as error:
        (os_error,) = error.args
        # The traceback holds an open ZipFile, which must be finalised before its buffer is.
        traceback.clear_frames(os_error.__traceback__)
        raise os_error from None
    path.write_bytes(archive.getbuffer())


def _check_archive_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        limits.check_file_size(sum(member.file_size for member in archive.infolist()), path)


def _write_cell(sheet: Any, row_index: int, column_index: int, cell: Any) -> None:
    is_exact_number = isinstance(cell, int | float) and abs(cell) < _MAX_EXACT_NUMBER and math.isfinite(cell)
    if is_exact_number or isinstance(cell, datetime.date):
        sheet.write(row_index, column_index, cell)
    elif cell is not None:
        text = convert_to_text(cell)
        subject = f"A cell of row {row_index:,}"
        limits.check_limit(len(text), MAX_XLSX_CELL_CHARACTERS, "characters in xlsx", subject, "Write .csv.")
        sheet.write_string(row_index, column_index, text)


def _collect_cells(rows: Iterable[Sequence[Any]]) -> Sheet:
    sparse_rows = (
        {index: _narrow_type(cell) for index, cell in enumerate(row) if cell not in (None, "")}
        for row in rows
    )
    return [row for row in sparse_rows if row]


def _narrow_type(cell: Any) -> Any:
    """A workbook stores an integer as a float, and a date as a timestamp."""
    if isinstance(cell, float) and cell.is_integer():
        return int(cell)
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return cell.date()
    return cell


def _build_sheet_frames(
    sheets: dict[str, Sheet], path: Path, config: DatasetConfig, notes: list[str]
) -> Iterator[pd.DataFrame]:
    titles = [title for title, rows in sheets.items() if rows]
    if not titles:
        raise InputError(f"{path} is empty.")
    table_titles = [
        title
        for title in titles
        if any(has_known_column_name(row.values()) for row in sheets[title][:_HEADER_SEARCH_ROWS])
    ]
    choices = [config.sheet] if config.sheet else table_titles or titles
    if len(choices) > 1 or choices[0] not in titles:
        raise InputError(f"Choose a sheet of {path} with --sheet: {format_list(titles)}.")
    if len(titles) > 1:
        notes.append(f"Read the sheet {choices[0]}.")
    rows = sheets[choices[0]]
    used_indices = {index for row in rows for index in row}
    interior_indices = range(min(used_indices), min(max(used_indices), _MAX_EMPTY_COLUMN_INDEX))
    indices = sorted(used_indices.union(interior_indices))
    return build_frames(([row.get(index, "") for index in indices] for row in rows), config, notes)


FORMATS.register("xlsx")(TableFormat(read_xlsx, write_xlsx))
FORMATS.register("xls", "ods")(TableFormat(read_xls_or_ods))
