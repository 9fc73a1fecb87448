"""A finished run, and the versioned JSON files that store one."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from unshortcut.core.dataset import Dataset
from unshortcut.core.errors import InputError
from unshortcut.core.files import SUMMARY_FILE
from unshortcut.core.schema.base import CommandName, Record, Summary, parse_summary
from unshortcut.core.types import Json

RUN_FORMAT = 1


@dataclass(frozen=True, eq=False)
class Run:
    """A summary and the tables that are saved beside it, as CSV files named by their keys."""

    summary: Summary
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)


def build_summary_header(command: CommandName, dataset: Dataset) -> Json:
    """Return the fields that every summary of `command` on `dataset` starts from."""
    return {
        "format": RUN_FORMAT,
        "command": command,
        "name": dataset.name,
        "data": dataset.summary,
        "reading": dataset.notes,
    }


def serialize_summary(summary: Summary) -> Json:
    """Return the content of `summary.json`, with every key that the format guarantees."""
    guaranteed: Json = {"verdict": None, "cues": [], "scores": [], "rewrites": []}
    record: Json = to_json_value(guaranteed | summary.to_json())
    return record


def to_json_value(value: Any) -> Any:
    """Convert `value` to strict JSON types: no NumPy type, and None for NaN."""
    if isinstance(value, Record):
        return to_json_value(value.to_json())
    if isinstance(value, dict):
        return {str(key): to_json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [to_json_value(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value


def format_json(value: Json) -> str:
    """Return `value` as the text of a JSON file."""
    return json.dumps(to_json_value(value), indent=1, ensure_ascii=False) + "\n"


def write_json(path: Path, value: Json) -> None:
    """Write `value` to `path`."""
    path.write_text(format_json(value), encoding="utf-8")


def read_versioned_json(path: Path, newest_format: int, hint: str) -> Json:
    """Read the JSON object at `path`, whose `format` must not exceed `newest_format`.

    `hint` ends the error message for a missing or damaged file.
    """
    try:
        record: Json = json.loads(path.read_text(encoding="utf-8"))
        is_newer = record["format"] > newest_format
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"There is no {path}. {hint}") from None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). {hint}") from error
    if is_newer:
        raise InputError(
            f"{path} has format {record['format']}, from a newer unshortcut. Upgrade to open it."
        )
    return record


def read_summary(run_directory: Path) -> Summary:
    """Read and validate the summary in `run_directory`."""
    path = run_directory / SUMMARY_FILE
    hint = "Name a directory that audit, stress, compare, harden or study wrote, or run that command again."
    try:
        return parse_summary(read_versioned_json(path, RUN_FORMAT, hint))
    except ValidationError as error:
        location = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(f"{path} is damaged (at {location}). {hint}") from None
