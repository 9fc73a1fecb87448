"""Finds the text, label and id columns, or reports why the choice is ambiguous."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from unshortcut.core.config import DatasetConfig
from unshortcut.core.errors import InputError
from unshortcut.core.labels import VOCABULARY, get_label_class, normalize_label
from unshortcut.core.text import LINK, count_words
from unshortcut.data import limits
from unshortcut.data.cells import convert_to_text as convert_to_text
from unshortcut.data.cells import get_column_texts as get_column_texts
from unshortcut.data.header_detection import OVERFLOW_COLUMN
from unshortcut.data.names import format_list, infer_header_class, normalize_column_name, normalize_leaf_name

_SAMPLE_ROWS = 1000
_MIN_NAMED_TEXT_WORDS = 0.5
_MIN_PROSE_WORDS = 3
_MIN_DISTINCT_TEXT_FRACTION = 0.8
_MIN_LABEL_WORD_FRACTION = 0.2
_MAX_LABEL_VALUES = 12
#: The prefix of the columns in which Parquet stores an unnamed pandas index.
_INDEX_PREFIX = "__index_level_"


def build_record_frame(records: Sequence[dict[str, Any]], source_name: str) -> pd.DataFrame:
    """Return a frame with a column for each key of `records`. `source_name` is for error messages."""
    key_count = len({key for record in records for key in record})
    hint = "Give a list of objects with the same keys."
    limits.check_limit(key_count, limits.MAX_JSON_KEYS, "distinct keys", source_name, hint)
    return pd.DataFrame(records, dtype=object)


def flatten_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` with string column names, and nested objects as columns with dotted names."""
    columns: dict[str, Any] = {}
    for name, column in frame.reset_index(drop=True).items():
        if any(isinstance(cell, dict) for cell in column.dropna()[:1].tolist()):
            records = [cell if isinstance(cell, dict) else {} for cell in column.tolist()]
            nested = flatten_columns(build_record_frame(records, f"The column {name}"))
            columns |= {f"{name}.{key}": values for key, values in nested.items()}
        else:
            columns[str(name)] = column
    return pd.DataFrame(columns, index=pd.RangeIndex(len(frame)))


def get_column_names(frame: pd.DataFrame) -> list[str]:
    """Return the names of the data columns of `frame`."""
    return [name for name in frame.columns if not str(name).startswith((OVERFLOW_COLUMN, _INDEX_PREFIX))]


def match_column(frame: pd.DataFrame, requested: str) -> str | None:
    """Return the column of `frame` that is named `requested`, apart from case and punctuation, or None."""
    names = get_column_names(frame)
    if requested in names:
        return requested
    matches = [name for name in names if normalize_column_name(name) == normalize_column_name(requested)]
    return matches[0] if len(matches) == 1 else None


def resolve_column(frame: pd.DataFrame, requested: str, flag: str, source_name: str) -> str:
    """Return the column of `frame` that `requested` gives by name or by position from 1.

    The error for an unknown column names `flag` and `source_name`.
    """
    if name := match_column(frame, requested):
        return name
    names = get_column_names(frame)
    if requested.isdecimal() and 1 <= int(requested) <= len(names):
        return names[int(requested) - 1]
    raise InputError(
        f"{flag} {requested}: {source_name} has no such column. It has: {format_list(names, 20)}."
    )


def match_known_columns(names: Iterable[str], vocabulary_key: str) -> list[str]:
    """Return the `names` that the vocabulary lists under `vocabulary_key`, best first."""
    ranks = {name: rank for rank, name in enumerate(VOCABULARY[vocabulary_key])}
    known_names = [name for name in names if normalize_leaf_name(name) in ranks]
    return sorted(known_names, key=lambda name: (name.count("."), ranks[normalize_leaf_name(name)]))


