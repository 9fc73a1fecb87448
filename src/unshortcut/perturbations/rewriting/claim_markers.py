"""Finds, without a model, the changes of names, numbers, negation and certainty in an English rewrite."""

import re

from unshortcut.core.text import extract_numbers, extract_stated_numbers, remove_links
from unshortcut.models.distilled.words import (
    extract_names,
    extract_words,
    get_word_class,
    is_content_word,
    is_modifier,
    is_negation,
)

#: Words that agree in this many initial letters count as forms of one word.
STEM_LENGTH = 4
MIN_RETAINED_FRACTION = 0.5
MIN_NEW_CLAUSE_WORDS = 3
MIN_NEW_CLAUSE_FRACTION = 0.6

_CLAUSE_BOUNDARY_PATTERN = re.compile(r"[,;:.!?]\s|[—–]|\b(?:and|but|which|after|because|while)\b")
_TAG_PATTERN = re.compile(r"[#@]\w+")
_CAPITALIZED_RUN_PATTERN = re.compile(r"[A-Z][a-z]+(?: [A-Z][a-z]+)+")
_MONTH_MAY_PATTERN = re.compile(r"(?<=[a-z\d,] )May\b|\bMay(?= \d)")


def has_new_number(rewrite: str, source: str) -> bool:
    """Whether `rewrite` has digits for a number that `source` does not state."""
    return not extract_numbers(rewrite) <= extract_stated_numbers(source)


def _join_letters(text: str) -> str:
    """Return `text` without separators, in which the parts of a hashtag can be found."""
    return "".join(extract_words(text))


def has_new_name(rewrite: str, source: str) -> bool:
    """Whether `rewrite` names someone or something that `source` does not, even by an acronym."""
    acronyms = set(re.findall(r"[A-Z]{2,}", source.replace(".", "")))

    def remove_expansion(match: re.Match[str]) -> str:
        initials = "".join(word[0] for word in match[0].split())
        return "" if any(acronym in initials for acronym in acronyms) else match[0]

    source_letters = _join_letters(source)
    body = _CAPITALIZED_RUN_PATTERN.sub(remove_expansion, _TAG_PATTERN.sub("", rewrite))
    # Styles add rare words of their own, so rarity is no sign of a name here.
    names = extract_names(body, max_ambiguous_zipf=0)
    return any(
        name[:STEM_LENGTH] not in source_letters and is_content_word(name)
        for name in names - get_word_class("titles")
    )


def has_lost_entities(rewrite: str, source: str) -> bool:
    """Whether `rewrite` leaves out most of the names and numbers of `source`."""
    body = _TAG_PATTERN.sub("", remove_links(source))
    rewrite_letters = _join_letters(rewrite)
    rewrite_numbers = extract_stated_numbers(rewrite)
    is_retained = [name[:STEM_LENGTH] in rewrite_letters for name in extract_names(body)]
    is_retained += [
        number in rewrite_numbers or number in rewrite_letters for number in extract_numbers(body)
    ]
    return len(is_retained) > 1 and sum(is_retained) < MIN_RETAINED_FRACTION * len(is_retained)


def _has_word_of(text: str, *word_classes: str) -> bool:
    words = extract_words(_MONTH_MAY_PATTERN.sub("", text))
    return any(not get_word_class(word_class).isdisjoint(words) for word_class in word_classes)


def has_changed_negation(rewrite: str, source: str) -> bool:
    """Whether one of `rewrite` and `source` is negated and the other has no negation of any kind."""
    is_negated = [any(map(is_negation, extract_words(text))) for text in (source, rewrite)]
    if is_negated[0] == is_negated[1]:
        return False
    return not _has_word_of(rewrite if is_negated[0] else source, "implicit_negations")


def has_lost_hedge(rewrite: str, source: str) -> bool:
    """Whether `source` is hedged, attributed or a question, and `rewrite` states it as a fact."""
    is_question = source.rstrip().endswith("?") and not re.search(r"[.!]\s", source)
    if not (is_question or _has_word_of(source, "hedges", "attributions")):
        return False
    return "?" not in rewrite and not _has_word_of(rewrite, "hedges", "attributions", "implicit_attributions")


def has_new_clause(rewrite: str, source: str) -> bool:
    """Whether a clause of `rewrite` consists mostly of content words that have no form in `source`.

    A change of tone scatters its new words, and an added assertion keeps them together.
    """
    source_letters = _join_letters(source)
    for clause in _CLAUSE_BOUNDARY_PATTERN.split(rewrite):
        words = set(filter(is_content_word, extract_words(clause)))
        new_word_count = sum(word[:STEM_LENGTH] not in source_letters for word in words)
        if new_word_count >= max(MIN_NEW_CLAUSE_WORDS, MIN_NEW_CLAUSE_FRACTION * len(words)):
            return True
    return False


def remove_added_tone(rewrite: str, source: str) -> str:
    """Return `rewrite` without the modifiers that `source` lacks, which an NLI model takes for new facts."""
    source_words = set(extract_words(source))

    def is_added_tone(token: str) -> bool:
        words = extract_words(token)
        return bool(words) and all(is_modifier(word) and word not in source_words for word in words)

    return " ".join(token for token in rewrite.split() if not is_added_tone(token))
