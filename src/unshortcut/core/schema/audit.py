"""The summary of `audit`."""

from pydantic import Field

from unshortcut.core.schema.base import Change, Estimate, Flips, Record, Summary
from unshortcut.core.schema.cues import DataCheckSummary


class StyleFlips(Flips):
    """The predictions of a normally trained detector that change when its test rows are restyled."""

    attack: str
    style: str
    detector: str


class EditEffect(Change):
    """The change in a normally trained detector's accuracy when a cue is moved to the other class."""

    cue: str
    description: str
    detector: str
    row_count: int


class TextLengths(Record):
    """The mean length of a text."""

    characters: float
    words: float


class AnalysisRecord(Record):
    """One result of an analysis of `attack`."""

    attack: str


class EpochResult(AnalysisRecord):
    """The mean training loss and the accuracy on the swapped test after one epoch."""

    detector: str
    epoch: int
    loss: float | None
    accuracy: float


class AnalysisScore(AnalysisRecord, Estimate):
    """A detector's accuracy at one `value` of the variable that an analysis varies."""

    detector: str
    value: str


class Fidelity(AnalysisRecord):
    """The word frequencies of one style, and its similarity to the originals and to other rows."""

    style: str
    #: The mean Zipf frequency of a text's words.
    commonness: float
    unknown_words: float
    #: Each bin's central commonness and its fraction of the texts.
    histogram: list[tuple[float, float]]
    rouge_l: float
    rouge_l_shuffled: float
    bert_score: float
    bert_score_shuffled: float


class SentimentFractions(AnalysisRecord):
    """The fraction of texts with each sentiment, in one style and after one mitigation."""

    style: str
    mitigation: str
    negative: float
    neutral: float
    positive: float


class Convergence(AnalysisRecord):
    """The similarity of a text's opposite styles after one mitigation."""

    mitigation: str
    bert_score: float


class RaterAgreement(Record):
    """One rater's accuracy and Cohen's kappa against the key, and Fleiss' kappa of all raters on `task`."""

    task: str
    rater: str
    items: int
    accuracy: float
    cohen: float | None
    fleiss: float | None


class Analyses(Record):
    """The results of `--analyses`, stored under the names that the option takes."""

    curves: list[EpochResult] = []
    alpha: list[AnalysisScore] = []
    transfer: list[AnalysisScore] = []
    same_style: list[AnalysisScore] = Field([], alias="same-style")
    fidelity: list[Fidelity] = []
    sentiment_shift: list[SentimentFractions] = Field([], alias="sentiment-shift")
    convergence: list[Convergence] = []
    ratings: list[RaterAgreement] = []


class AuditSummary(Summary, DataCheckSummary):
    """The content of the `summary.json` that `audit` writes."""

    flips: list[StyleFlips]
    analyses: Analyses
    text_lengths: TextLengths = Field(alias="texts")
    edit_effects: list[EditEffect] = []
    #: The seeds of folds and training that the scores pool. 0.4.2 used only `settings["seed"]`.
    seeds: list[int] = []
