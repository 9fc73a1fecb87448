"""Confidence intervals for balanced accuracy and its paired differences, with groups as the units.

The percentile bootstrap cannot produce an outcome that the sample lacks: ten correct rows resample to ten
correct rows. Where a class has few errors or few changes, the interval is therefore widened to contain a
score interval, which is Wilson's interval generalised to the mean of two classes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from unshortcut.core.types import Bools, Floats

RESAMPLE_COUNT = 2000
#: The 95% quantile of the chi-squared distribution with one degree of freedom.
CRITICAL_VALUE = 3.8415
#: The usual condition for a normal approximation: this many groups with each outcome, in each class.
MIN_GROUPS_PER_OUTCOME = 10

Interval = tuple[float, float]


@dataclass(frozen=True, eq=False)
class GroupCounts:
    """The answered rows of several tests, each array with the axes [group, test, label]."""

    correct: Floats
    total: Floats

    def resample_accuracies(self) -> Floats:
        """Return balanced accuracies, [test, resample]. All tests share each resample, so they are paired."""
        group_count, test_count, _ = self.total.shape
        counts = np.stack([self.correct, self.total], axis=-1).reshape(group_count, -1)
        # Groups with equal counts are interchangeable, so the cost does not grow with the rows.
        patterns, frequencies = np.unique(counts, axis=0, return_counts=True)
        draws = np.random.default_rng(0).multinomial(group_count, frequencies / group_count, RESAMPLE_COUNT)
        sums = (draws @ patterns).reshape(RESAMPLE_COUNT, test_count, 2, 2)  # [resample, test, label, count]
        sums = sums[(sums[..., 1] > 0).all(axis=(1, 2))]
        accuracies: Floats = (sums[..., 0] / sums[..., 1]).mean(axis=2).T
        return accuracies

    def compute_recalls(self, test: int) -> Floats:
        """Return the recalls in `test`, [group, label]. A group without rows gets its class's mean."""
        correct = self.correct[:, test]
        total = self.total[:, test]
        class_recalls = correct.sum(axis=0) / total.sum(axis=0)
        return np.where(total > 0, correct / total.clip(1), class_recalls)


def _compute_percentile_interval(values: Floats) -> Interval:
    """Return the central 95% range of `values`."""
    low, high = np.quantile(values, [0.025, 0.975])
    return float(low), float(high)


def compute_accuracy_interval(counts: GroupCounts) -> Interval:
    """Return the 95% interval of the balanced accuracy of the single test in `counts`."""
    low, high = _compute_percentile_interval(counts.resample_accuracies()[0])
    recalls = counts.compute_recalls(0)
    weights = counts.total[:, 0]
    if _has_rare_outcome(recalls >= 0.5, weights):
        low = min(low, 1 - _compute_score_bound(1 - recalls, weights))
        high = max(high, _compute_score_bound(recalls, weights))
    return low, high


def compute_change_interval(counts: GroupCounts, before: Sequence[int], after: Sequence[int]) -> Interval:
    """Return the 95% interval of the worst accuracy among `after` minus the worst among `before`.

    `before` and `after` are indices of the tests in `counts`.
    """
    resampled = counts.resample_accuracies()
    low, high = _compute_percentile_interval(
        resampled[list(after)].min(axis=0) - resampled[list(before)].min(axis=0)
    )
    accuracies = (counts.correct.sum(axis=0) / counts.total.sum(axis=0)).mean(axis=1)
    baseline = min(before, key=accuracies.__getitem__)
    worst = min(after, key=accuracies.__getitem__)
    for test in after:
        differences = counts.compute_recalls(test) - counts.compute_recalls(baseline)
        weights = counts.total[:, [baseline, test]].max(axis=1)
        if _has_rare_outcome(differences != 0, weights):
            low = min(low, -_compute_score_bound(-differences, weights))
            if test == worst:
                high = max(high, _compute_score_bound(differences, weights))
    return low, high


def compute_paired_p_value(counts: GroupCounts) -> float:
    """Return the two-sided p-value of equal balanced accuracy in the two tests of `counts`.

    This is McNemar's test with each group's net change as one observation.
    """
    contributions = (counts.correct / counts.total.sum(axis=0)).sum(axis=2)  # [group, test]
    differences = contributions[:, 1] - contributions[:, 0]
    if not differences.any():
        return 1.0
    return 2 * NormalDist().cdf(-abs(differences.sum()) / float(np.linalg.norm(differences)))


def _has_rare_outcome(outcomes: Bools, weights: Floats) -> bool:
    counts = [((outcomes == value) & (weights > 0)).sum(axis=0) for value in (False, True)]
    return bool(np.min(counts) < MIN_GROUPS_PER_OUTCOME)


def _compute_score_bound(outcomes: Floats, weights: Floats) -> float:
    """Return the largest mean of the two classes' outcomes that Pearson's test does not reject.

    `outcomes` (from -1 to 1) and `weights` have the axes [group, label]. The bound maximises the sum of the
    class means subject to chi-squared <= c. With n groups and outcomes x in each class, its Lagrange dual is

        min over m > 0 of:  m c + sum over classes of (min over v >= 1 of: E[x + (sqrt(v - x) - sqrt(m n))^2])

    Every (m, v) gives an upper bound, so the error of the grid search can only widen the interval.
    """
    multipliers = np.geomspace(1e-7, 1, 200)
    bounds = CRITICAL_VALUE * multipliers
    for class_outcomes, class_weights in zip(outcomes.T, weights.T, strict=True):
        values, value_indices = np.unique(class_outcomes.round(3), return_inverse=True)
        frequencies = np.bincount(value_indices, class_weights) / class_weights.sum()
        scales = (multipliers * np.count_nonzero(class_weights))[:, None, None]  # [m, v, value]
        offsets = np.maximum(1, scales + np.linspace(-1, 1, 81)[:, None])
        penalties = (np.sqrt(offsets - values) - np.sqrt(scales)) ** 2 @ frequencies
        bounds = bounds + np.average(class_outcomes, weights=class_weights) + penalties.min(axis=1)
    return min(1.0, float(bounds.min()) / 2)
