"""Tests whether an attack changed the style. An attack that did not is no evidence of robustness."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from unshortcut.evaluation.conditions import Variants

MIN_SEPARATION = 0.65
MIN_ROWS = 10
MAX_ROWS = 300
MAX_CHARACTERS = 400


@dataclass(frozen=True)
class StyleShift:
    """`separation` is the accuracy of telling a row's styles apart; `detected` means above chance."""

    separation: float
    detected: bool


def compute_separation(first: Sequence[str], second: Sequence[str]) -> float:
    """Return the leave-one-out accuracy of telling `first` from `second`, two versions of the same rows."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    row_count = min(len(first), MAX_ROWS)
    if row_count < MIN_ROWS:
        return 0.5
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), lowercase=False, sublinear_tf=True)
    texts = [*first[:row_count], *second[:row_count]]
    vectors = vectorizer.fit_transform([text[:MAX_CHARACTERS] for text in texts])
    differences = vectors[:row_count] - vectors[row_count:]  # (row, n-gram)
    products = (differences @ differences.T).toarray()  # (row, row)
    # A row is classified by projecting its difference on the sum of the other rows' differences.
    margins = (products.sum(axis=1) - products.diagonal()).round(9)
    return float((1 + np.sign(margins)).mean() / 2)


def detect_style_shift(originals: Sequence[str], variants: Variants) -> StyleShift:
    """Compare the styles in `variants` with one another, or a single style with `originals`."""
    versions = list(variants.values()) if len(variants) > 1 else [originals, *variants.values()]
    separation = float(np.mean([compute_separation(*pair) for pair in combinations(versions, 2)]))
    # Three standard errors above chance, which exceeds MIN_SEPARATION on few rows.
    chance_limit = 0.5 + 1.5 / np.sqrt(np.clip(len(originals), 1, MAX_ROWS))
    return StyleShift(separation, detected=bool(separation >= max(MIN_SEPARATION, chance_limit)))
