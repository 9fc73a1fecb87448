"""The summary of `compare`."""

from typing import Literal

from unshortcut.core.schema.base import Change, Record, Summary

Direction = Literal["worse", "better", "no difference"]


class Comparison(Change):
    """The change from the baseline (`before`) to the candidate (`after`) on the texts that both scored.

    `attack` is None for the original texts, and `variant` is None for the mean over an attack's variants.
    """

    attack: str | None
    variant: str | None
    n_fake: int
    n_real: int
    #: Predictions that the baseline got right and the candidate wrong, and the reverse.
    worse_count: int
    better_count: int
    p_adjusted: float
    direction: Direction

    @property
    def title(self) -> str:
        """The name of the comparison in reports."""
        if self.attack is None:
            return "the original texts"
        return f"the {self.attack} attack" + (f" ({self.variant})" if self.variant else "")


class WorseRow(Record):
    """A row that the baseline got right and the candidate got wrong. None is an abstention."""

    id: str
    label: str
    attack: str
    variant: str
    baseline_p_fake: float | None
    candidate_p_fake: float | None


class ComparedRun(Record):
    """One side of a comparison."""

    path: str
    detector: str
    threshold: float
    #: The number of original rows that it scored.
    rows: int


class CompareSummary(Summary):
    """The content of the `summary.json` that `compare` writes. `data` counts the paired rows."""

    baseline: ComparedRun
    candidate: ComparedRun
    direction: Direction
    comparisons: list[Comparison]
    #: The first rows of `worse_rows.csv`.
    worse_rows: list[WorseRow]
