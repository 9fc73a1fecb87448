import resource
from contextlib import contextmanager

import pandas as pd
import pyarrow.parquet as pq
import pytest

from unshortcut import InputError
from unshortcut.data.output import write_table


@contextmanager
def limit_file_size(byte_count):
    """Writes beyond `byte_count` raise OSError, as on a full disk."""
    previous_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, previous_limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, previous_limits)


def test_a_formula_stays_text_in_a_spreadsheet(tmp_path):
    frame = pd.DataFrame({"text": ["=1+1", "@SUM(A1)", "@name said so", "-5"], "label": "fake"})
    write_table(tmp_path / "a.csv", [frame])
    assert pd.read_csv(tmp_path / "a.csv").text.tolist() == ["'=1+1", "'@SUM(A1)", "@name said so", "-5"]
    write_table(tmp_path / "a.xlsx", [frame])
    assert pd.read_excel(tmp_path / "a.xlsx", engine="calamine").text[0] == "=1+1"


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 0.75], [1.0, 0.75]),
        ([None, 0.75], [None, 0.75]),
        ([1, "many"], ["1", "many"]),
        ([{"a": 1}, {"b": 2}], [{"a": 1, "b": None}, {"a": None, "b": 2}]),
    ],
)
def test_the_parquet_schema_covers_every_chunk(tmp_path, values, expected):
    write_table(tmp_path / "a.parquet", [pd.DataFrame({"value": [value]}, dtype=object) for value in values])
    assert pq.read_table(tmp_path / "a.parquet")["value"].to_pylist() == expected


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("row_count", [3, 300])
def test_a_full_disk_gives_an_error_and_leaves_no_file(tmp_path, extension, row_count):
    frame = pd.DataFrame({"text": [f"Claim {row} " * 100 for row in range(row_count)]})
    with pytest.raises(InputError, match="Cannot write"), limit_file_size(1000):
        write_table(tmp_path / f"a.{extension}", [frame])
    assert not list(tmp_path.iterdir())
