"""Reduces two long versions of a text to the part in which they differ."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from unshortcut.core.text import UNSPACED

CONTEXT_WORDS = 25
MAX_EXCERPT_WORDS = 120
_WORD_WITH_SPACE = re.compile(rf"(?:[{UNSPACED}]|[^\s{UNSPACED}]{{1,300}})\s*")


def excerpt_difference(original: str, variant: str) -> tuple[str, str]:
    """Return excerpts of `original` and `variant` that contain their first difference and split no word."""
    original_words = _WORD_WITH_SPACE.findall(original)
    variant_words = _WORD_WITH_SPACE.findall(variant)
    if max(len(original_words), len(variant_words)) <= MAX_EXCERPT_WORDS:
        return original, variant
    prefix_length = _count_equal_words(original_words, variant_words)
    suffix_length = _count_equal_words(
        reversed(original_words[prefix_length:]), reversed(variant_words[prefix_length:])
    )
    start = max(0, prefix_length - CONTEXT_WORDS)
    omitted_suffix = max(0, suffix_length - CONTEXT_WORDS)
    return _join_excerpt(original_words, start, omitted_suffix), _join_excerpt(
        variant_words, start, omitted_suffix
    )


def _count_equal_words(first: Iterable[str], second: Iterable[str]) -> int:
    return len(list(takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))))


def _join_excerpt(words: Sequence[str], start: int, omitted_suffix: int) -> str:
    stop = min(len(words) - omitted_suffix, start + MAX_EXCERPT_WORDS)
    opening = "… " if start else ""
    closing = " …" if stop < len(words) else ""
    return opening + "".join(words[start:stop]).rstrip() + closing
