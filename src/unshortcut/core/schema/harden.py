"""The summary of `harden`."""

from pydantic import Field

from unshortcut.core.schema.base import Record, Summary

#: The `shortcut` of the scores on rewrites of held-out rows.
RESTYLED = "restyled"


class ModelDescription(Record):
    """The saved model and its training.

    Attributes:
        encoder: The checkpoint. A words-only model uses only its tokenizer.
        threshold: The P(fake) from which a text is predicted fake.
        prevalence: The fraction of fakes that P(fake) assumes.
        rows: The number of training rows.
        rewritten_rows: How many of them had a rewrite as a view.
        rewrite_skip_reason: Why none had.
        corrected_cues: The natural cues that training countered.
        preprocessor_styles: The SMF rewrites that precede the model.
        max_tokens: The number of tokens that the encoder reads, or None without one.
        has_word_features: Whether the model also reads every token of a text.
        is_fine_tuned: Whether the encoder was trained too.
        unscored_reason: Why no held-out rows were scored.
        subject_only: Whether the encoder reads only content words. Only formats 2 and 3 can.
        style_tie: The fraction of the label's variance that style explains. Only format 3 measured it.
    """

    encoder: str
    threshold: float
    prevalence: float
    rows: int
    rewritten_rows: int = Field(validation_alias="viewed", serialization_alias="viewed")
    rewrite_skip_reason: str | None = Field(validation_alias="without_llm", serialization_alias="without_llm")
    corrected_cues: list[str] = Field(validation_alias="evened_cues", serialization_alias="evened_cues")
    preprocessor_styles: list[str] | None = Field(validation_alias="front", serialization_alias="front")
    max_tokens: int | None = None
    has_word_features: bool = False
    is_fine_tuned: bool = False
    unscored_reason: str | None = None
    subject_only: bool = False
    style_tie: float | None = None


class HardenSummary(Summary):
    """The content of the `summary.json` that `harden` writes."""

    model: ModelDescription
