"""The contract of a file format, and the registry of formats."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from unshortcut.core.config import DatasetConfig
from unshortcut.core.registry import Registry
from unshortcut.data.cells import is_missing
from unshortcut.data.header_detection import HEADER_ATTRIBUTE


@dataclass(frozen=True)
class TableFormat:
    """A reader and an optional writer."""

    #: Yields at least one frame for a path, and appends its inferences to the list of notes.
    read: Callable[[Path, DatasetConfig, list[str]], Iterator[pd.DataFrame]]
    #: Writes at least one frame to a path. All frames have the same columns.
    write: Callable[[Path, Iterator[pd.DataFrame]], None] | None = None


#: The formats by lowercase file extension, without the dot.
FORMATS: Registry[TableFormat] = Registry("formats", "unshortcut.data.formats")


def iterate_rows(frame: pd.DataFrame) -> Iterator[list[Any]]:
    """Yield the cells of each row of `frame` as Python values, with None for a missing value."""
    for row in zip(*(column.tolist() for _, column in frame.items()), strict=True):
        yield [None if is_missing(cell) else cell for cell in row]


def iterate_header_and_rows(frames: Iterator[pd.DataFrame]) -> Iterator[list[Any]]:
    """Yield the header of `frames`, as the input file spelled it, and then every row."""
    for index, frame in enumerate(frames):
        if index == 0:
            header_cells = frame.attrs.get(HEADER_ATTRIBUTE, {})
            yield [header_cells.get(name, str(name)) for name in frame.columns]
        yield from iterate_rows(frame)
