"""Reads one file of any registered format. Cells keep the file's types and digits."""

import zlib
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from unshortcut.core.config import DatasetConfig
from unshortcut.core.errors import InputError
from unshortcut.data import limits
from unshortcut.data.formats.base import FORMATS


def get_table_extension(path: Path) -> str:
    """Return the lowercase extension of `path`, with its dot, ignoring a final `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_table_file(path: Path) -> bool:
    """Return whether the extension of `path` is that of a registered format."""
    return get_table_extension(path)[1:] in FORMATS


def read_table(path: Path, config: DatasetConfig, notes: list[str]) -> pd.DataFrame:
    """Return every row of `path`, read as `config` says, and add inferences to `notes`."""
    chunks = []
    row_count = 0
    for chunk in read_chunks(path, config, notes):
        chunks.append(chunk)
        row_count += len(chunk)
        limits.check_row_count(row_count, path)
    return pd.concat(chunks, ignore_index=True)


def read_chunks(path: Path, config: DatasetConfig, notes: list[str]) -> Iterator[pd.DataFrame]:
    """Yield the rows of `path` in chunks, read as `config` says, and add inferences to `notes`."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if not is_table_file(path):
        raise InputError(
            f"{path} is not a kind of file that unshortcut reads."
            f" Give one of: {', '.join(FORMATS.list_names())}."
        )
    limits.check_file_size(path.stat().st_size, path)
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty.")
    extension = get_table_extension(path)
    try:
        yield from FORMATS.get(extension[1:]).read(path, config, notes)
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"{path} does not fit in memory. Split it, or give a sample.") from None
    except (OSError, EOFError, ValueError, RecursionError, zlib.error) as error:
        raise InputError(f"Cannot read {path} as {extension}: {error}") from error
