import numpy as np
import pytest

from unshortcut.evaluation.seeds import add_seed_variance


@pytest.mark.parametrize("seed_values", [[0.7], [0.7, 0.7, 0.7]])
def test_interval_is_unchanged_without_variance_between_seeds(seed_values):
    assert add_seed_variance(0.7, 0.6, 0.75, seed_values) == (0.6, 0.75)


def test_interval_without_row_variance_is_students():
    margin = 4.3027 / np.sqrt(3)  # the quantile with two degrees of freedom
    assert add_seed_variance(2, 2, 2, [1, 2, 3]) == pytest.approx((2 - margin, 2 + margin), abs=1e-3)


def test_widened_interval_covers_the_mean_over_rows_and_seeds():
    rng = np.random.default_rng(0)
    is_covered = []
    is_covered_by_rows_alone = []
    for _ in range(600):
        values = rng.normal(0, 1) + rng.normal(0, 2, size=3)
        mean = values.mean()
        low, high = add_seed_variance(mean, mean - 1.96, mean + 1.96, values.tolist())
        is_covered.append(low <= 0 <= high)
        is_covered_by_rows_alone.append(abs(mean) <= 1.96)
    assert np.mean(is_covered_by_rows_alone) < 0.85 < 0.92 < np.mean(is_covered) < 0.99