def find_prose_columns(frame: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """Return the `names` whose cells in `frame` have several words, preferring those with distinct cells."""
    samples = {name: _sample_cells(frame[name]) for name in names}
    prose_names = [name for name, cells in samples.items() if _compute_mean_words(cells) >= _MIN_PROSE_WORDS]
    distinct_names = [
        name
        for name in prose_names
        if len(set(samples[name])) >= _MIN_DISTINCT_TEXT_FRACTION * len(samples[name])
    ]
    return distinct_names or prose_names


def find_text_columns(frame: pd.DataFrame, requested: Sequence[str], source_name: str) -> list[str]:
    """Return the `requested` columns of `frame`, or else its text column. Errors name `source_name`."""
    if requested:
        return [resolve_column(frame, name, "--text", source_name) for name in requested]
    names = get_column_names(frame)
    excluded_words = set(VOCABULARY["never_text"])
    allowed_names = [
        name for name in names if excluded_words.isdisjoint(normalize_column_name(name).split("_"))
    ]
    for name in match_known_columns(allowed_names, "text_columns"):
        is_duplicated = any(re.fullmatch(rf"{re.escape(name)} \(\d+\)", other) for other in names)
        if not is_duplicated and _compute_mean_words(_sample_cells(frame[name])) >= _MIN_NAMED_TEXT_WORDS:
            return [name]
    candidates = find_prose_columns(frame, allowed_names)
    if len(candidates) == 1:
        return candidates
    if candidates:
        raise InputError(
            f"Several columns of {source_name} could be the text: {format_list(candidates)}."
            " Choose with --text."
        )
    if excluded_names := find_prose_columns(frame, names):
        raise InputError(
            f"The only prose in {source_name} is in {format_list(excluded_names)}, which was skipped because"
            " its name suggests an explanation of the label.\nIf it is the text, name it with --text."
        )
    raise InputError(
        f"{source_name} has no text: its columns are {format_list(names)}.\n"
        "If it holds only ids, fetch the texts first; otherwise name the column with --text."
    )


def join_text_columns(frame: pd.DataFrame, names: Sequence[str], source_name: str) -> list[str]:
    """Return each row's non-empty cells in the columns `names` of `frame`, joined by newlines.

    The error for an oversized text names `source_name`.
    """
    rows = zip(*(get_column_texts(frame[name]) for name in names), strict=True)
    texts = ["\n".join(filter(None, cells)) for cells in rows]
    max_length = max(map(len, texts), default=0)
    subject = f"A text in {source_name}"
    limits.check_limit(max_length, limits.MAX_TEXT_CHARACTERS, "characters", subject, "Shorten or remove it.")
    return texts


def find_label_column(
    frame: pd.DataFrame, config: DatasetConfig, text_columns: Sequence[str], source_name: str
) -> str:
    """Return the column of `frame` that `config` names, or else the label column outside `text_columns`.

    Errors name `source_name`.
    """
    if config.label:
        return resolve_column(frame, config.label, "--label", source_name)
    samples = {
        name: [normalize_label(cell[:60]) for cell in cells]
        for name in get_column_names(frame)
        if name not in text_columns and (cells := _sample_cells(frame[name]))
    }
    matching_names = _match_label_values(frame, samples, config)
    samples = {name: samples[name] for name in matching_names} or samples
    known_names = match_known_columns(samples, "label_columns")
    label_word_names = [
        name
        for name, cells in samples.items()
        if sum(get_label_class(cell) is not None for cell in cells) >= _MIN_LABEL_WORD_FRACTION * len(cells)
    ]
    for candidates in (
        [name for name in known_names if normalize_column_name(name) == "label"],
        [name for name in known_names if name in label_word_names],
        [name for name in samples if infer_header_class(name) is not None],
        label_word_names,
        known_names[:1],
        matching_names,
        [name for name, cells in samples.items() if len(set(cells)) == 2],
    ):
        if len(candidates) == 1:
            return candidates[0]
        if candidates:
            raise InputError(
                f"Several columns of {source_name} could be the label: {format_list(candidates)}."
                " Choose with --label."
            )
    raise InputError(
        f"{source_name} has no label column: its columns are {format_list(get_column_names(frame))}.\n"
        "Name one with --label, or give a file for each class: fake=FILE real=FILE."
    )


def _match_label_values(
    frame: pd.DataFrame, samples: dict[str, list[str]], config: DatasetConfig
) -> list[str]:
    """Return the categorical columns that contain every value of --fake and --real."""
    requested_values = {normalize_label(value) for value in (*config.fake, *config.real)}
    # Any counter or flag contains 0 and 1, so such values never overrule a column named label.
    is_generic = requested_values <= {*VOCABULARY["yes"], *VOCABULARY["no"]}
    if not requested_values or (is_generic and "label" in map(normalize_column_name, samples)):
        return []
    id_names = match_known_columns(samples, "id_columns")
    max_value_count = _MAX_LABEL_VALUES if config.fake and config.real else 2
    return [
        name
        for name, cells in samples.items()
        if name not in id_names
        and len(set(cells)) <= max_value_count
        and requested_values <= set(map(normalize_label, set(get_column_texts(frame[name]))))
    ]


def _sample_cells(column: pd.Series) -> list[str]:
    cells = [cell for cell in column.dropna().tolist() if not isinstance(cell, str) or cell.strip()]
    # An odd stride samples both classes of a file whose labels alternate.
    stride = len(cells) // _SAMPLE_ROWS | 1
    return [convert_to_text(cell).strip() for cell in cells[::stride]]


def _compute_mean_words(cells: list[str]) -> float:
    """Links, paths and numbers are not words."""
    texts = [re.sub(r"\S*[\d/]\S*", "", LINK.sub("", cell[:500])) for cell in cells]
    return sum(map(count_words, texts)) / max(1, len(cells))
