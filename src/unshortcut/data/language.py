"""Detects whether texts are in English, the language of the default indicators and prompts."""

import re
from collections.abc import Sequence

from unshortcut.core.text import LINK, UNSPACED

MIN_FUNCTION_WORD_FRACTION = 0.11
MIN_DICTIONARY_WORD_FRACTION = 0.75
_SAMPLE_TEXTS = 500
_SAMPLE_CHARACTERS = 300
_FUNCTION_WORDS = set(
    "the of and to is that for with was are this it have has from by be at not you they".split()
)
_TOKEN = re.compile(rf"[{UNSPACED}]|[^\W\d_{UNSPACED}]+")
_HASHTAG_OR_MENTION = re.compile(r"[#@]\w+")


def is_english(texts: Sequence[str]) -> bool:
    """Return whether an evenly spaced sample of `texts` is mostly English."""
    stride = max(1, len(texts) // _SAMPLE_TEXTS)
    sample = " ".join(text[:_SAMPLE_CHARACTERS] for text in texts[::stride])
    words = _TOKEN.findall(_HASHTAG_OR_MENTION.sub("", LINK.sub("", sample)).lower())
    if sum(word in _FUNCTION_WORDS for word in words) >= MIN_FUNCTION_WORD_FRACTION * len(words):
        return True
    from wordfreq import get_frequency_dict

    # Headlines and keyword lists have few function words, but their other words are still English.
    dictionary = get_frequency_dict("en", "small")
    return sum(word in dictionary for word in words) >= MIN_DICTIONARY_WORD_FRACTION * len(words)
