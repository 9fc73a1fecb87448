"""Reduces a small model's rewrite to those of its local edits that leave the claim intact.

The rewrite is aligned with its source word by word. An edit is applied if it adds or removes only
tone, or replaces a few words by a phrase of similar meaning. Elsewhere the source's words stay.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise

from unshortcut.core.step import Runner
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.distilled.words import (
    extract_names,
    extract_words,
    get_match_key,
    get_word_class,
    is_content_word,
    is_modifier,
)
from unshortcut.models.encoders import MINILM
from unshortcut.perturbations.rewriting.faithfulness import compute_similarities

MAX_REPLACED_WORDS = 3
MAX_ADDED_TOKENS = 5
MIN_PHRASE_SIMILARITY = 0.45

_COPULAS = frozenset(("is", "are", "was", "were"))


@dataclass
class Span:
    """Aligned whitespace-separated tokens of a source and of its rewrite."""

    source_tokens: list[str]
    rewrite_tokens: list[str]
    is_edit: bool
    is_accepted: bool = True

    def get_changed_phrases(self) -> tuple[list[str], list[str]]:
        """Return the content words that only the source has, and those that only the rewrite has."""
        source_words = _extract_content_words(self.source_tokens)
        rewrite_words = _extract_content_words(self.rewrite_tokens)
        return _subtract_words(source_words, rewrite_words), _subtract_words(rewrite_words, source_words)


def _extract_content_words(tokens: Sequence[str]) -> list[str]:
    return [word for word in extract_words(" ".join(tokens)) if is_content_word(word)]


def _subtract_words(words: Sequence[str], others: Sequence[str]) -> list[str]:
    surplus = Counter(map(get_match_key, words)) - Counter(map(get_match_key, others))
    return [word for word in words if get_match_key(word) in surplus]


def _normalize_token(token: str) -> str:
    return ("".join(extract_words(token)) + "?" * ("?" in token)) or token


def align_tokens(source: str, rewrite: str) -> list[Span]:
    """Split `source` and `rewrite` into alternating equal and edited spans.

    Edits that only function words separate depend on each other, so they form one span.
    """
    source_tokens = source.split()
    rewrite_tokens = rewrite.split()
    matcher = SequenceMatcher(
        None, list(map(_normalize_token, source_tokens)), list(map(_normalize_token, rewrite_tokens)), False
    )
    spans: list[Span] = []
    for operation, source_start, source_end, rewrite_start, rewrite_end in matcher.get_opcodes():
        tokens = source_tokens[source_start:source_end]
        is_edit = operation != "equal" or not _extract_content_words(tokens)
        if not (is_edit and spans and spans[-1].is_edit):
            spans.append(Span([], [], is_edit))
        spans[-1].source_tokens += tokens
        spans[-1].rewrite_tokens += rewrite_tokens[rewrite_start:rewrite_end]
    return spans


def _removes_protected_word(span: Span, source: str, is_last: bool) -> bool:
    """Whether `span` drops a name, or a modifier that is the claim itself, as in "the drug is useless"."""
    words = extract_words(" ".join(token for token in span.source_tokens if not is_last or token[0] != "#"))
    protected = extract_names(source)
    bigrams = pairwise(extract_words(source))
    protected.update(word for verb, word in bigrams if verb in _COPULAS and is_modifier(word))
    dropped = _subtract_words(words, extract_words(" ".join(span.rewrite_tokens)))
    return not protected.isdisjoint(map(get_match_key, dropped))


def _is_local_edit(span: Span, source: str, is_last: bool) -> bool:
    """Whether `span` keeps the names, numbers and claim words of `source`, and replaces few words."""
    removed, added = span.get_changed_phrases()
    if is_last and not added and all(token[0] in "#@" for token in span.source_tokens):
        removed = []
    rewrite_words = extract_words(" ".join(span.rewrite_tokens))
    source_words = set(extract_words(source))
    if any(word.isdigit() or get_match_key(word).startswith("<") for word in removed + added):
        return False
    if source_words.intersection(added) or _removes_protected_word(span, source, is_last):
        return False
    if ("?" in "".join(span.source_tokens)) != ("?" in "".join(span.rewrite_tokens)):
        return False
    if len(span.rewrite_tokens) - len(span.source_tokens) > MAX_ADDED_TOKENS:
        return False
    if removed or added:
        return 0 < len(removed) <= MAX_REPLACED_WORDS and 0 < len(added) <= len(removed) + 1
    # A rewrite that the model abandoned ends in mid-phrase.
    if is_last and rewrite_words and rewrite_words[-1] in get_word_class("function_words"):
        return False
    modifiers = [word for word in rewrite_words if is_modifier(word)]
    return len(modifiers) == len(set(modifiers))


def _join_spans(spans: Sequence[Span]) -> str:
    """Join the accepted spans' rewrites. Beside a rejected edit, the source's punctuation stays."""
    tokens: list[str] = []
    for index, span in enumerate(spans):
        span_tokens = list(span.rewrite_tokens if span.is_accepted else span.source_tokens)
        if not span.is_edit:
            if index and not spans[index - 1].is_accepted:
                span_tokens[0] = span.source_tokens[0]
            if index + 1 < len(spans) and not spans[index + 1].is_accepted:
                span_tokens[-1] = span.source_tokens[-1]
        tokens += span_tokens
    return " ".join(tokens)


def apply_safe_edits(sources: Sequence[str], rewrites: Sequence[str], runner: Runner) -> list[str]:
    """Return each of `sources` with the safe edits of its item in `rewrites`. `runner` embeds phrases."""
    alignments = [align_tokens(source, rewrite) for source, rewrite in zip(sources, rewrites, strict=True)]
    substitutions = []
    phrase_pairs = []
    for source, spans in zip(sources, alignments, strict=True):
        for span in spans:
            if not span.is_edit:
                continue
            span.is_accepted = _is_local_edit(span, source, span is spans[-1])
            removed, added = span.get_changed_phrases()
            if span.is_accepted and added:
                substitutions.append(span)
                phrase_pairs.append((" ".join(removed), " ".join(added)))
    similarities = compute_similarities(phrase_pairs, Checkpoint(MINILM), runner)
    for span, similarity in zip(substitutions, similarities, strict=True):
        span.is_accepted = similarity >= MIN_PHRASE_SIMILARITY
    return [_join_spans(spans) for spans in alignments]
