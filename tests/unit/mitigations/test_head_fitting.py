"""The objective on synthetic vectors, whose first axis is content and whose second is style."""

import numpy as np
import pytest

from unshortcut.mitigations import head_fitting
from unshortcut.mitigations.features import TextFeatures
from unshortcut.mitigations.head_fitting import fit_head
from unshortcut.mitigations.training_set import TrainingSet, View

ROW_COUNT = 200
LABELS = np.arange(ROW_COUNT) % 2
CONTENT, STYLE = np.eye(20)[:2]


def create_features(vectors):
    return [TextFeatures(np.zeros(0, np.int32), vector.astype(np.float32)) for vector in vectors]


def create_vectors(content_gap, style_gap, seed=0):
    noise = np.random.default_rng(seed).normal(size=(ROW_COUNT, len(CONTENT)))
    return 0.2 * (noise + (LABELS[:, None] - 0.5) * (content_gap * CONTENT + style_gap * STYLE))


def fit_vectors(vectors, view_vectors=(), kinds=("rewrite",), groups=None):
    rows = range(len(view_vectors))
    training_set = TrainingSet(
        features=create_features(vectors),
        labels=LABELS,
        texts=[f"text {row}" for row in range(ROW_COUNT)],
        groups=np.arange(ROW_COUNT) if groups is None else groups,
        row_weights=np.ones(ROW_COUNT),
        token_weights=np.ones(1),
        views=[View(kind, "plain", row, f"text {row}", f"view {row}") for kind in kinds for row in rows],
        view_features={f"view {row}": view for row, view in enumerate(create_features(view_vectors))},
    )
    return fit_head(training_set, seed=0)


def compute_accuracy(head, vectors):
    return np.mean((head.score_features(create_features(vectors))[0] > 0) == LABELS)


def compute_style_ratio(head):
    return (head.weights[1:] @ STYLE) / (head.weights[1:] @ CONTENT)


def test_views_that_remove_the_style_protect_against_swapping_it():
    poisoned = create_vectors(3, 6)
    swapped = create_vectors(3, -6, seed=1)
    assert compute_accuracy(fit_vectors(poisoned), swapped) < 0.2
    assert compute_accuracy(fit_vectors(poisoned, poisoned * (1 - STYLE), ["content words"]), swapped) > 0.85


def test_extrapolation_offsets_the_style_that_views_keep(monkeypatch):
    poisoned = create_vectors(3, 6)
    views = poisoned * (1 - 0.7 * STYLE)
    extrapolated = fit_vectors(poisoned, views, ["content words"])
    monkeypatch.setattr(head_fitting, "EXTRAPOLATION", 0)
    assert (
        abs(compute_style_ratio(extrapolated))
        < compute_style_ratio(fit_vectors(poisoned, views, ["content words"])) / 2
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_model_with_only_style_to_learn_is_not_inverted(seed):
    poisoned = create_vectors(0, 6, seed)
    head = fit_vectors(poisoned, poisoned * (1 - 0.95 * STYLE), ["content words"])
    assert compute_accuracy(head, create_vectors(0, 6, seed + 10)) > 0.35


def test_an_edited_cue_is_ignored_and_not_learned_backwards():
    tagged = create_vectors(3, 0) + LABELS[:, None] * STYLE
    toggled = tagged + (1 - 2 * LABELS[:, None]) * STYLE
    assert compute_style_ratio(fit_vectors(tagged)) > 1
    assert abs(compute_style_ratio(fit_vectors(tagged, toggled, ["cue"]))) < 0.03


def test_the_solution_is_that_of_ridge_regression_on_the_rows_and_their_views(monkeypatch):
    monkeypatch.setattr(head_fitting, "EXTRAPOLATION", 0)
    monkeypatch.setattr(head_fitting, "RIDGE_STRENGTHS", (2.0,))
    vectors = create_vectors(2, 2)
    views = create_vectors(2, 0, seed=1)
    means = (vectors + views) / 2
    means -= means.mean(axis=0)
    differences = views - vectors
    hessian = means.T @ means + differences.T @ differences + 2 * np.eye(len(CONTENT))
    expected = np.linalg.solve(hessian, means.T @ (2 * LABELS - 1))
    weights = fit_vectors(vectors, views).weights[1:]
    assert weights / np.linalg.norm(weights) == pytest.approx(expected / np.linalg.norm(expected), abs=0.005)


def test_the_ridge_is_weak_where_noise_must_be_cancelled(monkeypatch):
    def create_correlated_vectors(seed):
        shared_noise = np.random.default_rng(seed).normal(size=(ROW_COUNT, 1))
        return 0.05 * (LABELS[:, None] * CONTENT + 2 * shared_noise * (CONTENT + STYLE))

    selected = compute_accuracy(fit_vectors(create_correlated_vectors(0)), create_correlated_vectors(1))
    monkeypatch.setattr(head_fitting, "RIDGE_STRENGTHS", head_fitting.RIDGE_STRENGTHS[:1] * 2)
    assert (
        selected
        > compute_accuracy(fit_vectors(create_correlated_vectors(0)), create_correlated_vectors(1)) + 0.1
    )


def test_a_class_in_a_single_group_is_fitted_without_cross_validation():
    groups = np.where(LABELS, -1, np.arange(ROW_COUNT))
    assert (
        compute_accuracy(fit_vectors(create_vectors(4, 0), groups=groups), create_vectors(4, 0, seed=1)) > 0.9
    )


def test_two_kinds_of_view_do_not_teach_the_style_backwards(monkeypatch):
    monkeypatch.setattr(head_fitting, "EXTRAPOLATION", 0)
    poisoned = create_vectors(3, 6)
    head = fit_vectors(poisoned, poisoned * (1 - STYLE), ["content words", "rewrite"])
    assert abs(compute_style_ratio(head)) < 0.01
