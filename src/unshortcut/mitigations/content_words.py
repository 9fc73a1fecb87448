"""Tells content words, the names, numbers and things that every faithful rewrite keeps, from style words."""

import functools
import re
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
from scipy.special import expit, logit

from unshortcut.core.resources import load_resource
from unshortcut.core.types import Floats
from unshortcut.mitigations.features import load_tokenizer, tokenize_texts
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.encoders import Embed, l2_normalize

#: Dropping a name costs more than keeping an adjective, so a word is kept from this probability.
MIN_CONTENT_PROBABILITY = 0.25
#: A token has half of its full weight at this score, where its probability is 0.75.
HALF_WEIGHT_SCORE = 2.2
_WORD = re.compile(r"\w{1,40}")


def split_words(text: str, max_words: int | None = None) -> list[str]:
    """Return the first `max_words` words of `text` in lower case, or all of them."""
    return [match[0].lower() for match in islice(_WORD.finditer(text), max_words)]


def tokenize_words(checkpoint: Checkpoint, words: Iterable[str]) -> dict[str, list[int]]:
    """Return the token ids of each of `words` under `checkpoint`."""
    unique_words = list(set(words))
    # A byte-level tokenizer splits a word differently unless a space precedes it.
    token_ids = tokenize_texts(checkpoint, [f" {word}" for word in unique_words])
    return dict(zip(unique_words, token_ids, strict=True))


def load_token_embeddings(checkpoint: Checkpoint) -> Floats:
    """Return the input embeddings of `checkpoint`, with the shape (vocabulary, hidden)."""
    embeddings: Floats = Embed(checkpoint).load_model().get_input_embeddings().weight.float().cpu().numpy()
    return embeddings


def compute_content_scores(checkpoint: Checkpoint) -> Floats:
    """Return a score for each token of `checkpoint`, which is positive for content.

    A classifier is fitted on the embeddings of two bundled word lists, and applied to the vocabulary.
    """
    return _compute_revision_scores(checkpoint, checkpoint.revision)


@functools.cache
def _compute_revision_scores(checkpoint: Checkpoint, _revision: str) -> Floats:
    from sklearn.linear_model import LogisticRegression

    embeddings = l2_normalize(load_token_embeddings(checkpoint)[: len(load_tokenizer(checkpoint))])
    style_words = load_resource("word_kinds")["style"].split()
    content_words = load_resource("word_kinds")["content"].split()
    token_ids = tokenize_words(checkpoint, style_words + content_words)
    classifier = LogisticRegression(C=10, class_weight="balanced", max_iter=1000).fit(
        [embeddings[token_ids[word]].mean(axis=0) for word in style_words + content_words],
        [0] * len(style_words) + [1] * len(content_words),
    )
    scores: Floats = classifier.decision_function(embeddings) - logit(MIN_CONTENT_PROBABILITY)
    return scores


def compute_content_weights(checkpoint: Checkpoint) -> Floats:
    """Return a weight for each token of `checkpoint`, from 0 for a style word to 1 for a content word."""
    weights: Floats = expit(compute_content_scores(checkpoint) - HALF_WEIGHT_SCORE)
    return weights


def keep_content_words(
    texts: Sequence[str], checkpoint: Checkpoint, scores: Floats, max_words: int | None = None
) -> list[str]:
    """Reduce the first `max_words` of `texts` to words whose `checkpoint` tokens have positive `scores`."""
    words_by_text = [split_words(text, max_words) for text in texts]
    token_ids = tokenize_words(checkpoint, (word for words in words_by_text for word in words))
    content_words = {word for word, ids in token_ids.items() if np.sum(scores[ids]) > 0}
    return [" ".join(word for word in words if word in content_words) for words in words_by_text]
