import sqlite3
from contextlib import closing

import numpy as np
import pytest

import unshortcut
from unshortcut import InputError
from unshortcut.execution.cache import FORMAT_VERSION, Cache


def test_arrays_and_json_values_survive_reopening(tmp_path):
    vector = np.arange(3, dtype=np.float16)
    with closing(Cache(tmp_path)) as cache:
        cache.write_values("step", {"vector": vector, "record": {"text": "naïve"}})
    with closing(Cache(tmp_path)) as cache:
        values = cache.read_values("step", "Title", ["vector", "record", "absent"])
        assert cache.read_values("other step", "Title", ["vector"]) == {}
    np.testing.assert_array_equal(values.pop("vector"), vector, strict=True)
    assert values == {"record": {"text": "naïve"}}


def test_pruning_selects_by_age_and_title(tmp_path):
    with closing(Cache(tmp_path)) as cache:
        for title in ("Encoding", "Writing"):
            cache.read_values(title, title, [])
            cache.write_values(title, {"a": 1, "b": 2})
    assert unshortcut.cache(tmp_path, prune=1)["values"].sum() == 4
    table = unshortcut.cache(tmp_path, prune=0, matching="encod")
    assert table.title.tolist() == ["Writing"]
    assert table.attrs["pruned"] == 2


def test_a_damaged_cache_is_reported_with_a_hint(tmp_path):
    (tmp_path / "cache.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match=r"(?s)cache\.sqlite is damaged.*Delete"):
        unshortcut.cache(tmp_path)


def test_a_cache_of_a_newer_format_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "cache.sqlite")) as database:
        database.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    with pytest.raises(InputError, match="newer unshortcut"):
        unshortcut.cache(tmp_path)
