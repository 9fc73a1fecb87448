"""Normalises label values, and maps label words to classes."""

import re
import unicodedata

from unshortcut.core.resources import load_resource

VOCABULARY = load_resource("vocabulary")


def normalize_label(value: object) -> str:
    """Return `value` in lowercase with single spaces, and a whole number such as 1.0 as "1"."""
    text = " ".join(unicodedata.normalize("NFKC", str(value)).casefold().split())
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def get_label_class(word: str) -> int | None:
    """Return 1 if the normalised `word` means fake, 0 if it means real, and None otherwise."""
    phrase = re.sub(r"[-_]", " ", word)
    if phrase in VOCABULARY["fake"]:
        return 1
    return 0 if phrase in VOCABULARY["real"] else None
