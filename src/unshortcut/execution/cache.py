"""Every value that a Step has computed, in one SQLite file that commands can share."""

import io
import json
import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from unshortcut.core.cache_directory import get_cache_directory
from unshortcut.core.errors import InputError

FORMAT_VERSION = 1
_KEYS_PER_QUERY = 500
_SECONDS_PER_DAY = 86_400
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE steps (step TEXT PRIMARY KEY, title TEXT, used REAL);
CREATE TABLE entries (step TEXT, key TEXT, value BLOB, PRIMARY KEY (step, key));
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@dataclass(frozen=True)
class CacheEntryGroup:
    """The size and age of the entries whose steps have the same `title`."""

    title: str
    value_count: int
    byte_count: int
    days_unused: float


class Cache:
    """A store of JSON values and arrays, keyed by step and item.

    Args:
        directory: Where the database is. See `get_cache_directory` for the default.
    """

    def __init__(self, directory: str | Path | None = None) -> None:
        self.path = get_cache_directory(directory) / "cache.sqlite"

    @cached_property
    def _database(self) -> sqlite3.Connection:
        """The connection, opened on first use so that `predict` needs no writable disk."""
        # Rewrites reveal the user's texts, so only the owner can read a new directory.
        self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        database = sqlite3.connect(self.path, timeout=120)
        with FileLock(self.path.with_suffix(".lock")):
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version == 0:
                database.executescript(_SCHEMA)
        if version > FORMAT_VERSION:
            database.close()
            raise InputError(
                f"The cache {self.path} is from a newer unshortcut. Upgrade, or use another --cache."
            )
        database.execute("PRAGMA synchronous = NORMAL")
        return database

    def close(self) -> None:
        """Close the database if it was opened."""
        if "_database" in self.__dict__:
            self._database.close()

    def read_values(self, step_key: str, title: str, item_keys: Sequence[str]) -> dict[str, Any]:
        """Return the stored values among `item_keys`, and record a use of `step_key` under `title`."""
        values: dict[str, Any] = {}
        with self._translate_errors():
            with self._database:
                self._database.execute("REPLACE INTO steps VALUES (?, ?, ?)", (step_key, title, time.time()))
            for start in range(0, len(item_keys), _KEYS_PER_QUERY):
                rows = self._database.execute(
                    "SELECT key, value FROM entries"
                    " WHERE step = ? AND key IN (SELECT value FROM json_each(?))",
                    (step_key, json.dumps(item_keys[start : start + _KEYS_PER_QUERY])),
                )
                values.update((key, _deserialize_value(blob)) for key, blob in rows)
        return values

    def write_values(self, step_key: str, values: Mapping[str, Any]) -> None:
        """Store `values` by item key under `step_key`. An existing entry is not replaced."""
        rows = [(step_key, key, _serialize_value(value)) for key, value in values.items()]
        with self._translate_errors(), self._database:
            self._database.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?, ?)", rows)

    def delete_values(self, step_key: str, item_keys: Iterable[str]) -> None:
        """Delete the entries for `item_keys` under `step_key`."""
        rows = [(step_key, key) for key in item_keys]
        with self._translate_errors(), self._database:
            self._database.executemany("DELETE FROM entries WHERE step = ? AND key = ?", rows)

    def list_contents(self) -> list[CacheEntryGroup]:
        """Return the entries grouped by step title, largest first."""
        with self._translate_errors():
            rows = self._database.execute(
                "SELECT title, count(*), sum(length(value)) AS byte_count, (? - max(used)) / ?"
                " FROM steps JOIN entries USING (step) GROUP BY title ORDER BY byte_count DESC",
                (time.time(), _SECONDS_PER_DAY),
            )
            return [CacheEntryGroup(*row) for row in rows]

    def prune_entries(self, days_unused: float, matching: str = "") -> int:
        """Delete and count the entries unused for `days_unused` whose title contains `matching`."""
        with self._translate_errors(), self._database:
            return self._database.execute(
                "DELETE FROM entries WHERE step IN"
                " (SELECT step FROM steps WHERE used <= ? AND instr(lower(title), lower(?)))",
                (time.time() - days_unused * _SECONDS_PER_DAY, matching),
            ).rowcount

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (sqlite3.OperationalError, OSError) as error:
            raise InputError(
                f"Cannot use the cache {self.path}: {error}.\nFree some disk space or name another directory"
                " with --cache, then run the same command again; finished work is kept."
            ) from error
        except (sqlite3.DatabaseError, ValueError, EOFError) as error:
            raise InputError(
                f"The cache {self.path} is damaged ({error}).\n"
                "Delete that file; its values will be computed again."
            ) from error


def _serialize_value(value: Any) -> bytes:
    if not isinstance(value, np.ndarray):
        return json.dumps(value).encode()
    buffer = io.BytesIO()
    np.save(buffer, value, allow_pickle=False)
    return buffer.getvalue()


def _deserialize_value(blob: bytes) -> Any:
    if blob.startswith(np.lib.format.MAGIC_PREFIX):
        return np.load(io.BytesIO(blob), allow_pickle=False)
    return json.loads(blob)
