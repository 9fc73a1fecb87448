"""CSV, TSV and text files."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from unshortcut.core.config import DatasetConfig
from unshortcut.data.cells import convert_to_text
from unshortcut.data.csv_parsing import parse_rows
from unshortcut.data.decoding import open_text
from unshortcut.data.formats.base import FORMATS, TableFormat, iterate_header_and_rows
from unshortcut.data.header_detection import build_frames

# "@user said" and "-5" do not match: no spreadsheet evaluates them.
_FORMULA = re.compile(r"'*\s*(?:=|[-+@].*(?:\w\(|\|.*!)|[-+][\d.]+\s*[-+*/^&][\d\s.+*/^-]+\Z)", re.S)


def read_delimited(path: Path, config: DatasetConfig, notes: list[str]) -> Iterator[pd.DataFrame]:
    """Yield the rows of `path` as strings, decoded as `config` says, and add inferences to `notes`."""
    with open_text(path, config.encoding, notes) as file:
        rows = ([_unescape_formula(cell) for cell in row] for row in parse_rows(file, path))
        yield from build_frames(rows, config, notes)


def write_csv(path: Path, frames: Iterator[pd.DataFrame]) -> None:
    """Write `frames` to `path` in UTF-8, with an apostrophe before any cell that is a formula."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [_escape_formula(convert_to_text(cell)) for cell in row]
            for row in iterate_header_and_rows(frames)
        )


def _escape_formula(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unescape_formula(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell


FORMATS.register("csv")(TableFormat(read_delimited, write_csv))
FORMATS.register("tsv", "tab", "txt")(TableFormat(read_delimited))
