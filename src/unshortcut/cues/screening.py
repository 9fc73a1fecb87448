"""A cue with the result of its association test."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from unshortcut.core.schema.cues import CueLevel, CueResult, PredictiveLevel
from unshortcut.core.text import count_words
from unshortcut.core.types import LABEL_NAMES, SIGNIFICANCE_LEVEL, Ints
from unshortcut.cues.association import FAMILY_COUNT, AssociationTest
from unshortcut.cues.cue import Cue, escape_invisible
from unshortcut.evaluation.folds import Sample

MAX_REPORTED_LEVELS = 10
MAX_REPORTED_TERMS = 8
EXCERPT_COUNT = 2
EXCERPT_CHARACTERS = 260
EXCERPT_CONTEXT_CHARACTERS = 120
#: Under `--no-examples`, a column that has a value of this many words is treated as text.
MIN_TEXT_WORDS = 3


@dataclass(eq=False)
class CueTestResult:
    """The association of `cue` with the label.

    Attributes:
        cue: The tested cue.
        association: The test, which holds the sample that `cue` was measured on.
        p_adjusted: The p-value after correction for every cue tested.
        accuracy: The balanced accuracy of a classifier that sees only `cue`.
        merged_terms: Words and phrases that mark the same rows or the same story.
        story: The story that nearly all rows with this word belong to, if there is one.
    """

    cue: Cue
    association: AssociationTest
    p_adjusted: float
    accuracy: float
    merged_terms: list[str] = field(default_factory=list)
    story: int | None = None

    @property
    def flagged(self) -> bool:
        """Whether the association is both significant and large."""
        return self.p_adjusted <= SIGNIFICANCE_LEVEL and self.association.exceeds_effect_threshold(
            self.cue, self.accuracy
        )

    def get_sides(self, sample: Sample) -> tuple[Ints, tuple[str, str]]:
        """Return the intrinsic-split side of each row of `sample`, a subsample, and the sides' names."""
        cue = self.cue
        codes = self._get_codes(sample)
        if cue.sides is not None:
            return np.array(cue.sides)[codes], cue.side_names or ("first", "second")
        if cue.is_ordered:
            cumulative_fractions = np.cumsum(np.bincount(cue.codes)) / len(cue.codes)
            median_level = np.abs(cumulative_fractions - 0.5).argmin()
            return (codes > median_level).astype(int), ("low", "high")
        return self.predict_labels(sample), ("mostly-real values", "mostly-fake values")

    def predict_labels(self, sample: Sample) -> Ints:
        """Return the label that the cue predicts for each row of `sample`, a subsample of the tested one."""
        real_fractions, fake_fractions = self.association.compute_class_fractions(self.cue)
        level_labels: Ints = (fake_fractions > real_fractions).astype(int)
        return level_labels[self._get_codes(sample)]

    def _get_codes(self, sample: Sample) -> Ints:
        return self.cue.codes[np.searchsorted(self.association.sample.rows, sample.rows)]

    def to_record(self, include_examples: bool) -> CueResult:
        """Return the summary's record, which quotes the user's texts only if `include_examples`."""
        cue = self.cue
        dataset = self.association.sample.dataset
        real_fractions, fake_fractions = self.association.compute_class_fractions(cue)
        level_names = cue.levels if include_examples else _redact_text_levels(cue, dataset.texts)
        levels = [
            CueLevel(level=escape_invisible(name), real=real, fake=fake)
            for name, real, fake in zip(level_names, real_fractions, fake_fractions, strict=True)
        ]
        differences = fake_fractions - real_fractions
        top_index = 1 if cue.is_presence else int(np.abs(differences).argmax())
        predicted_label = int(differences[top_index] > 0)
        top_level = PredictiveLevel(**dict(levels[top_index]), predicted_label=LABEL_NAMES[predicted_label])
        if len(levels) > MAX_REPORTED_LEVELS:
            levels = [levels[index] for index in np.argsort(-np.abs(differences))[:MAX_REPORTED_LEVELS]]
        excerpts = []
        if include_examples and self.flagged:
            rows = np.flatnonzero((cue.codes == top_index) & (dataset.labels == predicted_label))
            excerpts = [
                extract_excerpt(dataset.texts[row], cue.example or "") for row in rows[:EXCERPT_COUNT]
            ]
        fake_count = int(dataset.labels.sum())
        return CueResult(
            name=cue.name,
            kind=cue.kind,
            example=cue.example and escape_invisible(cue.example),
            flagged=self.flagged,
            p_adjusted=self.p_adjusted,
            accuracy=self.accuracy,
            n_fake=fake_count,
            n_real=len(dataset) - fake_count,
            merged_terms=[escape_invisible(term) for term in self.merged_terms[:MAX_REPORTED_TERMS]],
            top_level=top_level,
            distribution=levels,
            excerpts=excerpts,
            is_story=self.story is not None,
        )


def _redact_text_levels(cue: Cue, texts: Sequence[str]) -> Sequence[str]:
    """Replace the values of a column that holds text, such as titles, with numbers."""
    if cue.kind != "column" or cue.is_ordered:
        return cue.levels
    has_phrases = any(count_words(level) >= MIN_TEXT_WORDS for level in cue.levels)
    if not has_phrases and set(cue.levels).isdisjoint(map(str.casefold, texts)):
        return cue.levels
    return [f"value {index + 1}" for index in range(len(cue.levels))]


def extract_excerpt(text: str, term: str = "") -> str:
    """Return a part of `text` around the first occurrence of `term`, or else its start."""
    start = max(0, text.lower().find(term.lower()) - EXCERPT_CONTEXT_CHARACTERS)
    end = start + EXCERPT_CHARACTERS
    prefix = "…" if start else ""
    suffix = "…" if end < len(text) else ""
    return prefix + text[start:end] + suffix


def screen_cues(cues: Sequence[Cue], association: AssociationTest) -> list[CueTestResult]:
    """Test `cues` as one family with `association`, correcting for every split of every cue."""
    tests = [association.compute_p_value(cue) for cue in cues]
    correction = FAMILY_COUNT * sum(split_count > 0 for _, split_count in tests)
    return [
        CueTestResult(
            cue,
            association,
            p_adjusted=min(1.0, p_value * max(1, split_count * correction)),
            accuracy=association.compute_accuracy(cue),
        )
        for cue, (p_value, split_count) in zip(cues, tests, strict=True)
    ]


def rank_cues(results: Iterable[CueTestResult]) -> list[CueTestResult]:
    """Return `results` with the flagged cues first, each part by decreasing accuracy."""
    return sorted(results, key=lambda result: (not result.flagged, -result.accuracy))
