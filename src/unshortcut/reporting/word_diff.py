"""Marks the words that differ between a text and its variant."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

from unshortcut.core.text import UNSPACED

#: Of a long unchanged run, only this many words are shown at each end.
CONTEXT_WORDS = 20
ELLIPSIS = "… "

_WORD_WITH_SPACE = re.compile(rf"(?:[{UNSPACED}]|[^\s{UNSPACED}]+)\s*")


@dataclass(frozen=True)
class Span:
    """Consecutive whole words of one text."""

    text: str
    is_changed: bool


def compute_word_diff(original: str, variant: str) -> tuple[list[Span], list[Span]]:
    """Return the spans of `original` and of `variant`, with the middle of long unchanged runs elided."""
    original_words = _WORD_WITH_SPACE.findall(original)
    variant_words = _WORD_WITH_SPACE.findall(variant)
    matcher = SequenceMatcher(
        a=[word.rstrip() for word in original_words], b=[word.rstrip() for word in variant_words]
    )
    original_spans = []
    variant_spans = []
    for operation, original_start, original_end, variant_start, variant_end in matcher.get_opcodes():
        is_changed = operation != "equal"
        original_spans += _build_spans(original_words[original_start:original_end], is_changed)
        variant_spans += _build_spans(variant_words[variant_start:variant_end], is_changed)
    return original_spans, variant_spans


def _build_spans(words: list[str], is_changed: bool) -> list[Span]:
    if not is_changed and len(words) > 3 * CONTEXT_WORDS:
        words = [*words[:CONTEXT_WORDS], ELLIPSIS, *words[-CONTEXT_WORDS:]]
    return [Span("".join(words), is_changed)] if words else []
