"""Metrics of pooled predictions, and paired comparisons between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unshortcut.core.schema.base import Change, Flips, Metrics, ReliabilityBin
from unshortcut.core.split import Partition
from unshortcut.core.types import Bools, Floats, Ints
from unshortcut.evaluation.intervals import (
    GroupCounts,
    compute_accuracy_interval,
    compute_change_interval,
    compute_paired_p_value,
)

RELIABILITY_BIN_COUNT = 10


@dataclass(frozen=True, eq=False)
class Predictions:
    """A detector's outputs on test rows. A row may occur once for each seed or pairing.

    Attributes:
        rows: Each prediction's index in the dataset.
        groups: Its group, which is the unit of resampling.
        labels: 1 for fake and 0 for real.
        p_fake: The detector's output, or NaN for an abstention.
        threshold: The `p_fake` at or above which a row is predicted fake.
    """

    rows: Ints
    groups: Ints
    labels: Ints
    p_fake: Floats
    threshold: float = 0.5

    @classmethod
    def from_partition(
        cls, partition: Partition, p_fake: Sequence[float] | Floats, threshold: float = 0.5
    ) -> "Predictions":
        """Pair the rows of `partition` with `p_fake`, to be decided at `threshold`."""
        probabilities = np.asarray(p_fake, dtype=float)
        return cls(partition.rows, partition.groups, partition.labels, probabilities, threshold)

    @classmethod
    def concatenate(cls, parts: Sequence["Predictions"]) -> "Predictions":
        """Pool `parts`, which must share a threshold."""
        return cls(
            np.concatenate([part.rows for part in parts]),
            np.concatenate([part.groups for part in parts]),
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.p_fake for part in parts]),
            parts[0].threshold,
        )

    def select(self, mask: Bools) -> "Predictions":
        """Return the predictions where `mask` is true."""
        return Predictions(
            self.rows[mask], self.groups[mask], self.labels[mask], self.p_fake[mask], self.threshold
        )

    @property
    def is_answered(self) -> Bools:
        """False where the detector abstained."""
        return ~np.isnan(self.p_fake)

    @property
    def abstention_count(self) -> int:
        """The number of predictions without an answer."""
        return int((~self.is_answered).sum())

    @property
    def answered(self) -> "Predictions":
        """The predictions without the abstentions."""
        return self.select(self.is_answered)

    @property
    def predicted_labels(self) -> Bools:
        """True where the prediction is fake."""
        return self.p_fake >= self.threshold

    @property
    def is_correct(self) -> Bools:
        """True where the prediction equals the label. An abstention is never correct."""
        is_correct: Bools = (self.predicted_labels == self.labels) & self.is_answered
        return is_correct

    @property
    def accuracy(self) -> float:
        """The balanced accuracy on the answered rows."""
        return (self.compute_recall(0) + self.compute_recall(1)) / 2

    def count_rows(self, label: int) -> int:
        """Return the number of distinct rows with `label`."""
        return len(np.unique(self.rows[self.labels == label]))

    def compute_recall(self, label: int) -> float:
        """Return the fraction of the answered rows with `label` that are correct."""
        return float(self.is_correct[self.is_answered & (self.labels == label)].mean())

    def convert_abstentions_to_errors(self) -> "Predictions":
        """Return the predictions with the wrong label in place of each abstention."""
        return replace(self, p_fake=np.where(self.is_answered, self.p_fake, 1 - self.labels))


def _count_by_group(*tests: Predictions) -> GroupCounts:
    answered_tests = [test.answered for test in tests]
    groups = np.unique(np.concatenate([test.groups for test in answered_tests]))
    correct = np.zeros((len(groups), len(tests), 2))
    total = np.zeros_like(correct)
    for test_index, test in enumerate(answered_tests):
        cells: tuple[Any, ...] = (np.searchsorted(groups, test.groups), test_index, test.labels)
        np.add.at(correct, cells, test.is_correct)
        np.add.at(total, cells, 1)
    return GroupCounts(correct, total)


def compute_change(before: Sequence[Predictions], after: Sequence[Predictions]) -> Change:
    """Return the change from the worst test in `before` to the worst in `after`, with a paired interval."""
    indices = range(len(before) + len(after))
    low, high = compute_change_interval(
        _count_by_group(*before, *after), indices[: len(before)], indices[len(before) :]
    )
    accuracy_before = min(test.accuracy for test in before)
    accuracy_after = min(test.accuracy for test in after)
    return Change(
        before=accuracy_before,
        after=accuracy_after,
        points=100 * (accuracy_after - accuracy_before),
        low=100 * low,
        high=100 * high,
    )


def compute_p_value(before: Predictions, after: Predictions) -> float:
    """Return the two-sided p-value that `before` and `after`, on the same rows, are equally accurate."""
    return compute_paired_p_value(_count_by_group(before, after))


def compute_flips(before: Predictions, after: Predictions) -> Flips:
    """Return the fractions of the rows answered in both `before` and `after` whose prediction differs."""
    is_paired = before.is_answered & after.is_answered
    was_fake = before.predicted_labels[is_paired]
    is_fake = after.predicted_labels[is_paired]
    row_count = max(1, len(was_fake))
    to_real = int((was_fake & ~is_fake).sum()) / row_count
    to_fake = int((~was_fake & is_fake).sum()) / row_count
    return Flips(flipped=to_real + to_fake, to_real=to_real, to_fake=to_fake)


def create_unscored_metrics(status: str, n_fake: int = 0, n_real: int = 0) -> Metrics:
    """Return metrics that hold only the reason `status` and the row counts `n_fake` and `n_real`."""
    return Metrics(status=status, accuracy=None, low=None, high=None, n_fake=n_fake, n_real=n_real, ece=None)


def compute_score(predictions: Predictions, prevalence: float = 0.5, min_rows_per_class: int = 1) -> Metrics:
    """Return the metrics of the answered rows.

    Args:
        predictions: The outputs to score.
        prevalence: The fraction of fakes in the whole file, at which precision is computed.
        min_rows_per_class: With fewer answered rows in a class, the result holds only a status.
    """
    answered = predictions.answered
    n_fake = answered.count_rows(1)
    n_real = answered.count_rows(0)
    abstained = predictions.abstention_count
    if min(n_fake, n_real) < min_rows_per_class:
        status = f"too few answers ({n_fake} fake, {n_real} real)"
        return create_unscored_metrics(status, n_fake, n_real).model_copy(update={"abstained": abstained})
    accuracy = answered.accuracy
    low, high = compute_accuracy_interval(_count_by_group(answered))
    recall = answered.compute_recall(1)
    false_positive_rate = 1 - answered.compute_recall(0)
    positive_rate = prevalence * recall + (1 - prevalence) * false_positive_rate
    bins = _compute_reliability(answered)
    return Metrics(
        status="ok",
        accuracy=accuracy,
        low=min(low, accuracy),
        high=max(high, accuracy),
        n_fake=n_fake,
        n_real=n_real,
        ece=sum(item.share * abs(item.accuracy - item.confidence) for item in bins) if bins else None,
        abstained=abstained,
        plain_accuracy=float(answered.is_correct.mean()),
        macro_f1=_compute_macro_f1(answered),
        auc=_compute_auc(answered),
        recall=recall,
        false_positive_rate=false_positive_rate,
        precision=prevalence * recall / positive_rate if positive_rate else None,
        reliability=bins,
    )


def compute_difficulty_and_separability(accuracies: Sequence[float]) -> tuple[float, float]:
    """Return AutoBencher's measures of a dataset, from several detectors' `accuracies` on it."""
    values = np.array(accuracies)
    return float(1 - values.max()), float(np.abs(values - values.mean()).mean())


def _compute_reliability(predictions: Predictions) -> list[ReliabilityBin]:
    if np.isin(predictions.p_fake, (0, 1)).all():  # hard labels have no confidence to calibrate
        return []
    confidence = np.maximum(predictions.p_fake, 1 - predictions.p_fake)
    is_correct = (predictions.p_fake >= 0.5) == predictions.labels
    bin_indices = np.ceil(confidence * RELIABILITY_BIN_COUNT - 1e-9)
    masks = [bin_indices == bin_index for bin_index in np.unique(bin_indices)]
    return [
        ReliabilityBin(
            confidence=confidence[mask].mean(), accuracy=is_correct[mask].mean(), share=mask.mean()
        )
        for mask in masks
    ]


def _compute_auc(predictions: Predictions) -> float:
    real_scores = np.sort(predictions.p_fake[predictions.labels == 0])
    fake_scores = predictions.p_fake[predictions.labels == 1]
    # The mean of the two ranks counts a tie as half.
    ranks = np.searchsorted(real_scores, fake_scores, "left") + np.searchsorted(
        real_scores, fake_scores, "right"
    )
    return float(ranks.mean() / (2 * len(real_scores)))


def _compute_macro_f1(predictions: Predictions) -> float:
    error_count = (~predictions.is_correct).sum()
    true_positives = np.bincount(predictions.labels[predictions.is_correct], minlength=2)
    return float((2 * true_positives / np.maximum(1, 2 * true_positives + error_count)).mean())
