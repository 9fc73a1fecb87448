"""The objective of the hardened model, solved by conjugate gradients.

With the score f(x) = w·φ(x) + b, row weights a, labels y = ±1, and Δ = f(view) − f(source) for each view:

    minimise  Σ_rows a (y − f(x) − Σ_views l Δ)²  +  Σ_views p Δ²  +  α ‖w‖² / n

The loss weight l and the penalty weight p depend on the kind of view.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from unshortcut.core.types import Floats
from unshortcut.mitigations.features import FeatureMatrix
from unshortcut.mitigations.training_set import TrainingSet, View, balance_classes

#: The total penalty weight of the style bank's views, and of the views of each cue.
STYLE_BANK_PENALTY = 10.0
CUE_PENALTY = 30.0
SOLVER_TOLERANCE = 1e-3
MAX_SOLVER_ITERATIONS = 300


class Objective:
    """The objective on `training_set`, whose token features are scaled by `token_scales`.

    `matrix` has the training rows first, then the other texts of the views. The other arrays are linear
    maps from the scores of those texts.
    """

    def __init__(self, training_set: TrainingSet, token_scales: Floats) -> None:
        views = training_set.views
        row_count = len(training_set.labels)
        self.labels = training_set.labels
        self.targets = 2.0 * self.labels - 1
        self.matrix = FeatureMatrix(
            [*training_set.features, *training_set.view_features.values()], token_scales
        )
        texts = [*training_set.texts, *training_set.view_features]
        indices = {text: index for index, text in enumerate(texts)}
        identity = sparse.eye_array(len(texts), format="csr")
        source_indices = np.array([indices[view.source] for view in views], int)
        view_indices = np.array([indices[view.text] for view in views], int)
        self.originals = identity[:row_count]  # (row, text)
        self.differences = identity[view_indices] - identity[source_indices]  # (view, text)
        loss_weights, self.row_penalties = _build_row_weights(views, row_count)  # (row, view)
        self.view_means = self.originals + loss_weights @ self.differences  # (row, text)
        self.fixed_penalties = _compute_fixed_penalties(views)
        self.is_cue = np.array([view.kind == "cue" for view in views], bool)

    def fit_path(self, row_weights: Floats, strengths: Sequence[float]) -> list[tuple[Floats, Floats]]:
        """Return the solution under `row_weights` and its extrapolation direction for each of `strengths`."""
        balanced_weights = balance_classes(self.labels, row_weights)
        penalties = self.fixed_penalties + self.row_penalties.T @ balanced_weights
        solutions = self._solve_path(self.view_means, balanced_weights, penalties, strengths)
        if self.is_cue.all():
            return [(weights, np.zeros_like(weights)) for weights in solutions]
        # An edit removes its cue completely. Both fits have those views, so no cue is learned backwards.
        references = self._solve_path(self.originals, balanced_weights, penalties * self.is_cue, strengths)
        class_difference = self.matrix.sum_rows(self.originals.T @ (balanced_weights * self.targets))
        path = []
        for weights, reference in zip(solutions, references, strict=True):
            scale = float(class_difference @ weights) / max(float(class_difference @ reference), 1e-12)
            path.append((weights, weights - scale * reference))
        return path

    def _solve_path(
        self, inputs: sparse.csr_array, row_weights: Floats, penalties: Floats, strengths: Sequence[float]
    ) -> list[Floats]:
        mean_input = inputs.T @ row_weights
        quadratic = inputs.T @ sparse.diags_array(row_weights) @ inputs
        quadratic += self.differences.T @ sparse.diags_array(penalties) @ self.differences
        right_side = self.matrix.sum_rows(inputs.T @ (row_weights * self.targets))
        solutions = [np.zeros(self.matrix.column_count)]
        for strength in strengths:

            def apply_hessian(
                weights: Floats, ridge: float = strength / np.count_nonzero(row_weights)
            ) -> Floats:
                scores = self.matrix.multiply(weights)
                return (
                    self.matrix.sum_rows(quadratic @ scores - mean_input * (mean_input @ scores))
                    + ridge * weights
                )

            hessian = LinearOperator((self.matrix.column_count,) * 2, apply_hessian, dtype=float)
            solutions.append(
                cg(hessian, right_side, solutions[-1], rtol=SOLVER_TOLERANCE, maxiter=MAX_SOLVER_ITERATIONS)[
                    0
                ]
            )
        return solutions[1:]

    def score_rows(self, weights: Floats, row_weights: Floats) -> Floats:
        """Return the scores under `weights` of the rows and of their view means, centred by `row_weights`."""
        text_scores = self.matrix.multiply(weights)
        scores = np.stack([self.originals @ text_scores, self.view_means @ text_scores])  # (input, row)
        centered: Floats = scores - (scores @ balance_classes(self.labels, row_weights))[:, None]
        return centered


def _build_row_weights(views: Sequence[View], row_count: int) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return l, and p divided by the row's weight, of the rewrites and the content-word views."""
    rewrite_counts = Counter(view.row for view in views if view.kind == "rewrite")
    reduced_rows = {view.row for view in views if view.kind == "content words"}
    loss_weights = sparse.dok_array((row_count, len(views)))
    penalties = sparse.dok_array((row_count, len(views)))
    for index, view in enumerate(views):
        if view.kind == "content words":
            loss_weights[view.row, index] = 1
            penalties[view.row, index] = 1
        elif view.kind == "rewrite":
            penalties[view.row, index] = 1 / rewrite_counts[view.row]
            # With both kinds in the loss, a row's style would be removed twice and learned backwards.
            if view.row not in reduced_rows:
                loss_weights[view.row, index] = 1 / (rewrite_counts[view.row] + 1)
    return loss_weights.tocsr(), penalties.tocsr()


def _compute_fixed_penalties(views: Sequence[View]) -> Floats:
    """Return p of the cue edits and of the style bank, which does not depend on a row's weight."""
    cue_counts = Counter(view.name for view in views if view.kind == "cue")
    bank_count = sum(view.kind == "style bank" for view in views)
    penalties = np.zeros(len(views))
    for index, view in enumerate(views):
        if view.kind == "cue":
            penalties[index] = CUE_PENALTY / cue_counts[view.name]
        elif view.kind == "style bank":
            penalties[index] = STYLE_BANK_PENALTY / bank_count
    return penalties
