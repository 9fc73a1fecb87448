"""Reads any dataset labelled by sentiment, for the transfer analysis."""

import re
from pathlib import Path

import numpy as np

from unshortcut.core.config import DatasetConfig
from unshortcut.core.errors import InputError
from unshortcut.core.hashing import hash_texts
from unshortcut.core.sampling import sample_balanced_indices
from unshortcut.core.split import Partition
from unshortcut.core.types import Floats
from unshortcut.data import columns
from unshortcut.data.labels import normalize_label_column
from unshortcut.data.tables import read_table

_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def read_sentiment_set(path: Path, max_rows: int) -> Partition:
    """Return a balanced sample of at most `max_rows` rows of `path`, in which label 1 is negative.

    Labels are words, or numbers that rise with positivity. Neutral rows are omitted.
    """
    config = DatasetConfig()
    frame = columns.flatten_columns(read_table(path, config, []))
    text_columns = columns.find_text_columns(frame, (), path.name)
    other_names = [name for name in columns.get_column_names(frame) if name not in text_columns]
    candidates = [name for name in other_names if "sentiment" in name.lower()] or other_names
    if len(candidates) != 1:
        candidates = [columns.find_label_column(frame, config, text_columns, path.name)]
    polarity = _compute_polarity(normalize_label_column(frame[candidates[0]]))
    if not (polarity > 0).any() or not (polarity < 0).any():
        raise InputError(f"{path} needs positive and negative labels, as words or as a scale of numbers.")
    texts = columns.join_text_columns(frame, text_columns, path.name)
    labels = (polarity < 0).astype(int)
    rows = np.flatnonzero(polarity)
    rows = rows[sample_balanced_indices(labels[rows], hash_texts([texts[row] for row in rows], 0), max_rows)]
    return Partition(rows, rows, [texts[row] for row in rows], labels[rows])


def _compute_polarity(values: list[str]) -> Floats:
    """Return a signed number for each value, and 0 for a neutral or unknown one."""
    polarity = np.array([("pos" in value) - ("neg" in value) for value in values], dtype=float)
    numbers = np.array([float(match[0]) if (match := _NUMBER.search(value)) else np.nan for value in values])
    if polarity.any() or np.isnan(numbers).all():
        return polarity
    midpoint = (np.nanmin(numbers) + np.nanmax(numbers)) / 2
    return np.nan_to_num(numbers - midpoint)
