"""The summary of `stress`. Fields with defaults are absent from the summaries of version 0.4."""

from typing import Literal

from pydantic import Field

from unshortcut.core.schema.base import (
    AttackResult,
    Change,
    Estimate,
    Flips,
    Metrics,
    Record,
    Summary,
    Verdict,
)

#: The `style` of an attack's baseline.
ORIGINAL = "original"
#: The rows that receive a variant.
Scope = Literal["all", "fake", "real"]


class WorstGroup(Record):
    """The combination of an indicator's level and a label with the lowest accuracy."""

    indicator: str
    level: str
    label: str
    rows: int
    accuracy: float


class StyleResult(Metrics, Flips):
    """The metrics of one style or edit on all rows of its attack. `missed` is 1 minus the recall."""

    attack: str
    style: str
    missed: float | None
    worst_groups: list[WorstGroup]


class VariantResult(Record):
    """The paired comparison of one edit, style or pairing of styles with the original texts."""

    attack: str
    name: str
    description: str
    #: False for an edit that may change the claim, which decides no verdict.
    preserves_claim: bool
    #: The rows whose original the detector answered.
    n_fake: int
    n_real: int
    #: The independent groups in the class that has fewer. The width of the intervals follows it.
    group_count: int
    #: The rows whose variant differs from the original, and those whose variant got no answer.
    changed: int
    unanswered: int
    #: The fraction of the rows whose prediction changes when all of them receive it. None for a pairing.
    flipped: float | None
    #: The worst case, which `score`, `change` and `p_adjusted` describe.
    scope: Scope
    score: Estimate
    change: Change
    #: Two-sided, and multiplied by the number of comparisons in the run.
    p_adjusted: float


class StressAttackResult(AttackResult):
    """An attack's row counts and its worst variant. `drop` is None if too few rows remain."""

    drop: Change | None
    worst: str | None
    flipped: float | None
    #: Whether the detector is better than chance on the originals of the attack's rows.
    informative: bool = False
    #: False for an attack that consists of edits.
    restyles: bool = True
    #: The rows of which the LLM restyled less than the detector reads.
    cut: int = 0


class Subgroup(Record):
    """The tested `rows` with one `value`: `correct` as originals, and `flipped` of those by any variant."""

    column: str
    value: str
    rows: int
    correct: int
    flipped: int


class StressSummary(Summary):
    """The content of the `summary.json` that `stress` writes."""

    verdict: Verdict
    reason: str
    detector: str
    threshold: float
    attacks: list[StressAttackResult]  # type: ignore[assignment]
    styles: list[StyleResult]
    #: Ranked by the change in accuracy, largest drop first.
    variants: list[VariantResult] = Field(default_factory=list)
    #: The reasons, other than wide intervals, that the test cannot support "robust" or pass a gate.
    limitations: list[str] = Field(default_factory=list)
    #: The estimated rows of each class that would settle an inconclusive verdict, if more rows would.
    rows_needed: int | None = None
    #: Whether `harden` trained the detector on the tested rows.
    is_training_data: bool = False
    #: The largest fraction of one class whose original texts got no answer.
    unanswered_fraction: float = 0
    #: All tested rows, then the rows by label, by length and by each `--by` column.
    subgroups: list[Subgroup] = Field(default_factory=list)
    #: The command-line arguments that read the same data, for the next steps.
    data_arguments: str = "DATA"
