"""An index of the texts that contain each word, two-word phrase and mark."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse

from unshortcut.core.text import LINK, UNSPACED
from unshortcut.core.types import Ints
from unshortcut.cues.cue import Cue, create_presence_cue, escape_invisible

WORD_PREFIX = "word:"
MIN_TEXTS_PER_TERM = 5
# A bracketed word is one token, because source tags are written that way.
_TOKEN = re.compile(
    rf"[(\[]\w{{2,20}}[)\]]|[{UNSPACED}]|[#@]?[^\W{UNSPACED}]{{1,40}}(?:['’][a-z]{{1,2}}\b)?|[^\w\s]"
)


@dataclass(frozen=True)
class NgramIndex:
    """The unigrams and bigrams of `texts`.

    Attributes:
        texts: The indexed texts.
        vocabulary: The distinct tokens.
        terms: Indices into `vocabulary`, with shape (term, 2). A unigram's second index is -1.
        presence: Zeros and ones, with shape (text, term).
    """

    texts: Sequence[str]
    vocabulary: Sequence[str]
    terms: Ints
    presence: sparse.csc_array

    def get_tokens(self, term: int) -> list[str]:
        """Return the one or two tokens of the term with index `term`."""
        return [self.vocabulary[token] for token in self.terms[term] if token >= 0]

    def is_fragment(self, term: int) -> bool:
        """Return whether `term` has a part of a word, such as the "U" of "U.S." or a vowel sign."""
        return any(
            re.fullmatch("[b-hj-z]", token) or unicodedata.category(token[0]) in ("Mn", "Mc")
            for token in self.get_tokens(term)
        )

    def create_cue(self, term: int) -> Cue:
        """Return the presence of `term` as a cue, spelled as in the first text that contains it."""
        is_present = self.presence[:, [term]].toarray().ravel()
        tokens = self.get_tokens(term)
        first_text = self.texts[int(is_present.argmax())]
        phrase = r"\s*".join(map(re.escape, tokens))
        pattern = re.compile(rf"(?<!\w){phrase}(?!\w)", re.IGNORECASE)
        if not pattern.search(first_text):  # marks and unspaced scripts have no word boundaries
            pattern = re.compile(phrase, re.IGNORECASE)
        match = pattern.search(first_text)
        example = " ".join(match[0].split() if match else tokens)
        name = WORD_PREFIX + escape_invisible(example.lower())
        return create_presence_cue(name, "word", is_present, example, pattern)


def index_ngrams(texts: Sequence[str]) -> NgramIndex:
    """Index the terms that occur in at least `MIN_TEXTS_PER_TERM` of `texts`, ignoring case and links."""
    tokens = [_TOKEN.findall(LINK.sub("", text).lower()) for text in texts]
    token_rows = np.repeat(np.arange(len(texts)), [len(row) for row in tokens])
    all_tokens = np.fromiter(chain.from_iterable(tokens), object, len(token_rows))
    token_ids, vocabulary = pd.factorize(all_tokens, sort=True)
    # A term's key is first_id * radix + second_id + 1.
    radix = len(vocabulary) + 1
    is_same_row = token_rows[1:] == token_rows[:-1]
    bigram_keys = (token_ids[:-1] * radix + token_ids[1:] + 1)[is_same_row]
    columns, keys = pd.factorize(np.concatenate([token_ids * radix, bigram_keys]), sort=True)
    rows = np.concatenate([token_rows, token_rows[1:][is_same_row]])
    presence = sparse.csc_array((np.ones(len(rows), bool), (rows, columns)), shape=(len(texts), len(keys)))
    frequent = np.flatnonzero(np.diff(presence.indptr) >= MIN_TEXTS_PER_TERM)
    terms = np.stack([keys[frequent] // radix, keys[frequent] % radix - 1], axis=1)
    return NgramIndex(texts, vocabulary, terms, presence[:, frequent].astype(np.int32))
