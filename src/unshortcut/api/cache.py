"""The `cache` command."""

from contextlib import closing
from dataclasses import astuple

import pandas as pd

from unshortcut.api.options import Location, define_command, parse_config
from unshortcut.execution.cache import Cache


@define_command
def cache(cache: Location | None = None, *, prune: float | None = None, matching: str = "") -> pd.DataFrame:
    """List the cache's contents, one row per step, after deleting the entries that `prune` selects."""
    config = parse_config(locals())
    with closing(Cache(config.cache)) as store:
        pruned_count = 0 if config.prune is None else store.prune_entries(config.prune, config.matching)
        table = pd.DataFrame(
            [astuple(group) for group in store.list_contents()],
            columns=["title", "values", "bytes", "days_unused"],
        )
        table.attrs = {"path": str(store.path), "pruned": pruned_count}
    return table
