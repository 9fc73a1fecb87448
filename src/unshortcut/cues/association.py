"""Tests whether a cue predicts the label: an exact test by group, and a cross-validated accuracy."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats

from unshortcut.core.types import Bools, Floats, Ints
from unshortcut.cues.cue import Cue
from unshortcut.evaluation.folds import FOLD_COUNT, Sample, find_group_representatives

#: Indicators, extracted cues and words each get an equal part of `SIGNIFICANCE_LEVEL`.
FAMILY_COUNT = 3
#: A word needs a p-value below this to count as more frequent than text length explains.
LENGTH_ADJUSTED_ALPHA = 0.001
MIN_ACCURACY = 0.55
#: A less accurate cue matters if a level is this frequent in one class, and this much rarer in the other.
MIN_LEVEL_FRACTION = 0.05
MIN_CLASS_RATIO = 10


class IndependentRows(NamedTuple):
    """The index of one row for each independent unit of a sample, and the stratum of each."""

    indices: Ints
    strata: Ints


@dataclass(frozen=True, eq=False)
class AssociationTest:
    """Measures the association between the labels of `sample` and features of its rows."""

    sample: Sample

    @cached_property
    def independent_rows(self) -> IndependentRows:
        """The rows that significance tests count.

        A group counts once. A user's group that has both labels, such as an event, is instead a
        stratum, in which each cluster of near-duplicates counts once for each label.
        """
        sample = self.sample
        fake_counts = np.bincount(sample.groups, sample.labels)
        has_both_labels = (fake_counts > 0) & (fake_counts < np.bincount(sample.groups))
        is_stratified = has_both_labels[sample.groups] & (sample.dataset.groups is not None)
        units = np.where(is_stratified, -1 - (2 * sample.clusters + sample.labels), sample.groups)
        indices = find_group_representatives(units, sample.priority)
        strata = np.where(is_stratified, sample.groups, -1)[indices]
        return IndependentRows(indices, np.unique(strata, return_inverse=True)[1])

    def _select_independent(self, presence: sparse.sparray) -> tuple[sparse.csr_array, Floats]:
        indices = self.independent_rows.indices
        return sparse.csr_array(presence)[indices].astype(float), self.sample.labels[indices].astype(float)

    def compute_p_values(self, presence: sparse.sparray) -> Floats:
        """Return Fisher's two-sided p-value for each 0/1 feature of `presence`, shaped (row, feature)."""
        presence, labels = self._select_independent(presence)
        row_count = len(labels)
        fake_count = labels.sum()
        # Many features have the same 2x2 table, and the hypergeometric tail is slow.
        (fake_hits, hits), table_indices = np.unique(
            np.stack([labels @ presence, presence.sum(axis=0)]), axis=1, return_inverse=True
        )
        favours_fake = fake_hits * row_count > hits * fake_count
        tail = stats.hypergeom.sf(
            np.where(favours_fake, fake_hits, hits - fake_hits) - 1,
            row_count,
            np.where(favours_fake, fake_count, row_count - fake_count),
            hits,
        )
        p_values: Floats = np.minimum(1, 2 * tail)[table_indices.ravel()]
        strata = self.independent_rows.strata
        if strata.max() > 0:
            p_values = np.maximum(p_values, _compute_stratified_p_values(presence, labels, strata))
        return p_values

    def is_explained_by_length(self, presence: sparse.sparray, length: Cue) -> Bools:
        """Return, for each term of `presence`, whether `length` explains its excess in the longer class."""
        presence, labels = self._select_independent(presence)
        term_counts = presence.sum(axis=1)
        longer_label = int(term_counts[labels == 1].mean() > term_counts[labels == 0].mean())
        is_longer_class = labels == longer_label
        longer_hits = is_longer_class @ presence
        hits = presence.sum(axis=0)
        # Stratifying by length has no power where the classes' lengths hardly overlap; the rate per term has.
        expected_rate = term_counts[is_longer_class].sum() / max(1, term_counts.sum())
        rate_p_values = stats.binom.sf(longer_hits - 1, hits, expected_rate)
        length_strata = np.unique(length.codes[self.independent_rows.indices], return_inverse=True)[1]
        p_values = np.minimum(rate_p_values, _compute_stratified_p_values(presence, labels, length_strata))
        has_excess = longer_hits > is_longer_class.mean() * hits
        is_explained: Bools = has_excess & (p_values > LENGTH_ADJUSTED_ALPHA)
        return is_explained

    def compute_p_value(self, cue: Cue) -> tuple[float, int]:
        """Return the smallest p-value among the binary splits of `cue`, and the number of splits."""
        levels = np.arange(len(cue.levels))
        if cue.is_ordered or len(levels) == 2:
            splits = cue.codes[:, None] <= levels[:-1]  # (row, split)
        else:
            splits = cue.codes[:, None] == levels
        if not splits.shape[1]:
            return 1.0, 0
        return float(self.compute_p_values(sparse.csr_array(splits)).min()), splits.shape[1]

    def compute_accuracy(self, cue: Cue) -> float:
        """Return the cross-validated balanced accuracy of predicting the label from the level of `cue`."""
        counts = np.zeros((FOLD_COUNT, 2, len(cue.levels)))  # (fold, class, level)
        np.add.at(counts, (self.sample.folds, self.sample.labels, cue.codes), 1)
        training_counts = counts.sum(axis=0) - counts
        fractions = training_counts / training_counts.sum(axis=2, keepdims=True).clip(1)
        p_fake = (1 + np.sign(fractions[:, 1] - fractions[:, 0])) / 2  # (fold, level); a tie is 0.5
        correct_counts = np.stack([counts[:, 0] * (1 - p_fake), counts[:, 1] * p_fake], axis=1)
        return float((correct_counts.sum(axis=(0, 2)) / counts.sum(axis=(0, 2))).mean())

    def compute_class_fractions(self, cue: Cue) -> Floats:
        """Return the distribution of `cue` within each class, shaped (class, level)."""
        counts = np.zeros((2, len(cue.levels)))
        np.add.at(counts, (self.sample.labels, cue.codes), 1)
        fractions: Floats = counts / counts.sum(axis=1, keepdims=True)
        return fractions

    def exceeds_effect_threshold(self, cue: Cue, accuracy: float) -> bool:
        """Return whether `cue`, whose cross-validated accuracy is `accuracy`, is strong enough to flag."""
        rarer, commoner = np.sort(self.compute_class_fractions(cue), axis=0)
        is_class_specific = (commoner >= MIN_LEVEL_FRACTION) & (commoner >= MIN_CLASS_RATIO * rarer)
        return accuracy >= MIN_ACCURACY or bool(is_class_specific.any())

    def compute_class_differences(self, presence: sparse.sparray, is_included: Bools | bool = True) -> Floats:
        """Return the fake mean minus the real mean of each feature of `presence`, over `is_included`."""
        is_real, is_fake = ((self.sample.labels == label) & is_included for label in (0, 1))
        differences: Floats = (is_fake / max(1, is_fake.sum()) - is_real / max(1, is_real.sum())) @ presence
        return differences


def _compute_stratified_p_values(presence: sparse.csr_array, labels: Floats, strata: Ints) -> Floats:
    """The Cochran-Mantel-Haenszel test, vectorised over the features of `presence`."""
    row_counts = np.bincount(strata)
    fake_counts = np.bincount(strata, labels)
    membership = sparse.csr_array((np.ones(len(strata)), (strata, np.arange(len(strata)))))
    hits = membership @ presence  # (stratum, feature)
    scale = fake_counts * (row_counts - fake_counts) / (row_counts**2 * np.maximum(1, row_counts - 1))
    variance = (scale * row_counts) @ hits - scale @ (hits * hits)
    excess = labels @ presence - (fake_counts / row_counts) @ hits
    p_values: Floats = 2 * stats.norm.sf(np.abs(excess) / np.sqrt(variance.clip(1e-9)))
    return p_values
