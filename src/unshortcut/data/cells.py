"""Converts cells of any type to text."""

import json
import re
from typing import Any

import pandas as pd

_SURROGATE = re.compile("[\ud800-\udfff]")


def is_missing(cell: Any) -> bool:
    """Return whether `cell` is None, NaN, NA or NaT. A list is never missing."""
    return pd.isna(cell) is True


def convert_to_text(cell: Any) -> str:
    """Return `cell` as a string: JSON for a list or a dict, and "" for a missing value."""
    if isinstance(cell, str):
        # JSON can contain an unpaired surrogate, which no codec encodes.
        return cell if cell.isascii() else _SURROGATE.sub("\ufffd", cell)
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return "" if is_missing(cell) else str(cell)


def get_column_texts(column: pd.Series) -> list[str]:
    """Return the cells of `column` as stripped strings, with CRLF converted to LF."""
    return [convert_to_text(cell).strip().replace("\r\n", "\n") for cell in column.tolist()]
