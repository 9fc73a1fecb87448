"""Finds likely label errors by confident learning on out-of-fold TF-IDF predictions."""

import numpy as np

from unshortcut.core.sampling import sample_balanced_indices
from unshortcut.core.text import UNSPACED
from unshortcut.core.types import Bools, Floats, Ints
from unshortcut.evaluation.folds import FOLD_COUNT, NO_FOLD, Sample

MAX_TRAINING_ROWS = 20_000
MAX_CHARACTERS = 3000
ROWS_PER_CHUNK = 20_000
#: A weaker classifier's disagreements are mostly its own errors.
MIN_ACCURACY = 0.75
MAX_LABEL_PROBABILITY = 0.15


def find_label_errors(sample: Sample) -> Bools | None:
    """Return which rows of `sample` are probably mislabelled, or None if the classifier is too weak to say.

    The labels of the user's validation and test rows never affect the result for a training row.
    """
    from cleanlab.filter import find_label_issues
    from sklearn.metrics import balanced_accuracy_score

    labels = sample.labels.astype(int)
    folds = sample.assign_training_folds(sample.groups)
    is_train = folds != NO_FOLD
    p_fake = _predict_out_of_fold(sample, folds)
    if p_fake is None or balanced_accuracy_score(labels[is_train], p_fake[is_train] >= 0.5) < MIN_ACCURACY:
        return None
    probabilities = np.stack([1 - p_fake, p_fake], axis=1)  # (row, class)
    is_error: Bools = np.abs(labels - p_fake) >= 1 - MAX_LABEL_PROBABILITY
    for is_in_part in (is_train, ~is_train):
        if len(np.unique(labels[is_in_part])) == 2:
            is_error[is_in_part] &= find_label_issues(labels[is_in_part], probabilities[is_in_part], n_jobs=1)
    return is_error


def _predict_out_of_fold(sample: Sample, folds: Ints) -> Floats | None:
    """Rows without a fold get the mean of the folds' models. Returns None if a model cannot be trained."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression

    texts = [text[:MAX_CHARACTERS] for text in sample.dataset.texts]
    rows = np.flatnonzero(folds != NO_FOLD)
    rows = rows[sample_balanced_indices(sample.labels[rows], sample.priority[rows], MAX_TRAINING_ROWS)]
    labels = sample.labels[rows]
    vectorizer = TfidfVectorizer(token_pattern=rf"[^\W{UNSPACED}]+|\S", sublinear_tf=True)
    features = vectorizer.fit_transform(texts[row] for row in rows)
    models = []
    for fold in range(FOLD_COUNT):
        is_fitted = folds[rows] != fold
        if len(np.unique(labels[is_fitted])) < 2:
            return None
        model = LogisticRegression(C=10, class_weight="balanced", solver="liblinear", random_state=0)
        models.append(model.fit(features[is_fitted], labels[is_fitted]))
    predictions = np.empty((len(texts), FOLD_COUNT))
    for start in range(0, len(texts), ROWS_PER_CHUNK):
        chunk = slice(start, start + ROWS_PER_CHUNK)
        features = vectorizer.transform(texts[chunk])
        predictions[chunk] = np.stack([model.predict_proba(features)[:, 1] for model in models], axis=1)
    return np.where(folds == NO_FOLD, predictions.mean(axis=1), predictions[np.arange(len(texts)), folds])
