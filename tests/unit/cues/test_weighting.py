import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unshortcut.cues.weighting import can_balance, compute_balancing_weights, compute_effective_sample_size


@given(seed=st.integers(0, 1000), prevalence=st.floats(0.15, 0.85))
def test_weighted_classes_have_the_same_distribution_of_every_cue(seed, prevalence):
    rng = np.random.default_rng(seed)
    labels = (rng.random(600) < prevalence).astype(int)
    length = rng.binomial(4, 0.35 + 0.25 * labels)
    has_link = (rng.random(600) < 0.1 + 0.1 * length + 0.2 * labels).astype(int)
    weights = compute_balancing_weights(labels, [length, has_link])
    assert np.bincount(labels, weights) == pytest.approx(np.bincount(labels))
    for codes in (length, has_link):
        real, fake = (
            np.bincount(codes, weights * (labels == label)) / (labels == label).sum() for label in (0, 1)
        )
        assert real == pytest.approx(fake, abs=0.01)


@pytest.mark.parametrize(
    ("fake_rate", "real_rate", "expected"), [(0.7, 0.3, True), (1, 0, False), (0.95, 0, False)]
)
def test_a_cue_can_be_balanced_only_if_enough_rows_contradict_it(fake_rate, real_rate, expected):
    labels = np.arange(400) % 2
    codes = (np.random.default_rng(0).random(400) < np.where(labels, fake_rate, real_rate)).astype(int)
    assert can_balance(labels, [codes], min_effective_fraction=0.2) == expected


def test_effective_sample_size_counts_only_weighted_rows():
    assert compute_effective_sample_size(np.array([2.0, 2.0, 2.0, 0.0])) == 3
