"""Cues from a dataset's other columns: numbers, dates, hosts, identifiers and categories."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from unshortcut.core.dataset import Dataset
from unshortcut.core.labels import get_label_class, normalize_label
from unshortcut.core.schema.cues import ExclusionReason
from unshortcut.core.types import Ints
from unshortcut.cues.cue import CUE_EXTRACTORS, Cue, create_binned_cue

COLUMN_PREFIX = "column:"
#: A column with at most this many values is categorical, even if they are numbers or dates.
MAX_CATEGORIES = 12
MAX_LEVELS = 200
MIN_ROWS_PER_LEVEL = 5
MAX_LEVEL_CHARACTERS = 60
MAX_SCALAR_CHARACTERS = 40
MIN_LABEL_COPY_AGREEMENT = 0.99
#: From this correlation between position and label, a row counter would be a shortcut as an input.
MIN_ORDER_CORRELATION = 0.3

_HOST = r"^(?:https?://)?(?:www\.)?((?:[\w-]+\.)+[a-z]{2,})(?:[/?:].*)?$"
_DATE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|[A-Za-z]{3}.*\b(?:19|20)\d\d\b"
_PREFIXED_NUMBER = r"^(?P<prefix>[^\d\s]*)(?P<number>\d+)\S*$"
_LABEL_COLUMN_NAME = re.compile(
    r"label|veracity|verdict|truth|(?<![a-z])(?:gold|class|target|rating|y|(?:is)?(?:fake|real))(?![a-z])"
)


def get_metadata_columns(dataset: Dataset) -> dict[str, pd.Series]:
    """Return the columns of `dataset` other than its text and label, including the id column, as text."""
    columns = {str(name): column.astype(str) for name, column in dataset.columns.items()}
    if dataset.id_column:
        columns.setdefault(dataset.id_column, pd.Series(dataset.ids, dtype=str))
    return columns


def find_excluded_columns(dataset: Dataset) -> dict[str, ExclusionReason]:
    """Return the columns of the whole `dataset` that say nothing about how its texts were collected."""
    input_row_count = len(dataset) + sum(dataset.dropped.values())
    reasons: dict[str, ExclusionReason] = {}
    for name, values in get_metadata_columns(dataset).items():
        if _is_label_copy(name, values, dataset.labels):
            reasons[name] = "label copy"
        elif _is_row_counter(values, input_row_count):
            correlation = np.corrcoef(np.arange(len(dataset)), dataset.labels)[0, 1]
            is_sorted = abs(correlation) >= MIN_ORDER_CORRELATION
            reasons[name] = "row counter in label order" if is_sorted else "row counter"
    return reasons


def _is_label_copy(name: str, values: pd.Series, labels: Ints) -> bool:
    """Agreement alone does not make a copy: a source column can also separate the classes perfectly."""
    is_filled = (values != "").to_numpy()
    if not 2 <= values[is_filled].nunique() <= MAX_CATEGORIES:
        return False
    counts = pd.crosstab(values.to_numpy()[is_filled], labels[is_filled]).to_numpy()  # (value, class)
    if counts.shape[1] < 2:
        return False
    agreement = (counts / counts.sum(axis=0)).max(axis=1).sum() / 2
    words = {normalize_label(value) for value in values[is_filled].unique()}
    has_class_names = words != {"true", "false"} and {get_label_class(word) for word in words} == {0, 1}
    has_label_name = _LABEL_COLUMN_NAME.search(name.lower()) is not None
    return bool(agreement >= MIN_LABEL_COPY_AGREEMENT) and (has_class_names or has_label_name)


def _is_row_counter(values: pd.Series, input_row_count: int) -> bool:
    """Whether `values` number the rows in file order. Separate ranges for each class are not a counter."""
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    if numbers.isna().any() or numbers.nunique() <= MAX_CATEGORIES:
        return False
    is_increasing = (numbers.diff() >= 1).mean() > 0.9
    return bool(is_increasing and numbers.max() - numbers.min() < input_row_count)


@CUE_EXTRACTORS.register("columns")
def extract_column_cues(dataset: Dataset) -> Iterator[Cue]:
    """Yield a cue for each metadata column of `dataset` that is not constant."""
    for name, values in get_metadata_columns(dataset).items():
        cue = _create_column_cue(COLUMN_PREFIX + name, values)
        if len(np.unique(cue.codes)) > 1:
            yield cue


def _create_column_cue(name: str, values: pd.Series) -> Cue:
    filled = values[values != ""]
    if filled.nunique() > MAX_CATEGORIES and filled.str.len().median() <= MAX_SCALAR_CHARACTERS:
        for create_cue in (_create_numeric_cue, _create_date_cue, _create_identifier_cue):
            if cue := create_cue(name, values):
                return cue
    hosts = values.str.lower().str.extract(_HOST)[0]
    if hosts.count() >= 0.8 * len(filled):
        return _create_categorical_cue(name, hosts.fillna(""))
    return _create_categorical_cue(name, values)


def _create_numeric_cue(name: str, values: pd.Series) -> Cue | None:
    numbers = pd.to_numeric(values, errors="coerce").astype(float).replace([np.inf, -np.inf], np.nan)
    if numbers.count() < 0.9 * (values != "").sum():
        return None
    return create_binned_cue(name, "column", numbers.fillna(numbers.min() - 1).to_numpy(float))


def _create_date_cue(name: str, values: pd.Series) -> Cue | None:
    filled = values[values != ""]
    if filled.str.contains(_DATE).mean() < 0.9:
        return None
    with warnings.catch_warnings(action="ignore"):
        dates = pd.to_datetime(values, errors="coerce", format="mixed", utc=True)
    if dates.count() < 0.8 * len(filled):
        return None
    day_codes, days = pd.factorize(dates.dt.strftime("%Y-%m-%d").fillna(""), sort=True)
    cue = create_binned_cue(name, "column", day_codes.astype(float))
    levels = []
    for level in range(len(cue.levels)):
        level_codes = day_codes[cue.codes == level]
        first_day = days[level_codes.min()]
        last_day = days[level_codes.max()]
        levels.append(f"{first_day} to {last_day}" if first_day != last_day else last_day)
    return replace(cue, levels=[name or "no date" for name in levels])


def _create_identifier_cue(name: str, values: pd.Series) -> Cue | None:
    """Identifiers such as "blog-17" are tested by prefix, or by number if all have one prefix."""
    fields = values.str.extract(_PREFIXED_NUMBER)
    if fields["number"].count() < 0.9 * len(values) or values.nunique() < 0.5 * len(values):
        return None
    if fields["prefix"].nunique() == 1:
        return _create_numeric_cue(name, fields["number"].fillna(""))
    return _create_categorical_cue(name, (fields["prefix"] + "…").fillna(""))


def _create_categorical_cue(name: str, values: pd.Series) -> Cue:
    is_short = values.str.len() <= MAX_LEVEL_CHARACTERS
    categories = values.str.casefold().where(is_short, "(other)").replace("", "(empty)")
    counts = categories.value_counts()
    frequent = counts.index[counts >= MIN_ROWS_PER_LEVEL][:MAX_LEVELS]
    codes, levels = pd.factorize(categories.where(categories.isin(frequent), "(other)"), sort=True)
    return Cue(name, "column", list(levels), codes)
