import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from helpers.predictions import create_predictions
from unshortcut.evaluation.metrics import compute_change, compute_p_value, compute_score


@pytest.mark.parametrize(("class_size", "error_count"), [(10, 0), (40, 1), (200, 3)])
def test_the_lower_bound_is_wilsons_when_the_classes_are_alike(class_size, error_count):
    labels = np.arange(2 * class_size) % 2
    is_error = np.arange(len(labels)) < 2 * error_count
    expected = stats.binomtest(int((~is_error).sum()), len(labels)).proportion_ci(method="wilson").low
    assert compute_score(create_predictions(labels, labels ^ is_error)).low == pytest.approx(
        expected, abs=5e-4
    )


def test_no_flips_in_ten_fakes_allows_a_large_drop():
    labels = np.repeat([1, 0], [10, 320])
    perfect = create_predictions(labels, labels)
    assert compute_change([perfect], [perfect]).low < -13
    assert compute_score(perfect).low < 0.87


def test_repeated_rows_do_not_narrow_an_interval():
    labels = np.arange(20) % 2
    single = create_predictions(labels, labels)
    repeated = create_predictions(labels.repeat(30), labels.repeat(30), np.arange(20).repeat(30))
    assert compute_change([repeated], [repeated]).low == pytest.approx(compute_change([single], [single]).low)


@given(
    seed=st.integers(0, 1000),
    fake_count=st.integers(1, 60),
    real_count=st.integers(1, 300),
    flip_rate=st.sampled_from([0, 0.02, 0.5, 1]),
)
def test_an_interval_contains_its_estimate_and_has_positive_width(seed, fake_count, real_count, flip_rate):
    labels = np.repeat([1, 0], [fake_count, real_count])
    flips = np.random.default_rng(seed).random(len(labels)) < flip_rate
    change = compute_change(
        [create_predictions(labels, labels)], [create_predictions(labels, labels ^ flips)]
    )
    assert change.low <= change.points <= change.high
    assert change.high - change.low > 0.5


def test_intervals_cover_the_true_accuracy_of_grouped_rows():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(120) % 2, 5)
    groups = np.repeat(np.arange(120), 5)
    covered_count = 0
    for _ in range(200):
        is_correct = np.repeat(rng.random(120) < 0.75, 5)
        score = compute_score(create_predictions(labels, labels == is_correct, groups))
        covered_count += score.low <= 0.75 <= score.high
    assert 178 <= covered_count < 200


def test_the_p_value_is_mcnemars_for_balanced_ungrouped_rows():
    labels = np.arange(100) % 2
    rows = np.arange(100)
    before = create_predictions(labels, labels ^ (rows < 4))
    after = create_predictions(labels, labels ^ (rows >= 85))
    assert compute_p_value(before, after) == pytest.approx(stats.chi2.sf((15 - 4) ** 2 / (15 + 4), 1))
    assert compute_p_value(before, before) == 1
