"""Deterministic samples that do not depend on the order of the rows."""

import numpy as np
from numpy.typing import ArrayLike

from unshortcut.core.types import Ints


def sample_balanced_indices(labels: Ints, priority: ArrayLike, size: int) -> Ints:
    """Return the sorted indices of the `size` rows with the lowest `priority`.

    Half come from each class of `labels`, unless the minority class has fewer.
    """
    order = np.argsort(np.asarray(priority), kind="stable")
    minority, majority = sorted((order[labels[order] == label] for label in (0, 1)), key=len)
    minority = minority[: size // 2]
    return np.sort(np.concatenate([minority, majority[: size - len(minority)]]))
