"""The data that a detector is trained and tested on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from unshortcut.core.types import Ints


@dataclass(frozen=True, eq=False)
class Partition:
    """Rows of a dataset, each with one variant of its text."""

    rows: Ints
    groups: Ints
    texts: list[str]
    labels: Ints

    @classmethod
    def concatenate(cls, *partitions: "Partition") -> "Partition":
        """Return the rows of all `partitions`, in order."""
        return cls(
            rows=np.concatenate([partition.rows for partition in partitions]),
            groups=np.concatenate([partition.groups for partition in partitions]),
            texts=[text for partition in partitions for text in partition.texts],
            labels=np.concatenate([partition.labels for partition in partitions]),
        )

    def select_rows(self, indices: Sequence[int], texts: list[str]) -> "Partition":
        """Return the rows at `indices`, with `texts` as their texts."""
        selected = np.array(indices, dtype=int)
        return Partition(self.rows[selected], self.groups[selected], texts, self.labels[selected])

    def count_label(self, label: int) -> int:
        """Return the number of rows with `label`."""
        return int((self.labels == label).sum())

    def replace_texts(self, rewrites: Mapping[str, str]) -> "Partition":
        """Return the same rows with each text replaced by its entry in `rewrites`."""
        return replace(self, texts=[rewrites[text] for text in self.texts])


@dataclass(frozen=True, eq=False)
class Split:
    """The partitions and seed of one training run."""

    train: Partition
    validation: Partition
    #: The split's score comes from the first test.
    tests: dict[str, Partition]
    seed: int

    def replace_texts(self, rewrites: Mapping[str, str]) -> "Split":
        """Return the same split with every text replaced by its entry in `rewrites`."""
        tests = {name: test.replace_texts(rewrites) for name, test in self.tests.items()}
        return Split(
            self.train.replace_texts(rewrites), self.validation.replace_texts(rewrites), tests, self.seed
        )


@dataclass(frozen=True, eq=False)
class Condition:
    """One condition of an experiment: the splits whose predictions are pooled into a score."""

    setting: str
    shortcut: str
    splits: list[Split]
    pairing: str | None = None
    mitigation: str = "none"
    #: Why the condition cannot run, or None.
    skip_reason: str | None = None
