import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from statsmodels.stats.contingency_tables import StratifiedTable

from helpers.cue_data import create_checks, create_random_posts
from unshortcut.cues.association import AssociationTest

POSTS = create_random_posts(40, 60)
ASSOCIATION = AssociationTest(create_checks(POSTS).sample)


@given(seed=st.integers(0, 1000), fake_rate=st.floats(0.1, 0.9))
def test_p_values_equal_fishers_exact_test(seed, fake_rate):
    labels = ASSOCIATION.sample.labels
    is_present = np.random.default_rng(seed).random(len(labels)) < np.where(labels, fake_rate, 0.4)
    table = pd.crosstab(is_present, labels)
    tail = min(stats.fisher_exact(table, alternative=side).pvalue for side in ("less", "greater"))
    p_values = ASSOCIATION.compute_p_values(sparse.csr_array(is_present[:, None]))
    assert p_values[0] == pytest.approx(min(1, 2 * tail))


def test_groups_with_both_labels_are_tested_as_strata():
    events = np.where(POSTS.index % 5 == 0, POSTS.index % 3 + 2, POSTS.label == "fake") + 5 * (
        POSTS.index % 2
    )
    events = np.array(events)
    events[[1, 2, 41, 42]] = events[[41, 42, 1, 2]]
    sample = create_checks(POSTS.assign(event=events), group="event").sample
    is_present = (events % 5 == 1) ^ (POSTS.index % 7 == 0)
    tables = [
        np.histogram2d(is_present[events == event], sample.labels[events == event], [[0, 1, 2]] * 2)[0]
        for event in np.unique(events)
    ]
    presence = sparse.csr_array(is_present[:, None])
    p_value = AssociationTest(sample).compute_p_values(presence)[0]
    assert p_value == pytest.approx(StratifiedTable(tables).test_null_odds().pvalue)
    assert ASSOCIATION.compute_p_values(presence)[0] < 1e-4 < p_value
