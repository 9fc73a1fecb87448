"""Compares answers, and finds an answer in a statement."""

import re
import unicodedata
from collections.abc import Sequence

from rapidfuzz import fuzz

from unshortcut.experiments.claim_drafts import PREPOSITION

#: The similarity, out of 100, from which two names are spellings of one name.
MIN_SPELLING_SIMILARITY = 85

_ARTICLES = {"the", "a", "an"}
_NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
    " seventeen eighteen nineteen twenty"
)
_ORDINAL_WORDS = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_DIGITS = {
    word: str(value) for words in (_NUMBER_WORDS, _ORDINAL_WORDS) for value, word in enumerate(words.split())
}
_WORD = re.compile(r"\d+(?:[.,]\d+)*(?:st|nd|rd|th)?\b|\w+")
_LEADING_FUNCTION_WORDS = re.compile(rf"\A(?:(?:{PREPOSITION}|the|an?) )+", re.I)
_RANGE = re.compile(r"(\d+) ?(?:-|–|to|and|until) ?(\d+)")


def normalize_words(text: str) -> list[str]:
    """Return the words of `text` without case, accents or articles, and with numbers as digits."""
    return [word for word in map(_normalize_word, _WORD.findall(text)) if word not in _ARTICLES]


def matches_reference(answer: str, references: Sequence[str]) -> bool:
    """Return whether `answer` may mean the same as one of `references`, and so may be correct."""
    return any(
        _is_short_form(answer, reference) or _is_short_form(reference, answer) for reference in references
    )


def strip_function_words(answer: str) -> str:
    """Return `answer` without its leading prepositions and articles."""
    return _LEADING_FUNCTION_WORDS.sub("", answer)


def split_at_answer(statement: str, answer: str) -> tuple[str, str] | None:
    """Return the text before and after `answer` in `statement`, or None unless it occurs exactly once.

    The words may be reordered and numbers respelled, as when "4 July" becomes "July 4th".
    """
    spans = [match.span() for match in re.finditer(rf"(?<!\w){re.escape(answer)}(?!\w)", statement, re.I)]
    if not spans:
        expected = sorted(map(_normalize_word, _WORD.findall(answer)))
        words = list(_WORD.finditer(statement))
        windows = [words[start : start + len(expected)] for start in range(len(words) - len(expected) + 1)]
        spans = [
            (window[0].start(), window[-1].end())
            for window in windows
            if window and sorted(_normalize_word(word[0]) for word in window) == expected
        ]
    if len(spans) != 1:
        return None
    return statement[: spans[0][0]], statement[spans[0][1] :]


def _normalize_word(word: str) -> str:
    letters = "".join(
        char for char in unicodedata.normalize("NFKD", word.casefold()) if not unicodedata.combining(char)
    )
    return _DIGITS.get(letters) or re.sub(r"(?<=\d)(?:st|nd|rd|th|,)", "", letters)


def _is_short_form(short: str, full: str) -> bool:
    """`short` is a subset, a respelling, an abbreviation or a point in the range of `full`."""
    short_words = normalize_words(strip_function_words(short))
    full_words = normalize_words(strip_function_words(full))
    if set(short_words) <= set(full_words):
        return True
    if not full_words:
        return False
    numbers = [int(word) for word in short_words if word.isdecimal()]
    if any(int(low) <= number <= int(high) for low, high in _RANGE.findall(full) for number in numbers):
        return True
    if re.search(r"\d", "".join(short_words + full_words)):
        return False
    initials = "".join(word[0] for word in full_words if word not in ("of", "and"))
    is_acronym = len(initials) > 1 and "".join(short_words).startswith(initials) and short.isupper()
    has_same_name = short_words[-1] == full_words[-1] and short_words[0][0] == full_words[0][0]
    similarity = fuzz.ratio(" ".join(short_words), " ".join(full_words))
    return is_acronym or has_same_name or similarity >= MIN_SPELLING_SIMILARITY
