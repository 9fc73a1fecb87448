"""Selects the rows that an audit restyles, and the part of each text."""

from dataclasses import dataclass

import numpy as np

from unshortcut.core.schema.base import LlmSampling
from unshortcut.core.text import count_words, remove_links, split_into_chunks, split_sentences, truncate_text
from unshortcut.core.types import Ints
from unshortcut.evaluation.folds import Sample
from unshortcut.experiments.session import Session
from unshortcut.perturbations.rewriting.rewriter import WORDS_PER_CHUNK

MIN_PREFIX_WORDS = 60
MAX_PREFIX_WORDS = 100
#: A local model's default sample has about WORD_BUDGET words, and MIN_ROWS to MAX_ROWS rows.
WORD_BUDGET = 2500
OVERHEAD_WORDS_PER_ROW = 8
MIN_ROWS = 128
MAX_ROWS = 400
SERVER_ROWS = 400
#: An attack that keeps fewer than MIN_KEPT_ROWS takes up to MAX_RESERVE_ROWS more.
MIN_KEPT_ROWS = 100
MAX_RESERVE_ROWS = 32
#: Under a user's split, the fractions of the sample that train, validate and test.
PART_FRACTIONS = (0.45, 0.1, 0.45)


@dataclass(frozen=True)
class TextWindow:
    """The prefix of a text that an attack uses: at most `max_words` words, or the whole text for None.

    With `min_words`, a text over `max_words` ends at the first sentence boundary after that many words.
    """

    max_words: int | None = None
    min_words: int | None = None

    @property
    def chunk_words(self) -> int:
        """The number of words per LLM call. An explicit `--lead` is rewritten in one call."""
        if self.max_words is None or self.min_words:
            return WORDS_PER_CHUNK
        return max(self.max_words, WORDS_PER_CHUNK)

    def truncate(self, text: str) -> str:
        """Return the prefix of `text`, on one line and without links unless there is no limit."""
        if self.max_words is None:
            return text
        prefix = truncate_text(text, self.max_words)
        if self.min_words is None or not is_truncated(text, prefix):
            return prefix
        prefix = ""
        # truncate_text keeps at least a third of its limit.
        for sentence in split_sentences(truncate_text(text, 3 * self.max_words)):
            for chunk in split_into_chunks(sentence, self.max_words - self.min_words):
                if count_words(prefix) >= self.min_words:
                    return prefix.rstrip(", ")
                prefix += chunk
        return prefix


def is_truncated(text: str, prefix: str) -> bool:
    """Return whether `prefix` lacks any word of `text`, not counting links."""
    return count_words(prefix) < count_words(remove_links(text))


@dataclass(frozen=True, eq=False)
class AttackSample:
    """The rows of an attack, and the `window` on their texts."""

    sample: Sample
    window: TextWindow
    #: The rows from which `sample` may be extended, and their order. None if its size is fixed.
    reserve: tuple[Sample, Ints] | None = None

    def extend(self, kept_count: int = 0) -> Sample:
        """Return the sample with enough further rows for an attack that kept only `kept_count`."""
        shortfall = MIN_KEPT_ROWS - kept_count
        if self.reserve is None or shortfall <= 0:
            return self.sample
        pool, priority = self.reserve
        return pool.subsample(len(self.sample) + min(MAX_RESERVE_ROWS, 2 * shortfall + 4), priority)

    def list_prefixes(self, sample: Sample) -> list[str]:
        """Return the prefix of each text of `sample`."""
        return [self.window.truncate(text) for text in sample.dataset.texts]

    def summarize(self) -> LlmSampling:
        """Return the number of rows, and how many of them are truncated."""
        truncated = map(is_truncated, self.sample.dataset.texts, self.list_prefixes(self.sample))
        return LlmSampling(rows=len(self.sample), lead_words=self.window.max_words, cut=sum(truncated))


def select_llm_sample(pool: Sample, session: Session) -> AttackSample:
    """Return the rows of `pool` that the LLM of `session` restyles, by `--sample` and `--lead`."""
    window = _create_window(session)
    size = session.config.sample or session.preset.sample
    if size == "all":
        return AttackSample(pool, window)
    prefixes = [window.truncate(text) for text in pool.dataset.texts]
    # An LLM completes a broken sentence by inventing, so rows whose prefix ends a sentence come first.
    is_broken = [
        is_truncated(text, prefix) and prefix.rstrip("\"'”’)")[-1:] not in ".!?"
        for text, prefix in zip(pool.dataset.texts, prefixes, strict=True)
    ]
    priority = pool.priority + np.array(is_broken) * (pool.priority.max() + 1)
    reserve = (pool, priority) if size is None and pool.dataset.parts is None else None
    if size is None:
        size = SERVER_ROWS if session.config.llm_url else _compute_local_size(prefixes, priority)
    return AttackSample(pool.subsample(size, priority, PART_FRACTIONS), window, reserve)


def select_precomputed_sample(pool: Sample, session: Session) -> AttackSample:
    """Return the rows of an attack that needs no LLM: all of `pool`, whole, unless `session` limits them."""
    sample = select_llm_sample(pool, session).sample if session.config.sample else pool
    return AttackSample(sample, _create_window(session) if session.config.lead else TextWindow())


def _create_window(session: Session) -> TextWindow:
    max_words = session.config.lead or session.preset.lead
    if max_words is None:
        return TextWindow(MAX_PREFIX_WORDS, MIN_PREFIX_WORDS)
    return TextWindow() if max_words == "all" else TextWindow(max_words)


def _compute_local_size(prefixes: list[str], priority: Ints) -> int:
    mean_words = np.mean([count_words(prefixes[row]) for row in np.argsort(priority)[:MAX_ROWS]])
    return int(np.clip(WORD_BUDGET / (mean_words + OVERHEAD_WORDS_PER_ROW), MIN_ROWS, MAX_ROWS))
