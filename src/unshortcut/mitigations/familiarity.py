"""Marks texts that have too little vocabulary in common with the training data for a score to mean much."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from unshortcut.core.types import Bools, Floats, Ints
from unshortcut.mitigations.features import FeatureMatrix, TextFeatures

#: The fraction of training rows that fall below each of the two limits.
OUTLIER_FRACTIONS = (0.05, 0.01)


@dataclass(frozen=True, eq=False)
class Familiarity:
    """The vocabulary of the training data.

    Attributes:
        known_weights: The content weight of each token that occurs in training, and 0 for the others.
        limits: The minimum sum of `known_weights` in a text, which catches short texts, and the minimum
            fraction of its token vector on known tokens, which catches long ones.
    """

    known_weights: Floats = field(repr=False)
    limits: Floats

    def mark_outliers(self, matrix: FeatureMatrix) -> Bools:
        """Return whether each row of `matrix` is below one of the limits."""
        return np.asarray((_measure_overlap(matrix, self.known_weights) < self.limits).any(axis=1))


def fit_familiarity(
    features: Sequence[TextFeatures], groups: Ints, token_weights: Floats, token_scales: Floats
) -> Familiarity:
    """Fit the limits on the training `features`, with the model's `token_weights` and `token_scales`.

    To stand in for a new text, a row counts only the tokens that another of `groups` has too.
    """
    matrix = FeatureMatrix(features, token_scales)
    _, group_indices = np.unique(groups, return_inverse=True)
    membership = sparse.csr_array((np.ones(len(groups)), (group_indices, np.arange(len(groups)))))
    group_counts = (membership @ matrix.tokens > 0).sum(axis=0)
    overlaps = _measure_overlap(matrix, token_weights * (group_counts > 1))
    limits = np.array(list(map(np.quantile, overlaps.T, OUTLIER_FRACTIONS)))
    known_weights = (token_weights * (group_counts > 0)).astype(np.float32)
    # The margin keeps a text that equals a limit from being marked through rounding.
    return Familiarity(known_weights, 0.999 * limits)


def _measure_overlap(matrix: FeatureMatrix, known_weights: Floats) -> Floats:
    return np.column_stack(
        [matrix.tokens.sign() @ known_weights, matrix.tokens.power(2) @ (known_weights > 0)]
    )
