"""Fits the hardened model's head: chooses its settings and calibration out of fold, then solves once more."""

from typing import NamedTuple

import numpy as np

from unshortcut.core.types import Floats, Ints
from unshortcut.evaluation.folds import assign_folds
from unshortcut.mitigations.familiarity import fit_familiarity
from unshortcut.mitigations.features import compute_idf
from unshortcut.mitigations.linear_scorer import LinearHead
from unshortcut.mitigations.objective import Objective
from unshortcut.mitigations.training_set import TrainingSet, balance_classes

#: The candidates for α, the strongest first, so that each solution starts the search for the next.
RIDGE_STRENGTHS = (8.0, 2.0, 0.5)
#: Views remove only part of a style, so the fit continues past them by this fraction of their effect.
EXTRAPOLATION = 0.5
MIN_CALIBRATION_SLOPE = 0.01


def fit_head(training_set: TrainingSet, seed: int) -> LinearHead:
    """Fit `training_set`. The ridge strength and the calibration come from folds that `seed` assigns."""
    idf = compute_idf(training_set.features, len(training_set.token_weights))
    token_scales = (idf * training_set.token_weights).astype(np.float32)
    objective = Objective(training_set, token_scales)
    selection = _cross_validate(objective, training_set, seed)
    ((weights, direction),) = objective.fit_path(training_set.row_weights, [selection.strength])
    weights = (selection.slope * (weights + selection.extrapolation * direction)).astype(np.float32)
    row_scores = objective.originals @ objective.matrix.multiply(weights)
    mean_score = row_scores @ balance_classes(training_set.labels, training_set.row_weights)
    familiarity = fit_familiarity(
        training_set.features, training_set.groups, training_set.token_weights, token_scales
    )
    return LinearHead(token_scales, weights, selection.intercept - float(mean_score), familiarity)


class _Selection(NamedTuple):
    strength: float = RIDGE_STRENGTHS[0]
    extrapolation: float = 0.0
    slope: float = 1.0
    intercept: float = 0.0


def _cross_validate(objective: Objective, training_set: TrainingSet, seed: int) -> _Selection:
    labels = training_set.labels
    folds = assign_folds(labels, training_set.groups, np.random.default_rng(seed).permutation(len(labels)))
    usable_folds = [fold for fold in np.unique(folds) if len(np.unique(labels[folds != fold])) == 2]
    is_scored = np.isin(folds, usable_folds)
    if len(np.unique(labels[is_scored])) < 2:
        return _Selection()
    scores = np.zeros(
        (len(RIDGE_STRENGTHS), 2, 2, len(labels))
    )  # (strength, weights or direction, input, row)
    for fold in usable_folds:
        row_weights = training_set.row_weights * (folds != fold)
        path = objective.fit_path(row_weights, RIDGE_STRENGTHS)
        fold_scores = np.array(
            [[objective.score_rows(vector, row_weights) for vector in pair] for pair in path]
        )
        scores += fold_scores * (folds == fold)
    labels = labels[is_scored]
    scores = scores[..., is_scored]
    row_weights = balance_classes(labels, training_set.row_weights[is_scored])
    # Held-out texts have the shortcut too, so the strength is judged on the means of their views.
    correlations = np.array([_compute_correlation(means, labels, row_weights) for means in scores[:, 0, 1]])
    # The one-standard-error rule: the strongest ridge that is not clearly worse than the best.
    standard_error = (1 - correlations.max() ** 2) / np.sqrt(len(labels))
    best = int(np.argmax(correlations >= correlations.max() - standard_error))
    text_scores, direction_scores = scores[best, :, 0]
    class_gap, gap_change = scores[best, :, 0] @ (row_weights * (2.0 * labels - 1))
    # Where style is the only signal, extrapolation stops at chance and does not invert the model.
    extrapolation = float(np.clip(class_gap / max(-gap_change, 1e-12), 0, EXTRAPOLATION))
    slope, intercept = _fit_calibration(text_scores + extrapolation * direction_scores, labels)
    return _Selection(RIDGE_STRENGTHS[best], extrapolation, slope, intercept)


def _compute_correlation(scores: Floats, labels: Ints, weights: Floats) -> float:
    covariance = np.cov(scores, labels, aweights=weights, ddof=0)
    return float(covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1] + 1e-24))


def _fit_calibration(scores: Floats, labels: Ints) -> tuple[float, float]:
    """Return the slope and intercept of Platt scaling."""
    from sklearn.linear_model import LogisticRegression

    deviation = float(scores.std()) or 1.0
    regression = LogisticRegression(class_weight="balanced").fit(scores[:, None] / deviation, labels)
    slope = float(regression.coef_[0, 0])
    # Without signal the slope can be negative by chance, which would invert the model.
    if slope < MIN_CALIBRATION_SLOPE:
        return MIN_CALIBRATION_SLOPE / deviation, 0.0
    return slope / deviation, float(regression.intercept_[0])
