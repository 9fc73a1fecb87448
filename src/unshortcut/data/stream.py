"""The input's rows with their cells unchanged, for the commands that add columns to them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import pandas as pd

from unshortcut.core.config import DatasetConfig
from unshortcut.core.errors import InputError
from unshortcut.data import columns
from unshortcut.data.header_detection import HEADER_ATTRIBUTE, OVERFLOW_COLUMN
from unshortcut.data.names import format_list
from unshortcut.data.sources import Data, DataSource, open_sources, parse_source, to_source_list
from unshortcut.data.tables import read_chunks


@dataclass
class InputSchema:
    """The union of the columns of several sources."""

    #: The columns that the command will add, which no source may have.
    added_columns: Sequence[str]
    _names: dict[Any, None] = field(default_factory=dict)
    _source_attributes: list[dict[Any, Any]] = field(default_factory=list)

    def add_source(self, source_name: str, chunks: Iterable[pd.DataFrame]) -> None:
        """Record the columns of `chunks`, or raise an InputError that names `source_name`."""
        row_count = 0
        attributes = {}
        for chunk in chunks:
            if OVERFLOW_COLUMN in chunk:
                row_number = row_count + chunk[OVERFLOW_COLUMN].eq(True).argmax() + 1
                raise InputError(
                    f"Row {row_number:,} of {source_name} has more cells than the header."
                    " Put its text in quotes."
                )
            row_count += len(chunk)
            attributes = chunk.attrs
            self._names |= dict.fromkeys(chunk.columns)
        if not row_count:
            raise InputError(f"{source_name} holds no rows.")
        self._source_attributes.append(attributes)
        for name in self.added_columns:
            if name in self._names:
                raise InputError(
                    f"The input already has a column {name}, which would be overwritten. Rename or remove it."
                )

    def align_columns(self, chunk: pd.DataFrame) -> pd.DataFrame:
        """Return `chunk` with every recorded column, and None in those that it lacks."""
        aligned = chunk.copy(deep=False)
        for name in self._names.keys() - set(chunk.columns):
            aligned[name] = None
        aligned = aligned[list(self._names)]
        if len(self._source_attributes) > 1:
            # Other attributes describe one file, and do not hold for the union.
            header_cells: dict[str, str] = {}
            for attributes in self._source_attributes:
                header_cells |= attributes.get(HEADER_ATTRIBUTE, {})
            aligned.attrs = {HEADER_ATTRIBUTE: header_cells} if header_cells else {}
        return aligned


def stream_rows(
    data: Data,
    config: DatasetConfig,
    added_columns: Sequence[str],
    trained_columns: Sequence[str] = (),
    notes: list[str] | None = None,
) -> Iterator[tuple[pd.DataFrame, list[str]]]:
    """Yield chunks of rows, with the columns of every source, and each row's text.

    Args:
        data: The files, directories or DataFrames.
        config: The text columns, sheet and encoding.
        added_columns: The columns that the caller will add, which the input must not have.
        trained_columns: A model's training text columns, used unless `config` names others.
        notes: Receives every inference, including the text columns, before the first chunk is yielded.
    """
    all_notes: list[str] = []
    schema = InputSchema(added_columns)
    text_columns: list[list[str]] = []
    # The first pass finds every column and any fault before a model runs.
    for source_name, chunks in _iterate_sources(data, config, all_notes):
        first_chunk = next(chunks)
        schema.add_source(source_name, chain([first_chunk], chunks))
        frame = columns.flatten_columns(first_chunk)
        text_columns.append(_choose_text_columns(frame, config, trained_columns, source_name, all_notes))
    if notes is not None:
        notes.extend(dict.fromkeys(all_notes))
    for (source_name, chunks), names in zip(_iterate_sources(data, config, []), text_columns, strict=True):
        for chunk in chunks:
            text_frame = columns.flatten_columns(chunk).reindex(columns=list(dict.fromkeys(names)))
            yield schema.align_columns(chunk), columns.join_text_columns(text_frame, names, source_name)


def _iterate_sources(
    data: Data, config: DatasetConfig, notes: list[str]
) -> Iterator[tuple[str, Iterator[pd.DataFrame]]]:
    items: list[DataSource] = to_source_list(data)
    if not items:
        raise InputError("No data was named.")
    for item in items:
        if isinstance(item, pd.DataFrame) or (path := parse_source(item)[1]).is_dir():
            for source in open_sources(item, config, notes):
                yield source.name, iter([source.frame])
        else:
            yield path.name, read_chunks(path, config, notes)


def _choose_text_columns(
    frame: pd.DataFrame,
    config: DatasetConfig,
    trained_columns: Sequence[str],
    source_name: str,
    notes: list[str],
) -> list[str]:
    names = [name for trained in trained_columns if (name := columns.match_column(frame, trained))]
    if config.text or not trained_columns:
        names = columns.find_text_columns(frame, config.text, source_name)
    elif len(names) < len(trained_columns):
        mismatch = f"The model was trained on {' + '.join(trained_columns)}, which {source_name} lacks."
        candidates = columns.find_prose_columns(frame, columns.get_column_names(frame))
        if len(candidates) > 1:
            raise InputError(f"{mismatch}\nChoose with --text: {format_list(candidates)}.")
        names = columns.find_text_columns(frame, (), source_name)
        notes.append(mismatch)
    notes.append(f"Text: {' + '.join(names)}.")
    return names
