"""The records of the checks that read only the data: cues, near-duplicates and stories."""

from typing import Annotated, Literal

from pydantic import Field

from unshortcut.core.schema.base import Change, Metrics, Record

CueKind = Literal["indicator", "shape", "column", "word"]
ExclusionReason = Literal["label copy", "row counter", "row counter in label order"]


class CueLevel(Record):
    """One value of a cue, with the fractions of the real and of the fake rows that have it."""

    level: str
    real: float
    fake: float


class PredictiveLevel(CueLevel):
    """The value of a cue that differs most between the classes."""

    predicted_label: Annotated[str, Field(alias="leans")]


class CueResult(Record):
    """One cue's association with the label. `accuracy` is that of a classifier that sees only this cue."""

    name: str
    kind: CueKind
    example: str | None
    flagged: bool
    p_adjusted: float
    accuracy: float
    n_fake: int
    n_real: int
    #: Words and phrases that mark the same rows or the same story.
    merged_terms: Annotated[list[str], Field(alias="also")]
    top_level: Annotated[PredictiveLevel, Field(alias="telling")]
    distribution: list[CueLevel]
    #: Empty under `--no-examples`.
    excerpts: Annotated[list[str], Field(alias="texts")]
    #: Whether `example` and `merged_terms` are the words of one story.
    is_story: bool = False


class LabelledText(Record):
    """The start of a text, and its label."""

    text: str
    label: str


class DuplicateSummary(Record):
    """Counts of near-duplicate rows. `similarity` is the cosine threshold that defined them."""

    group_count: Annotated[int, Field(alias="groups")]
    similarity: float
    row_count: Annotated[int, Field(alias="rows")]
    #: Rows with a near-duplicate, identical or not, under the other label.
    conflicting: int
    #: Rows with an identical text under the other label.
    identical_conflicting: int = 0
    #: None without a user's split.
    test_rows_seen_in_training: int | None
    #: TF-IDF accuracy with grouped folds (`before`) and with random folds (`after`).
    inflation: Change | None
    examples: Annotated[list[LabelledText], Field(alias="texts")]


class StorySummary(Record):
    """The clusters of rows about one event. `row_count` rows belong to one."""

    story_count: int
    row_count: int
    #: TF-IDF accuracy with the usual folds (`before`) and on unseen stories (`after`).
    unseen: Change | None


class CuePower(Record):
    """Whether the rows were enough to find a cue with `target_accuracy`, with probability `power`."""

    is_sufficient: bool
    power: float
    target_accuracy: float
    #: Near-duplicates, and the rows of one group, count once.
    independent_fake: int
    independent_real: int
    required_rows_per_class: int


class DataCheckSummary(Record):
    """The fields that the data checks contribute to an audit's summary. 0.4.2 stored only the first three."""

    cues: list[CueResult]
    cue_only: Metrics
    repeats: DuplicateSummary
    stories: StorySummary | None = None
    cue_power: CuePower | None = None
    #: The columns that were not tested as cues.
    excluded_columns: dict[str, ExclusionReason] = Field(default_factory=dict)

    @property
    def flagged_cues(self) -> list[CueResult]:
        """The cues that predict the label, strongest first."""
        return [cue for cue in self.cues if cue.flagged]
