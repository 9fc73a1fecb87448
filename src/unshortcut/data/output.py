"""Writes frames as they arrive, in the format that the file's extension selects."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from unshortcut.core.config import DatasetConfig
from unshortcut.core.dataset import Dataset
from unshortcut.core.errors import InputError
from unshortcut.core.files import check_writable, create_temporary_path
from unshortcut.data.formats.base import FORMATS
from unshortcut.data.tables import read_chunks


def check_output_file(path: Path, inputs: Sequence[Path], added_columns: Sequence[str], force: bool) -> None:
    """Raise an InputError unless `path` is writable and none of `inputs`.

    Without `force`, an existing file must be an earlier result: its last columns are `added_columns`.
    """
    _get_writer(path)
    if path.is_dir():
        raise InputError(f"{path} is a directory. Name a file with --out.")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is also the input. Choose another --out.")
    if path.exists() and not force and not _ends_with_columns(path, added_columns):
        raise InputError(
            f"{path} exists and is not an earlier result of this command."
            " Choose another --out, or add --force."
        )
    check_writable(path)


def write_table(path: Path, frames: Iterable[pd.DataFrame]) -> None:
    """Write `frames`, which all have the same columns, to `path` atomically."""
    with create_temporary_path(path) as temporary_path:
        _get_writer(path)(temporary_path, iter(frames))
        temporary_path.replace(path)


def append_columns(input_rows: pd.DataFrame, dataset: Dataset, columns: Mapping[str, Any]) -> pd.DataFrame:
    """Return `input_rows` with `columns`, which have one value per row of `dataset`.

    The rows that `dataset` dropped get missing values.
    """
    values = pd.DataFrame({name: pd.array(column) for name, column in columns.items()}, dataset.source_rows)
    values = values.reindex(range(len(input_rows)))
    return input_rows.assign(**{name: values[name].array for name in columns})


def _get_writer(path: Path) -> Callable[[Path, Iterator[pd.DataFrame]], None]:
    extension = path.suffix.lower()[1:]
    if extension in FORMATS and (write := FORMATS.get(extension).write):
        return write
    extensions = [f".{name}" for name in FORMATS.list_names() if FORMATS.get(name).write]
    raise InputError(f"--out {path} must end in {', '.join(extensions[:-1])} or {extensions[-1]}.")


def _ends_with_columns(path: Path, names: Sequence[str]) -> bool:
    try:
        first_chunk = next(read_chunks(path, DatasetConfig(), []))
    except InputError:
        return False
    return list(first_chunk.columns[-len(names) :]) == list(names)
