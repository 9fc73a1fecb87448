"""Maps label values to fake and real. It never guesses the meaning of 0 and 1, or of booleans."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from unshortcut.core.config import DatasetConfig
from unshortcut.core.errors import InputError
from unshortcut.core.labels import VOCABULARY, get_label_class, normalize_label
from unshortcut.data.cells import get_column_texts
from unshortcut.data.names import format_list, infer_header_class, normalize_leaf_name, split_name

_SAMPLE_ROWS = 200


def normalize_label_column(column: pd.Series) -> list[str]:
    """Return the normalised values of `column`, with "" for a missing label."""
    cells = get_column_texts(column)
    values = {cell: normalize_label(cell) for cell in set(cells)}
    return ["" if values[cell] in VOCABULARY["missing"] else values[cell] for cell in cells]


def is_boolean_column(column: pd.Series, header: str) -> bool:
    """Return whether true and false in `column` are booleans, not verdicts, given its `header`."""
    cells = column.dropna()[:_SAMPLE_ROWS].tolist()
    if any(isinstance(cell, bool | np.bool_) for cell in cells):
        return True
    words = set(split_name(normalize_leaf_name(header))) - set(VOCABULARY["header_qualifiers"])
    if words and words <= set(VOCABULARY["veracity_headers"]):
        return False
    # Python and spreadsheets write booleans with a capital, and published verdicts have none.
    is_neutral_header = words <= set(VOCABULARY["neutral_headers"])
    return not is_neutral_header or not {"true", "false"} & {str(cell).strip() for cell in cells}


def map_label_values(
    values: Sequence[str], header: str, is_boolean: bool, config: DatasetConfig
) -> dict[str, int]:
    """Return the class of each value that has one.

    Args:
        values: The column's distinct normalised values, most frequent first.
        header: The column's name.
        is_boolean: Whether true and false in this column are booleans.
        config: Provides the values of --fake and --real.
    """
    fake_values = [normalize_label(value) for value in config.fake]
    real_values = [normalize_label(value) for value in config.real]
    if set(fake_values) & set(real_values):
        raise InputError("--fake and --real name the same value.")
    requested = dict.fromkeys(real_values, 0) | dict.fromkeys(fake_values, 1)
    for value in requested:
        if value not in values:
            raise InputError(
                f"No row is labelled {value!r}. The column {header} holds: {format_list(values)}."
            )
    if fake_values and real_values:
        return requested
    if len(values) > 2:
        raise InputError(
            f"The column {header} has {len(values):,} values: {format_list(values)}.\n"
            "Say which count with --fake VALUE and --real VALUE (repeatable); the rest are left out."
        )
    if requested:
        return dict.fromkeys(values, 0 if fake_values else 1) | requested
    yes_label = infer_header_class(header)
    if yes_label is not None and set(values) <= {*VOCABULARY["yes"], *VOCABULARY["no"]}:
        return {value: yes_label if value in VOCABULARY["yes"] else 1 - yes_label for value in values}
    labels = {value: label for value in values if (label := get_label_class(value)) is not None}
    if len(labels) < len(values) or (is_boolean and set(values) <= {"true", "false"}):
        raise InputError(
            f"The column {header} holds {format_list(values)}, and datasets disagree on which is fake.\n"
            f"Say so with --fake {' or --fake '.join(value[:40] for value in sorted(values))}."
        )
    return labels
