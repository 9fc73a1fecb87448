"""Tags: cues that stand apart from the sentence, such as a dateline, whose deletion keeps the claim."""

import re
from collections.abc import Sequence

from unshortcut.core.text import LINK
from unshortcut.cues.cue import Cue

#: A cue is a tag if this fraction of the texts that have it have it only in a detached segment.
MIN_DETACHED_FRACTION = 0.8
_DASH = r"\s(?:--?|[–—|])\s"
_PREFIX = re.compile(rf"^(?:\S+\s+){{0,5}}?\S{{1,40}}?(?:{_DASH}|:\s|：)")
_SUFFIX = re.compile(rf"{_DASH}\S+(?:\s\S+){{0,3}}\s*$")
_INLINE = re.compile(rf"{LINK.pattern}|(?<!\w)[#@]\w+|[(\[【][^()\[\]【】\n]{{1,40}}[)\]】]")


def remove_tag(cue: Cue, texts: Sequence[str]) -> dict[str, str]:
    """Map each of `texts` that has `cue` to the text without it. Empty unless `cue` is a tag."""
    pattern = cue.pattern
    if pattern is None:
        return {}
    remainders = {text: _remove_segments(pattern, text) for text in texts if pattern.search(text)}
    removals = {
        text: remainder
        for text, remainder in remainders.items()
        if remainder and not pattern.search(remainder)
    }
    return removals if len(removals) >= MIN_DETACHED_FRACTION * len(remainders) else {}


def is_hashtag_or_mention(cue: Cue) -> bool:
    """Return whether `cue` is a hashtag or a mention, which often names the topic."""
    return bool(re.search("[#@]", cue.example or ""))


def _remove_segments(pattern: re.Pattern[str], text: str) -> str:
    for segment in (_PREFIX, _SUFFIX, _INLINE):
        text = segment.sub(lambda match: "" if pattern.search(match[0]) else match[0], text)
    return text.strip()
