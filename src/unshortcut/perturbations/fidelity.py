"""Lexical and semantic similarity between texts and their rewrites."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unshortcut.core.step import Runner
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.encoders import MINILM, EmbedTokens, l2_normalize

MAX_TOKENS = 128
#: The edges of the histogram of commonness, on the Zipf scale.
COMMONNESS_BIN_EDGES = np.linspace(3, 7, 17)

_WORD = re.compile(r"\w+(?:'\w+)?")


@dataclass(frozen=True)
class Commonness:
    """The mean Zipf frequency of texts' words, the fraction of unknown words, and a histogram over texts."""

    mean: float
    unknown_fraction: float
    histogram: list[tuple[float, float]]


def _split_words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


def compute_rouge_l(first: Sequence[str], second: Sequence[str]) -> float:
    """Return the mean F1 of the longest common word subsequence of each pair from `first` and `second`."""
    from rapidfuzz.distance import LCSseq

    scores = [
        2 * LCSseq.similarity(first_words, second_words) / max(1, len(first_words) + len(second_words))
        for first_words, second_words in zip(map(_split_words, first), map(_split_words, second), strict=True)
    ]
    return float(np.mean(scores))


def compute_bert_score(first: Sequence[str], second: Sequence[str], runner: Runner) -> float:
    """Return the mean unscaled BERTScore F1 of each pair from `first` and `second`, encoded by `runner`."""
    embeddings = [
        l2_normalize(tokens[1:-1] if len(tokens) > 2 else tokens)  # without the special tokens
        for tokens in runner.run(EmbedTokens(Checkpoint(MINILM), MAX_TOKENS), [*first, *second])
    ]
    scores = []
    for first_tokens, second_tokens in zip(embeddings[: len(first)], embeddings[len(first) :], strict=True):
        similarities = first_tokens @ second_tokens.T  # (first token, second token)
        recall = max(similarities.max(axis=1).mean(), 1e-6)
        precision = max(similarities.max(axis=0).mean(), 1e-6)
        scores.append(2 * precision * recall / (precision + recall))
    return float(np.mean(scores))


def compute_commonness(texts: Sequence[str]) -> Commonness:
    """Return how frequent the words of `texts` are in English."""
    from wordfreq import zipf_frequency

    frequencies = [
        np.array([zipf_frequency(word, "en") for word in _split_words(text)] or [0.0]) for text in texts
    ]
    means = [values.clip(min=1).mean() for values in frequencies]
    edges = COMMONNESS_BIN_EDGES
    counts, _ = np.histogram(np.clip(means, edges[0], edges[-1]), edges)
    centers = (edges[:-1] + edges[1:]) / 2
    return Commonness(
        mean=float(np.mean(means)),
        unknown_fraction=float((np.concatenate(frequencies) == 0).mean()),
        histogram=list(zip(centers.tolist(), (counts / len(texts)).tolist(), strict=True)),
    )


def derange_texts(texts: Sequence[str]) -> list[str]:
    """Return a fixed random permutation of `texts` in which none keeps its index."""
    order = np.random.default_rng(0).permutation(len(texts))
    return [texts[index] for index in np.roll(order, 1)[np.argsort(order)]]
