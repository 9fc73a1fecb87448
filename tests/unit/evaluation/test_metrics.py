import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from helpers.predictions import create_predictions
from unshortcut.evaluation.metrics import compute_change, compute_difficulty_and_separability, compute_score


@given(seed=st.integers(0, 1000), row_count=st.integers(10, 300))
def test_scores_agree_with_scikit_learn(seed, row_count):
    rng = np.random.default_rng(seed)
    labels = np.append([0, 1], rng.random(row_count) < 0.3).astype(int)
    p_fake = rng.random(row_count + 2).round(1)
    score = compute_score(create_predictions(labels, p_fake))
    assert score.accuracy == pytest.approx(reference.balanced_accuracy_score(labels, p_fake >= 0.5))
    assert score.macro_f1 == pytest.approx(reference.f1_score(labels, p_fake >= 0.5, average="macro"))
    assert score.auc == pytest.approx(reference.roc_auc_score(labels, p_fake))
    assert 0 <= score.low <= score.accuracy <= score.high <= 1


def test_a_change_is_paired():
    labels = np.arange(200) % 2
    noisy = create_predictions(labels, np.random.default_rng(0).random(200))
    score = compute_score(noisy)
    change = compute_change([noisy], [noisy])
    assert change.points == 0
    assert change.high - change.low < 100 * (score.high - score.low) / 3


def test_a_change_is_judged_by_the_worst_test():
    labels = np.arange(200) % 2
    perfect = create_predictions(labels, labels)
    assert compute_change([perfect], [perfect, create_predictions(labels, 1 - labels)]).after == 0


def test_calibration_error_excludes_abstentions():
    score = compute_score(create_predictions([1, 1, 0, 0, 1], [0.9, 0.9, 0.9, 0.1, np.nan]))
    assert score.ece == pytest.approx(0.15)
    assert (score.abstained, score.n_fake) == (1, 2)


def test_an_abstention_is_correct_for_neither_label():
    predictions = create_predictions([0, 1], [np.nan, np.nan])
    assert not predictions.is_correct.any()
    assert predictions.convert_abstentions_to_errors().accuracy == 0


def test_difficulty_and_separability_match_the_paper():
    accuracies = [0.5, 0.53, 0.545, 0.615, 0.58, 0.565, 0.565]
    assert compute_difficulty_and_separability(accuracies) == pytest.approx((0.385, 0.028), abs=5e-4)
