"""JSON documents and JSON Lines."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from unshortcut.core.config import DatasetConfig
from unshortcut.core.errors import InputError
from unshortcut.data import limits
from unshortcut.data.columns import build_record_frame
from unshortcut.data.decoding import open_text
from unshortcut.data.formats.base import FORMATS, TableFormat, iterate_rows
from unshortcut.data.names import has_known_column_name


def read_json(path: Path, config: DatasetConfig, notes: list[str]) -> Iterator[pd.DataFrame]:
    """Yield the records of `path`, decoded as `config` says, and add inferences to `notes`."""
    with open_text(path, config.encoding, notes) as file:
        records = (
            record if isinstance(record, dict) else {"text": record} for record in _parse_records(file, path)
        )
        chunk = list(islice(records, limits.ROWS_PER_CHUNK))
        if not chunk:
            raise InputError(f"{path} holds no rows.")
        while chunk:
            yield build_record_frame(chunk, str(path))
            chunk = list(islice(records, limits.ROWS_PER_CHUNK))


def write_json_lines(path: Path, frames: Iterator[pd.DataFrame]) -> None:
    """Write each row of `frames` to `path` as one JSON object."""
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        for frame in frames:
            names = [str(name) for name in frame.columns]
            for row in iterate_rows(frame):
                record = dict(zip(names, row, strict=True))
                file.write(json.dumps(record, ensure_ascii=False, default=str) + "\n")


def _parse_records(file: TextIO, path: Path) -> Iterator[Any]:
    """A file is JSON Lines if its first two lines are objects, whatever its extension."""
    numbered_lines = ((number, line) for number, line in enumerate(file, 1) if not line.isspace())
    opening = list(islice(numbered_lines, 2))
    is_json_lines = (
        len(opening) == 2
        and all(line.startswith("{") for _, line in opening)
        and opening[0][1].rstrip().endswith("}")
    )
    if is_json_lines:
        for number, line in chain(opening, numbered_lines):
            yield _parse_json(line, f"Line {number:,} of {path}")
    else:
        document = "".join(line for _, line in chain(opening, numbered_lines))
        yield from _find_records(_parse_json(document, str(path)))


def _parse_json(text: str, location: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise InputError(f"{location} is not valid JSON: {error}.") from None


def _find_records(value: Any) -> list[Any]:
    """Return the rows of a list, of columns, of objects keyed by id, or of any of those under a key."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else []
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [dict(zip(value["columns"], row, strict=True)) for row in value["data"]]
    if _is_keyed_by_id(value):
        return [{"id": key} | record for key, record in value.items()]
    containers = {key: item for key, item in value.items() if isinstance(item, list | dict) and item}
    has_record_list = any(
        isinstance(item, list) and isinstance(item[0], dict) for item in containers.values()
    )
    if has_known_column_name(value) and not has_record_list:
        is_columnar = len(containers) == len(value) and len(set(map(len, containers.values()))) == 1
        return list(pd.DataFrame(value, dtype=object).to_dict("records")) if is_columnar else [value]
    sections = {key: _find_records(item) for key, item in containers.items()}
    tables = {key: rows for key, rows in sections.items() if len(rows) > 1 and isinstance(rows[0], dict)}
    if len(tables) > 1:  # Such as "train" and "test", or "fake" and "real".
        return [{"section": key} | row for key, rows in tables.items() for row in rows]
    return next(iter(tables.values()), [value] if value else [])


def _is_keyed_by_id(value: dict[str, Any]) -> bool:
    """Most of the objects share a field. Objects that are columns share row ids instead."""
    if len(value) <= 2 or not all(isinstance(item, dict) for item in value.values()):
        return False
    field_counts = Counter(
        name for item in value.values() for name, cell in item.items() if not isinstance(cell, list)
    )
    shared_fields = [name for name, count in field_counts.items() if 2 * count > len(value)]
    if has_known_column_name(shared_fields):
        return True
    return bool(shared_fields) and len(value) > len(field_counts) and not has_known_column_name(value)


FORMATS.register("jsonl")(TableFormat(read_json, write_json_lines))
FORMATS.register("json", "ndjson")(TableFormat(read_json))
