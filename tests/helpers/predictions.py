"""Predictions built from plain lists."""

import numpy as np

from unshortcut.evaluation.metrics import Predictions


def create_predictions(labels, p_fake, groups=None):
    rows = np.arange(len(labels))
    groups = rows if groups is None else groups
    return Predictions(rows, groups, np.asarray(labels), np.asarray(p_fake, dtype=float))
