"""Assigns rows to five stratified folds that keep every group whole, or to the user's own split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unshortcut.core.dataset import TEST, TRAIN, VALIDATION, Dataset
from unshortcut.core.hashing import hash_texts
from unshortcut.core.sampling import sample_balanced_indices
from unshortcut.core.split import Partition
from unshortcut.core.types import Bools, Ints
from unshortcut.evaluation.near_duplicates import NearDuplicates, label_components

FOLD_COUNT = 5
NO_FOLD = -1


@dataclass(frozen=True)
class FoldAssignment:
    """Row masks for one round of cross-validation, and the seed of its fit."""

    train: Bools
    validation: Bools
    test: Bools
    seed: int


@dataclass(frozen=True, eq=False)
class Sample:
    """Some rows of a dataset. Every array is indexed by position in the sample.

    Attributes:
        dataset: The selected rows.
        rows: Each row's index in the whole dataset.
        clusters: Equal for near-duplicates.
        groups: Equal for rows that must share a fold: near-duplicates, and the user's groups.
        seed: Decides the folds and subsamples.
    """

    dataset: Dataset
    rows: Ints
    clusters: Ints
    groups: Ints
    seed: int

    @classmethod
    def from_dataset(cls, dataset: Dataset, near_duplicates: NearDuplicates, seed: int) -> "Sample":
        """Return all rows of `dataset`, grouped by `near_duplicates` and by the user's groups."""
        clusters = near_duplicates.clusters
        groups = clusters
        if dataset.groups is not None:
            # A bipartite graph: each row joins its cluster to its user's group.
            group_nodes = int(clusters.max()) + 1 + dataset.groups
            groups = label_components(int(group_nodes.max()) + 1, clusters, group_nodes)[clusters]
        return cls(dataset, np.arange(len(dataset)), clusters, groups, seed)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def labels(self) -> Ints:
        """1 for fake and 0 for real."""
        return self.dataset.labels

    @cached_property
    def priority(self) -> Ints:
        """A seeded hash of each text, which makes sampling independent of the order of the rows."""
        return np.array(hash_texts(self.dataset.texts, self.seed))

    @cached_property
    def folds(self) -> Ints:
        """Each row's fold, regardless of the user's split."""
        return assign_folds(self.labels, self.groups, self.priority)

    def select_rows(self, indices: Ints) -> "Sample":
        """Return the rows at the positions `indices`."""
        dataset = self.dataset.select_rows(indices)
        return Sample(dataset, self.rows[indices], self.clusters[indices], self.groups[indices], self.seed)

    def subsample(
        self,
        size: int,
        priority: Ints | None = None,
        part_fractions: Sequence[float] = (1, 1, 1),
    ) -> "Sample":
        """Return the `size` rows of lowest `priority`, half from each class where possible.

        Under a user's split, the training, validation and test parts each get `size` times their entry
        of `part_fractions`.
        """
        if self.dataset.parts is None and size >= len(self):
            return self
        if priority is None:
            priority = self.priority
        if self.dataset.parts is None:
            return self.select_rows(sample_balanced_indices(self.labels, priority, size))
        selections = []
        for part, fraction in zip((TRAIN, VALIDATION, TEST), part_fractions, strict=True):
            indices = np.flatnonzero(self.dataset.parts == part)
            selected = sample_balanced_indices(self.labels[indices], priority[indices], int(size * fraction))
            selections.append(indices[selected])
        return self.select_rows(np.sort(np.concatenate(selections)))

    def build_partition(self, is_selected: Bools, texts: Sequence[str] | None = None) -> Partition:
        """Return the rows of the mask `is_selected`. `texts`, one per sample row, replaces their own."""
        if texts is None:
            texts = self.dataset.texts
        indices = np.flatnonzero(is_selected)
        selected_texts = [texts[index] for index in indices.tolist()]
        return Partition(self.rows[indices], self.groups[indices], selected_texts, self.labels[indices])

    def assign_training_folds(self, groups: Ints) -> Ints:
        """Return folds that keep `groups` whole, with `NO_FOLD` for the user's validation and test rows."""
        is_train = slice(None) if self.dataset.parts is None else self.dataset.parts == TRAIN
        folds = np.full(len(self), NO_FOLD)
        folds[is_train] = assign_folds(self.labels[is_train], groups[is_train], self.priority[is_train])
        return folds

    def iterate_fold_assignments(self) -> Iterator[FoldAssignment]:
        """Yield five rounds. Each fold is tested once; a user's split is instead repeated with five seeds."""
        parts = self.dataset.parts
        folds = self.folds if parts is None else self.assign_training_folds(self.groups)
        for fold in range(FOLD_COUNT):
            is_test = folds == fold if parts is None else parts == TEST
            is_validation = folds == (fold + 1) % FOLD_COUNT
            if parts is not None and VALIDATION in parts:
                is_validation = parts == VALIDATION
            yield FoldAssignment(
                ~is_test & ~is_validation, is_validation, is_test, self.seed * FOLD_COUNT + fold
            )


def find_group_representatives(groups: Ints, priority: Ints) -> Ints:
    """Return the index of the row of lowest `priority` in each of `groups`, by group number."""
    order = np.argsort(priority, kind="stable")
    representatives: Ints = order[np.unique(groups[order], return_index=True)[1]]
    return representatives


def assign_folds(labels: Ints, groups: Ints, priority: Ints) -> Ints:
    """Return each row's fold, stratified by `labels`, keeping `groups` whole.

    Groups are taken by decreasing size, then by `priority`. Each goes to the fold with least of its classes.
    """
    group_indices = np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((group_indices.max() + 1, 2))  # (group, class)
    np.add.at(counts, (group_indices, labels), 1)
    group_priority = priority[find_group_representatives(groups, priority)]
    fractions = counts / counts.sum(axis=0).clip(1)
    fold_fractions = np.zeros((FOLD_COUNT, 2))
    group_folds = np.zeros(len(counts), int)
    for group in np.lexsort((group_priority, -counts.sum(axis=1))):
        group_folds[group] = (fold_fractions * fractions[group]).sum(axis=1).argmin()
        fold_fractions[group_folds[group]] += fractions[group]
    return group_folds[group_indices]
