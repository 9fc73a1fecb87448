"""Sample weights under which cues do not predict the label.

These are overlap weights: w = 1 - P(own label | cues), from a logistic regression. At its optimum
the score equations make every level of every cue equally frequent in the two weighted classes. The
weights are bounded, and rows whose level occurs in only one class get a weight near zero.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy import sparse

from unshortcut.core.types import Floats, Ints
from unshortcut.cues.search import encode_one_hot

#: Scaling the main effects leaves the L2 penalty acting almost only on the interactions.
MAIN_EFFECT_SCALE = 30
#: The first cues are also balanced in pairs, if a pair has at most `MAX_INTERACTION_LEVELS` levels.
INTERACTING_CUE_COUNT = 4
MAX_INTERACTION_LEVELS = 100
MIN_WEIGHT = 1e-4
#: The total variation distance between the classes' distributions up to which a cue counts as balanced.
MAX_IMBALANCE = 0.04


def compute_balancing_weights(labels: Ints, cue_codes: Sequence[Ints]) -> Floats:
    """Return weights, with mean 1 in each class of `labels`, that balance each array of `cue_codes`."""
    from sklearn.linear_model import LogisticRegression

    if not cue_codes:
        return np.ones(len(labels))
    blocks = [MAIN_EFFECT_SCALE * encode_one_hot(codes, int(codes.max()) + 1) for codes in cue_codes]
    for first, second in combinations(cue_codes[:INTERACTING_CUE_COUNT], 2):
        joint_codes = first.astype(int) * (int(second.max()) + 1) + second
        if joint_codes.max() < MAX_INTERACTION_LEVELS:
            blocks.append(encode_one_hot(joint_codes, joint_codes.max() + 1))
    features = sparse.hstack(blocks, format="csr")
    model = LogisticRegression(class_weight="balanced", solver="newton-cholesky").fit(features, labels)
    weights = np.abs(labels - model.predict_proba(features)[:, 1]).clip(MIN_WEIGHT)
    class_means = np.bincount(labels, weights) / np.bincount(labels)
    normalized: Floats = weights / class_means[labels]
    return normalized


def compute_effective_sample_size(weights: Floats) -> float:
    """Return the number of unweighted rows whose mean is as precise as the mean under `weights` (Kish)."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def can_balance(labels: Ints, cue_codes: Sequence[Ints], min_effective_fraction: float) -> bool:
    """Return whether weights can balance all of `cue_codes` between the classes of `labels`.

    The effective sample size of each class must stay at `min_effective_fraction` of its rows or more.
    """
    weights = compute_balancing_weights(labels, cue_codes)
    for label in (0, 1):
        class_weights = weights[labels == label]
        if compute_effective_sample_size(class_weights) < min_effective_fraction * len(class_weights):
            return False
    signed_weights = weights * (2 * labels - 1) / np.bincount(labels)[labels]
    return all(np.abs(np.bincount(codes, signed_weights)).sum() / 2 <= MAX_IMBALANCE for codes in cue_codes)
