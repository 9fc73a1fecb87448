"""Explains a score by occlusion: each word, or each sentence of a long text, is deleted in turn."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from unshortcut.core.text import UNSPACED, split_sentences
from unshortcut.core.types import Floats

MAX_SEGMENTS = 60
MAX_NAMED_SEGMENTS = 3
MAX_QUOTED_CHARACTERS = 200
_WORD = re.compile(rf"[{UNSPACED}]\s*|[^\s{UNSPACED}]+\s*")


def split_segments(text: str) -> list[str]:
    """Split `text` into at most `MAX_SEGMENTS` words, sentences or runs of them."""
    segments = _WORD.findall(text)
    if len(segments) > MAX_SEGMENTS and len(sentences := list(split_sentences(text))) > 1:
        segments = sentences
    run_length = math.ceil(len(segments) / MAX_SEGMENTS) or 1
    return ["".join(segments[start : start + run_length]) for start in range(0, len(segments), run_length)]


def explain_score(
    text: str, p_fake: float, is_fake: bool, predict_proba: Callable[[Sequence[str]], Floats]
) -> str:
    """Name the segments of `text` that moved `p_fake` most towards the prediction `is_fake`.

    Each is followed by its effect: `p_fake` minus what `predict_proba` gives without any occurrence of it.
    """
    segments = split_segments(text)
    names = list(dict.fromkeys(segment.strip() for segment in segments))
    occluded_texts = [
        "".join(segment for segment in segments if segment.strip() != name).strip() for name in names
    ]
    effects = p_fake - predict_proba(occluded_texts)
    support = effects if is_fake else -effects
    return "; ".join(
        f"“{_shorten_segment(names[index])}” ({effects[index]:+.2g})"
        for index in np.argsort(-support, kind="stable")[:MAX_NAMED_SEGMENTS]
        if support[index] > 0
    )


def _shorten_segment(segment: str) -> str:
    return segment if len(segment) <= MAX_QUOTED_CHARACTERS else f"{segment[:MAX_QUOTED_CHARACTERS]}…"
