"""The features of the hardened model: the tokens of a whole text, and a frozen encoder's vector."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from unshortcut.core.step import Runner
from unshortcut.core.types import Floats, Ints
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.encoders import Embed, l2_normalize

#: A text without content words keeps a short token vector, so that its style is not scaled to unit length.
MIN_NORM = 0.1


class TextFeatures(NamedTuple):
    """The distinct `token_ids` of one text and its unit `vector`, which is empty without an encoder."""

    token_ids: Ints
    vector: Floats


class _UncachedEmbed(Embed):
    def get_cache_config(self) -> None:  # type: ignore[override]
        return None


def disable_caching(encoder: Embed) -> Embed:
    """Return `encoder` for texts that are scored once, whose vectors would only fill the disk."""
    return _UncachedEmbed(encoder.checkpoint, encoder.max_tokens, encoder.precision, encoder.pooling)


def load_tokenizer(checkpoint: Checkpoint) -> Any:
    """Return the tokenizer of `checkpoint`, importing torch on first use."""
    from unshortcut.models.runtime import loading

    return loading.load_tokenizer(checkpoint)


def tokenize_texts(checkpoint: Checkpoint, texts: Sequence[str]) -> list[list[int]]:
    """Return all token ids of each of `texts` under `checkpoint`, without special tokens."""
    if not texts:
        return []
    encoded = load_tokenizer(checkpoint)(
        list(texts),
        add_special_tokens=False,
        return_attention_mask=False,
        return_token_type_ids=False,
        verbose=False,
    )
    token_ids: list[list[int]] = encoded["input_ids"]
    return token_ids


@dataclass(frozen=True)
class FeatureExtractor:
    """Applies the tokenizer of `checkpoint` and its `encoder`, which is None in a words-only model."""

    checkpoint: Checkpoint
    encoder: Embed | None

    def extract_features(self, texts: Sequence[str], runner: Runner) -> list[TextFeatures]:
        """Return the features of each of `texts`. `runner` runs the encoder."""
        vectors = np.zeros((len(texts), 0), np.float32)
        if self.encoder and texts:
            vectors = l2_normalize(runner.run(self.encoder, texts))
        return [
            TextFeatures(np.array(sorted(set(token_ids)), np.int32), vector)
            for token_ids, vector in zip(tokenize_texts(self.checkpoint, texts), vectors, strict=True)
        ]


class FeatureMatrix:
    """One row per text: its sparse token vector, followed by its dense encoder vector.

    Args:
        features: The features of at least one text.
        token_scales: The value of each vocabulary token where it is present, before L2 normalisation.
    """

    def __init__(self, features: Sequence[TextFeatures], token_scales: Floats) -> None:
        token_ids = np.concatenate([text.token_ids for text in features])
        token_counts = np.array([len(text.token_ids) for text in features])
        rows = np.repeat(np.arange(len(features)), token_counts)
        values = token_scales[token_ids]
        norms = np.sqrt(np.bincount(rows, values**2, len(features))).clip(MIN_NORM)
        self.tokens = sparse.csr_array(  # (text, vocabulary)
            (values / norms[rows], token_ids, np.append(0, token_counts.cumsum())),
            (len(features), len(token_scales)),
        )
        self.vectors = np.stack([text.vector for text in features])  # (text, hidden)
        self.column_count = len(token_scales) + self.vectors.shape[1]

    def multiply(self, weights: Floats) -> Floats:
        """Return each row's dot product with `weights`."""
        token_weights, vector_weights = np.split(weights, [self.tokens.shape[1]])
        # Unlike a BLAS product, einsum gives a row the same value whatever rows surround it.
        products: Floats = self.tokens @ token_weights + np.einsum(
            "th,h->t", self.vectors, vector_weights.astype(np.float32)
        )
        return products

    def sum_rows(self, coefficients: Floats) -> Floats:
        """Return the sum of the rows, each multiplied by its entry in `coefficients`."""
        return np.concatenate([self.tokens.T @ coefficients, coefficients.astype(np.float32) @ self.vectors])


def compute_idf(features: Sequence[TextFeatures], vocabulary_size: int) -> Floats:
    """Return the smoothed inverse document frequency in `features` of each of `vocabulary_size` tokens."""
    counts = np.bincount(np.concatenate([text.token_ids for text in features]), minlength=vocabulary_size)
    idf: Floats = np.log((1 + len(features)) / (1 + counts)) + 1
    return idf
