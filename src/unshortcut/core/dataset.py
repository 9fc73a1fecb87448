"""A labelled dataset, as the loader read it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from unshortcut.core.types import Ints, Json

TRAIN, VALIDATION, TEST = range(3)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """The usable rows of the input. Label 1 is fake and label 0 is real."""

    name: str
    ids: list[str]
    texts: list[str]
    labels: Ints
    #: The input's other columns, as text.
    columns: pd.DataFrame
    #: The user's group of each row.
    groups: Ints | None = None
    #: The user's split: TRAIN, VALIDATION or TEST for each row.
    parts: Ints | None = None
    english: bool = True
    #: The columns of each attack whose rewrites came with the data.
    ready: dict[str, tuple[str, ...]] = field(default_factory=dict)
    #: The number of dropped rows, by reason.
    dropped: dict[str, int] = field(default_factory=dict)
    #: Every inference that the loader made.
    notes: list[str] = field(default_factory=list)
    #: The columns that were joined into `texts`, in the first source.
    text_columns: tuple[str, ...] = ()
    #: The column that `ids` came from, or None if they are row numbers or file names.
    id_column: str | None = None
    #: Each row's index among all input rows, dropped ones included.
    source_rows: Ints | None = None
    #: Each row's normalised value in the label column. Empty if the input has no such column.
    label_values: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"Dataset({self.name}, {self.summary})"

    def select_rows(self, rows: Ints) -> "Dataset":
        """Return the dataset of the rows at the indices `rows`."""

        def select_values(values: Ints | None) -> Ints | None:
            return None if values is None else values[rows]

        return replace(
            self,
            ids=[self.ids[row] for row in rows],
            texts=[self.texts[row] for row in rows],
            labels=self.labels[rows],
            columns=self.columns.iloc[rows].reset_index(drop=True),
            groups=select_values(self.groups),
            parts=select_values(self.parts),
            source_rows=select_values(self.source_rows),
            label_values=[self.label_values[row] for row in rows] if self.label_values else [],
        )

    @cached_property
    def summary(self) -> Json:
        """The `data` object of `summary.json`. It does not depend on the file format."""
        fake_count = int(np.sum(self.labels))
        return {
            "rows": len(self),
            "fake": fake_count,
            "real": len(self) - fake_count,
            "dropped": self.dropped,
            "duplicates": len(self) - len(set(self.texts)),
            "english": self.english,
        }

    def to_frame(self) -> pd.DataFrame:
        """Return the columns `id`, `text` and `label` (fake or real), then the input's other columns."""
        label_names = np.where(self.labels, "fake", "real")
        frame = pd.DataFrame({"id": self.ids, "text": self.texts, "label": label_names})
        return frame.join(self.columns, rsuffix="_in_file")
