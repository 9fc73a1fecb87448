"""Folds, metrics, intervals, verdicts and gates."""
