"""The records that every command's summary shares."""

from importlib import import_module
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from unshortcut.core.types import Json

Setting = Literal["standard", "control", "intrinsic", "injected", "analysis"]
Verdict = Literal["robust", "fragile", "uninformative", "inverted", "inconclusive"]
Severity = Literal["good", "warning", "bad"]
CommandName = Literal["audit", "stress", "compare", "harden", "study"]


class Record(BaseModel):
    """A JSON object in `summary.json`. A renamed field keeps its stored key through `Field(alias=...)`."""

    # Unknown keys are kept, so that rewriting a stored summary loses nothing.
    model_config = ConfigDict(
        frozen=True, extra="allow", populate_by_name=True, defer_build=True, protected_namespaces=()
    )

    def to_json(self) -> Json:
        """Return the stored form, which omits the fields that were never set."""
        return self.model_dump(by_alias=True, exclude_unset=True, serialize_as_any=True)


class DataSummary(Record):
    """Row counts after dropping. Repeated texts are kept and counted."""

    rows: int
    fake: int
    real: int
    dropped: dict[str, int]
    duplicates: int
    english: bool = True


class Estimate(Record):
    """Balanced accuracy from 0 to 1 with its 95% interval, or None if it was not measured."""

    accuracy: float | None
    low: float | None
    high: float | None


class ReliabilityBin(Record):
    """The predictions in one confidence range; `share` is their fraction of all predictions."""

    confidence: float
    accuracy: float
    share: float


class Metrics(Estimate):
    """The metrics of one set of predictions. `status` is "ok", or the reason that there are none."""

    status: str
    n_fake: int
    n_real: int
    ece: float | None
    abstained: int = 0
    plain_accuracy: float | None = None
    macro_f1: float | None = None
    auc: float | None = None
    recall: float | None = None
    false_positive_rate: float | None = None
    precision: float | None = None
    reliability: list[ReliabilityBin] = []


class Score(Metrics):
    """The metrics of one detector in one condition."""

    setting: Setting
    shortcut: str
    detector: str
    mitigation: str
    pairing: str | None
    n_train: int | None = None
    n_validation: int | None = None
    unswapped: Estimate | None = None
    #: In a study with several seeds, the accuracy under each.
    seed_accuracies: list[float] = []
    #: Set in a study.
    dataset: str | None = None


class Change(Record):
    """A paired difference: `before` and `after` from 0 to 1, the others in percentage points."""

    before: float
    after: float
    points: float
    low: float
    high: float


class Effect(Change):
    """A change in accuracy and the condition that caused it."""

    kind: Literal["reliance", "induction", "injection", "mitigation", "cost", "gain"]
    shortcut: str | None = None
    detector: str | None = None
    mitigation: str | None = None
    pairing: str | None = None


class Flips(Record):
    """The fractions of predictions that differ between two versions of the same rows."""

    flipped: float
    to_real: float
    to_fake: float


class AttackResult(Record):
    """The rows that an attack kept, those it lost by class and reason, and its style shift."""

    name: str
    styles: list[str]
    ready: bool
    rows: int
    lost: dict[str, dict[str, int]]
    separation: float
    moved: bool


class RewriteCounts(Record):
    """The number of texts at each stage of rewriting in one style."""

    style: str
    requested: int
    generated: int
    cached: int
    kept: int
    failed: dict[str, int]
    #: Set in a study.
    dataset: str | None = None


class ScoredText(Record):
    """A text with a detector's output. `p_fake` is None for an abstention."""

    text: str
    p_fake: float | None
    prediction: str


class Example(Record):
    """One row before and after a perturbation."""

    attack: str
    detector: str
    style: str
    label: str
    original: ScoredText
    restyled: ScoredText


class LlmSampling(Record):
    """The rows given to the LLM; `cut` of them were truncated to `lead_words` words."""

    rows: int
    lead_words: int | None
    cut: int


class Sampling(Record):
    """The number of rows that each stage read."""

    leak_rows: int | None = None
    model_rows: int | None = None
    llm: LlmSampling | None = None


class Finding(Record):
    """One conclusion on the first screen of a report."""

    level: Severity
    title: str
    detail: str


class Check(Record):
    """One pass-or-fail test of a run, such as an edit or a style. JUnit reports have a case for each."""

    name: str
    status: Literal["passed", "failed", "inconclusive"]
    message: str


class Findings(Record):
    """The first screen of a report."""

    headline: str = ""
    findings: list[Finding] = []
    next_steps: list[str] = []


class Summary(Findings):
    """The fields of every `summary.json`. `schema/<command>.py` defines each command's subclass."""

    format: int
    command: CommandName
    name: str
    data: DataSummary
    reading: list[str] = []
    verdict: Verdict | None = None
    scores: list[Score] = []
    effects: list[Effect] = []
    attacks: list[AttackResult] = []
    rewrites: list[RewriteCounts] = []
    examples: list[Example] = []
    checks: list[Check] = []
    sampling: Sampling = Sampling()
    #: The checks that did not run, with the reasons.
    skipped: dict[str, str] = {}
    #: The `ExperimentConfig`, the package version and each model's revision.
    settings: dict[str, Any] = {}


class _Header(BaseModel):
    command: CommandName


def parse_summary(record: Json) -> Summary:
    """Validate `record` as the summary of the command that it names."""
    command = _Header.model_validate(record).command
    module = import_module(f"unshortcut.core.schema.{command}")
    summary: Summary = getattr(module, f"{command.title()}Summary").model_validate(record)
    return summary
