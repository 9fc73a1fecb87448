"""Pools the repetitions of a trial under several seeds, and adds their variance to an interval."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist, variance

from unshortcut.evaluation.metrics import Predictions
from unshortcut.evaluation.trial_results import TrialResult

UPPER_QUANTILE = 0.975


def pool_seeds(repetitions: Sequence[TrialResult]) -> TrialResult:
    """Return the pooled predictions of `repetitions`, or the first of them that failed."""
    for repetition in repetitions:
        if repetition.status != "ok":
            return repetition
    tests = {
        name: Predictions.concatenate([repetition.tests[name] for repetition in repetitions])
        for name in repetitions[0].tests
    }
    return replace(repetitions[0], tests=tests)


def add_seed_variance(
    value: float, low: float, high: float, seed_values: Sequence[float]
) -> tuple[float, float]:
    """Widen the 95% interval `low` to `high` of `value` by the standard error of the mean of `seed_values`.

    The variances of rows and seeds are summed, with Welch-Satterthwaite degrees of freedom.
    """
    if len(set(seed_values)) < 2:
        return low, high
    from scipy.stats import t

    seed_variance = variance(seed_values) / len(seed_values)

    def widen_margin(margin: float) -> float:
        total_variance = (margin / NormalDist().inv_cdf(UPPER_QUANTILE)) ** 2 + seed_variance
        degrees_of_freedom = (len(seed_values) - 1) * (total_variance / seed_variance) ** 2
        return float(t.ppf(UPPER_QUANTILE, degrees_of_freedom) * total_variance**0.5)

    return value - widen_margin(value - low), value + widen_margin(high - value)
