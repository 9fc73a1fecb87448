"""Surface features of a text: its length, links, marks and character classes."""

import re
from collections.abc import Iterator

import numpy as np

from unshortcut.core.dataset import Dataset
from unshortcut.core.text import LINK, count_words
from unshortcut.cues.cue import CUE_EXTRACTORS, Cue, create_binned_cue, create_presence_cue

#: Character classes are counted in this many characters at the start of a text.
MAX_CHARACTERS = 2000

#: Each name's pattern and example.
_MARKS = {
    "mentions": (re.compile(r"(?<!\w)@\w"), "@name"),
    "hashtags": (re.compile(r"(?<![\w&])#\w"), "#tag"),
    "exclamation marks": (re.compile("[!！]"), "!"),
    "question marks": (re.compile("[?？]"), "?"),
    "emoji": (re.compile("[\u2600-\u27bf\U0001f300-\U0001faff]"), "emoji"),
    "line breaks": (re.compile("\n"), "a line break"),
    "double spaces": (re.compile(r"\S  +\S"), "two spaces in a row"),
}
#: Traces of scraping. Most datasets have none, so these are tested only where they occur.
_SCRAPING_MARKS = {
    "missing apostrophes": (re.compile(r"n t\b|[a-z] (?:s|ll|ve) "), "don t"),
    "special spaces": (re.compile("[\t\x85\xa0\u2000-\u200a\u202f]"), "a tab or a non-breaking space"),
}
_PUNCTUATION = re.compile(r"[^\w\s]")


@CUE_EXTRACTORS.register("surface")
def extract_surface_cues(dataset: Dataset) -> Iterator[Cue]:
    """Yield the surface features of the texts of `dataset`."""
    texts = dataset.texts
    yield create_binned_cue("length", "shape", np.array([count_words(text) for text in texts]), " words")
    unlinked_texts = [LINK.sub("", text) for text in texts]
    has_link = [len(unlinked) < len(text) for unlinked, text in zip(unlinked_texts, texts, strict=True)]
    yield create_presence_cue("links", "shape", has_link, "https://…", LINK)
    for name, (pattern, example) in (_MARKS | _SCRAPING_MARKS).items():
        is_present = [bool(pattern.search(text)) for text in unlinked_texts]
        if name in _MARKS or any(is_present):
            yield create_presence_cue(name, "shape", is_present, example, pattern)
    prefixes = [text[:MAX_CHARACTERS] for text in unlinked_texts]
    character_counts = {
        "digits": [sum(map(str.isdigit, prefix)) for prefix in prefixes],
        "capitals": [sum(map(str.isupper, prefix)) for prefix in prefixes],
        "punctuation": [len(_PUNCTUATION.findall(prefix)) for prefix in prefixes],
    }
    lengths = np.array([max(1, len(prefix)) for prefix in prefixes])
    for name, counts in character_counts.items():
        yield create_binned_cue(name, "shape", 100 * np.array(counts) / lengths, "%")
