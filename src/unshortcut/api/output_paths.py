"""Validates a command's output path before it does any work."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from unshortcut.api.options import Location
from unshortcut.core.config import Config
from unshortcut.core.files import check_output_directory
from unshortcut.data.loader import Data, get_input_paths, to_source_list
from unshortcut.data.output import check_output_file, write_table


def _list_input_paths(data: Data, config: Config) -> list[Path]:
    return get_input_paths([*to_source_list(data), *config.validation, *config.test, *config.exclude])


def prepare_output_directory(out: Location | None, kind: str, data: Data, config: Config) -> Path | None:
    """Return `out` if a result of `kind` can be written there without replacing `data`, under `config`."""
    if out is None:
        return None
    check_output_directory(Path(out), kind, config.force, _list_input_paths(data, config))
    return Path(out)


def prepare_output_file(
    out: Location | None, added_columns: Sequence[str], data: Data, config: Config
) -> Path | None:
    """Return `out` if it is not `data`, and is new or ends in `added_columns`, or `config` forces it."""
    if out is None:
        return None
    check_output_file(Path(out), _list_input_paths(data, config), added_columns, config.force)
    return Path(out)


def write_or_collect(frames: Iterable[pd.DataFrame], out: Path | None) -> pd.DataFrame | Path:
    """Stream `frames` to the file `out`, or concatenate them if it is None."""
    if out:
        write_table(out, frames)
        return out
    collected = list(frames)
    return pd.concat(collected, ignore_index=len(collected) > 1)
