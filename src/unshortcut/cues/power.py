"""Whether a sample is large enough for "no shortcut found" to be a conclusion."""

import math

import numpy as np
from scipy import stats

from unshortcut.core.schema.cues import CuePower
from unshortcut.core.types import SIGNIFICANCE_LEVEL
from unshortcut.cues.association import FAMILY_COUNT, AssociationTest

#: "No shortcut found" claims that a cue of this balanced accuracy would have been flagged with `POWER`.
TARGET_ACCURACY = 0.65
POWER = 0.8
ROW_COUNT_STEP = 10
#: A small sample has few terms above the frequency cut-off, and understates how many a larger one has.
MIN_PROJECTED_TERM_COUNT = 5000


def assess_power(association: AssociationTest, cue_test_count: int, term_count: int) -> CuePower:
    """Compare the independent rows of `association` with those that the cue tests need.

    `cue_test_count` and `term_count` are the Bonferroni factors of the extracted cues and of the words.
    """
    indices, strata = association.independent_rows
    labels = association.sample.labels[indices]
    row_counts = np.bincount(strata)
    fake_counts = np.bincount(strata, labels)
    # The class size of a balanced sample that estimates a difference of proportions as precisely.
    effective_class_size = 2 * float((fake_counts * (row_counts - fake_counts) / row_counts).sum())
    required = _compute_required_class_size(max(cue_test_count, term_count))
    is_sufficient = effective_class_size >= required
    if not is_sufficient:
        # More rows bring more terms to correct for, at about this sample's rate.
        projected_term_count = term_count * max(1, 2 * required / len(indices))
        required = _compute_required_class_size(
            max(cue_test_count, projected_term_count, MIN_PROJECTED_TERM_COUNT)
        )
    return CuePower(
        is_sufficient=is_sufficient,
        power=POWER,
        target_accuracy=TARGET_ACCURACY,
        independent_fake=int(labels.sum()),
        independent_real=int(len(labels) - labels.sum()),
        required_rows_per_class=ROW_COUNT_STEP * math.ceil(required / ROW_COUNT_STEP),
    )


def _compute_required_class_size(test_count: float) -> float:
    """The two-proportion sample size with Fleiss's continuity correction, which matches the exact test."""
    difference = 2 * TARGET_ACCURACY - 1
    null_term = stats.norm.isf(SIGNIFICANCE_LEVEL / (2 * FAMILY_COUNT * test_count)) * math.sqrt(2 * 0.25)
    alternative_term = stats.norm.ppf(POWER) * math.sqrt(2 * TARGET_ACCURACY * (1 - TARGET_ACCURACY))
    return float(((null_term + alternative_term) / difference) ** 2 + 2 / difference)
