"""The English word classes that guided decoding and the faithfulness check share."""

import functools
import re

from unshortcut.core.resources import load_resource

#: Runs of letters and runs of digits are separate words, so that COVID19 and COVID-19 agree.
WORD_PATTERN = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?|\d+")
#: Below this Zipf frequency (once in a million words), a word is taken for a name or a term.
RARE_WORD_ZIPF = 3.0
#: With this fraction of capitalised words, a text is a headline and its capitals mark no names.
TITLE_CASE_FRACTION = 0.7

_SENTENCE_START_PATTERN = re.compile(r"(?:\A|[.!?:\n\"“(\[—–-]|\s')[\s'\"“‘]*\Z")


@functools.cache
def get_word_class(name: str) -> frozenset[str]:
    """Return the words of the list `name` in `claim_words.toml`."""
    return frozenset(load_resource("rewriter/claim_words")[name].split())


@functools.cache
def get_style_words(style: str) -> frozenset[str]:
    """Return the words that `style` adds in the training corpus."""
    return frozenset(load_resource("rewriter/style_words").get(style, "").split())


def extract_words(text: str) -> list[str]:
    """Return the words of `text` in lower case."""
    return WORD_PATTERN.findall(text.replace("’", "'").lower())


def is_negation(word: str) -> bool:
    """Whether the lower-case `word` is an explicit negation."""
    return word.endswith("n't") or word in get_word_class("negations")


def is_modifier(word: str) -> bool:
    """Whether the lower-case `word` carries tone and no fact, such as "dismal" or "lol"."""
    is_tone_word = word in get_style_words("modifiers") or word in get_word_class("fillers")
    return is_tone_word and not get_match_key(word).startswith("<")


def is_content_word(word: str) -> bool:
    """Whether the lower-case `word` is neither a function word nor a modifier."""
    return word not in get_word_class("function_words") and not is_modifier(word)


def get_match_key(word: str) -> str:
    """Return the key that `word` shares with its substitutes. A class of claim words is `<its name>`."""
    if is_negation(word):
        return "<negations>"
    for word_class in ("hedges", "attributions"):
        if word in get_word_class(word_class):
            return f"<{word_class}>"
    return word.removesuffix("'s")


def is_sentence_start(preceding_text: str) -> bool:
    """Whether a capital letter after `preceding_text` can be due to its position alone."""
    return bool(_SENTENCE_START_PATTERN.search(preceding_text[-8:]))


def get_zipf_frequency(word: str) -> float:
    """Return the base-10 logarithm of the occurrences of `word` in a billion English words."""
    from wordfreq import zipf_frequency

    return zipf_frequency(word, "en")


def extract_names(text: str, max_ambiguous_zipf: float = RARE_WORD_ZIPF) -> set[str]:
    """Return, in lower case, the words of `text` whose capital letter marks a name.

    A word that opens a sentence, is in capitals or is in a headline must be rarer than `max_ambiguous_zipf`.
    """
    matches = list(WORD_PATTERN.finditer(text.replace("’", "'")))
    capitalized = [match for match in matches if match[0][0].isupper()]
    is_title_case = len(capitalized) > TITLE_CASE_FRACTION * len(matches)
    names = set()
    for match in capitalized:
        word = match[0].lower().removesuffix("'s")
        is_ambiguous = is_title_case or match[0].isupper() or is_sentence_start(text[: match.start()])
        if len(word) < 2 or word.startswith("i'") or word in get_word_class("function_words"):
            continue
        if not is_ambiguous or get_zipf_frequency(word) < max_ambiguous_zipf:
            names.add(word)
    return names
