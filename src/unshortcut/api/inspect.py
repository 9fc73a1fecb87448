"""The `inspect` command."""

from unshortcut.api.options import Column, Columns, Location, define_command, parse_config
from unshortcut.core.config import DatasetConfig
from unshortcut.core.dataset import Dataset
from unshortcut.data.loader import Data, load_dataset


@define_command
def inspect(
    data: Data,
    *,
    text: Columns | None = None,
    label: Column | None = None,
    id: Column | None = None,
    fake: object = None,
    real: object = None,
    group: Column | None = None,
    split: Column | None = None,
    validation: Data | None = None,
    test: Data | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    cache: Location | None = None,
) -> Dataset:
    """Read labelled data as every command does. See the result's `summary`, `notes` and `to_frame()`."""
    config = parse_config(locals())
    return load_dataset(data, config.select_group(DatasetConfig), config.cache)
