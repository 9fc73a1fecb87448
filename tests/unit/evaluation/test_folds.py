from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import unshortcut
from helpers.cue_data import create_checks, create_random_posts
from unshortcut.evaluation.folds import FOLD_COUNT, Sample, assign_folds
from unshortcut.evaluation.near_duplicates import find_near_duplicates

POSTS = create_random_posts(60, 60).assign(source_row=range(120))
REPOSTED = pd.concat([POSTS, POSTS[::8].assign(text="RT: " + POSTS.text + " https://t.co/x")])
DATASET = unshortcut.inspect(REPOSTED)
NEAR_DUPLICATES = find_near_duplicates(DATASET.texts)


@given(seed=st.integers(0, 1000), event_count=st.integers(10, 200))
def test_no_group_crosses_a_split_and_every_row_is_tested_once(seed, event_count):
    events = np.random.default_rng(seed).integers(0, event_count, len(REPOSTED))
    frame = REPOSTED.assign(event=events)
    sample = Sample.from_dataset(replace(DATASET, groups=events), NEAR_DUPLICATES, seed)
    assignments = list(sample.iterate_fold_assignments())
    for assignment in assignments:
        parts = [frame[mask] for mask in (assignment.train, assignment.validation, assignment.test)]
        for column in ("event", "source_row"):
            assert sum(part[column].nunique() for part in parts) == frame[column].nunique()
    assert (sum(assignment.test for assignment in assignments) == 1).all()


@given(seed=st.integers(0, 1000), fake_count=st.integers(5, 100), real_count=st.integers(5, 300))
def test_folds_are_stratified(seed, fake_count, real_count):
    labels = np.repeat([1, 0], [fake_count, real_count])
    priority = np.random.default_rng(seed).permutation(len(labels))
    folds = assign_folds(labels, np.arange(len(labels)), priority)
    for label in (0, 1):
        assert np.ptp(np.bincount(folds[labels == label], minlength=FOLD_COUNT)) <= 1


def test_the_users_split_is_kept():
    is_test = POSTS.index % 3 == 0
    sample = create_checks(POSTS.assign(part=np.where(is_test, "test", "Train")), split="part").full_sample
    assignments = list(sample.iterate_fold_assignments())
    assert len({assignment.seed for assignment in assignments}) == FOLD_COUNT
    for assignment in assignments:
        assert (assignment.test == is_test).all()
        assert (assignment.train ^ assignment.validation == ~is_test).all()
        assert assignment.validation.any()


def test_a_subsample_is_balanced_and_ignores_the_order_of_rows():
    frame = create_random_posts(12, 150)
    first, second = (create_checks(rows).full_sample.subsample(60).dataset for rows in (frame, frame[::-1]))
    assert sorted(first.texts) == sorted(second.texts)
    assert len(first) == 60
    assert first.labels.sum() == 12
