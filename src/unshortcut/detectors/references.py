"""Imports the user's Python objects from `module:object` references."""

import importlib
import importlib.util
import re
import sys
from importlib.machinery import SourceFileLoader
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from unshortcut.core.errors import InputError
from unshortcut.core.hashing import hash_json

_REFERENCE = re.compile(r"(.+\.py|[\w.]+):([A-Za-z_][\w.]*)")


def is_reference(spec: str) -> bool:
    """Return whether `spec` has the form `module:object` or `path/file.py:object`."""
    return bool(_REFERENCE.fullmatch(spec))


def import_reference(spec: str) -> Any:
    """Return the object that `spec` names. A module is searched for in the working directory first."""
    source, _, attribute = spec.rpartition(":")
    try:
        if source.endswith(".py"):
            module = _import_file(Path(source).resolve(strict=True))
        else:
            _add_search_directory(Path.cwd())
            module = importlib.import_module(source)
        return attrgetter(attribute)(module)
    except Exception as error:
        raise InputError(f"Cannot import {spec}: {type(error).__name__}: {error}") from error


def _add_search_directory(directory: Path) -> None:
    if str(directory) not in sys.path:
        sys.path.insert(0, str(directory))


def _import_file(path: Path) -> ModuleType:
    """Import `path` once. Its stem is its module name, unless another file already has that name."""
    _add_search_directory(path.parent)
    name = path.stem
    if name in sys.modules and getattr(sys.modules[name], "__file__", None) != str(path):
        name = f"{name}_{hash_json(str(path))}"
    if name not in sys.modules:
        loader = SourceFileLoader(name, str(path))
        module_spec = importlib.util.spec_from_loader(name, loader)
        assert module_spec is not None
        sys.modules[name] = importlib.util.module_from_spec(module_spec)
        try:
            loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
