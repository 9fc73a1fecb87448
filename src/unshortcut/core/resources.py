"""The package's data files."""

import functools
import tomllib
from pathlib import Path

from unshortcut.core.errors import InputError
from unshortcut.core.types import Json

RESOURCE_DIRECTORY = Path(__file__).parent.parent / "resources"


def read_toml(path: str | Path) -> Json:
    """Parse the TOML file at `path`."""
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path} as TOML: {error}") from error


@functools.cache
def load_resource(name: str) -> Json:
    """Return the content of `resources/<name>.toml`."""
    return read_toml(RESOURCE_DIRECTORY / f"{name}.toml")
