"""The location of cached results and downloaded datasets."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def get_cache_directory(directory: str | Path | None = None) -> Path:
    """Return `directory`, or else UNSHORTCUT_CACHE, or else the user's cache directory."""
    selected = directory or os.environ.get("UNSHORTCUT_CACHE") or user_cache_path("unshortcut")
    return Path(selected).expanduser()
