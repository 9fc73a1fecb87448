"""Input handling that the scikit-learn estimators share."""

from typing import Any

import numpy as np

from unshortcut.core.errors import InputError
from unshortcut.data.columns import convert_to_text


def convert_to_texts(X: Any) -> list[str]:
    """Return the texts of `X`, an iterable or a table with one column, as the file readers would."""
    cells = np.asarray(X if hasattr(X, "__len__") else list(X), dtype=object)
    if cells.ndim == 0 or cells.size != len(cells):
        raise InputError("X must be a list of texts, or a table with one column.")
    return [convert_to_text(cell).strip() for cell in cells.ravel()]
