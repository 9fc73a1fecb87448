"""Scores texts with a model of format 1, 2 or 3. Every constant here is part of those formats."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import expit

from unshortcut.core.step import Runner
from unshortcut.core.text import LINK
from unshortcut.core.types import Floats
from unshortcut.mitigations.content_words import (
    keep_content_words,
    load_token_embeddings,
    split_words,
    tokenize_words,
)
from unshortcut.mitigations.features import disable_caching
from unshortcut.models.encoders import Embed, l2_normalize

MULTI_TOKEN_LOGIT_BONUS = 1.0
MIN_BAG_NORM = 0.1
WHITENING_SHRINKAGE = 0.05
MAX_CHARACTERS_PER_WORD = 200


@dataclass(frozen=True, eq=False)
class LegacyScorer:
    """A linear head on an encoder's unit vector.

    Attributes:
        encoder: The frozen encoder.
        tensors: The stored "weights" and "bias". With "subject" token scores the encoder reads only
            content words, and with "lexicon" token logits a bag of token embeddings is added to its vector.
        bag_norm: The length of that bag.
    """

    encoder: Embed
    tensors: dict[str, Floats] = field(repr=False)
    bag_norm: float | None

    def compute_logits(self, texts: Sequence[str], runner: Runner) -> Floats:
        """Return the log-odds of fake for `texts` under balanced classes. `runner` runs the encoder."""
        inputs = texts
        if "subject" in self.tensors:
            inputs = keep_content_words(
                texts, self.encoder.checkpoint, self.tensors["subject"], self.encoder.max_tokens
            )
        vectors = l2_normalize(runner.run(disable_caching(self.encoder), inputs))
        if self.bag_norm:
            bags = self.bag_norm * self._build_unit_bags(texts)
            vectors[:, : bags.shape[1]] += bags  # token embeddings can be narrower than hidden states
        logits: Floats = (vectors * self.tensors["weights"]).sum(axis=1, dtype=np.float64) + self.tensors[
            "bias"
        ][0]
        return logits

    def _build_unit_bags(self, texts: Sequence[str]) -> Floats:
        max_words = self.encoder.max_tokens
        prefixes = [LINK.sub(" ", text[: MAX_CHARACTERS_PER_WORD * max_words]) for text in texts]
        words_by_text = [list(dict.fromkeys(split_words(prefix, max_words))) for prefix in prefixes]
        token_ids = tokenize_words(
            self.encoder.checkpoint, (word for words in words_by_text for word in words)
        )
        word_weights = {word: self._compute_word_weight(ids) for word, ids in token_ids.items() if ids}
        bags = np.zeros((len(texts), self._whitened_embeddings.shape[1]), np.float32)
        for bag, words in zip(bags, words_by_text, strict=True):
            weights = np.array([word_weights[word] for word in words for _ in token_ids[word]], np.float32)
            bag[:] = (
                weights @ self._whitened_embeddings[[token for word in words for token in token_ids[word]]]
            )
        unit_bags: Floats = bags / np.linalg.norm(bags, axis=1, keepdims=True).clip(MIN_BAG_NORM)
        return unit_bags

    def _compute_word_weight(self, token_ids: list[int]) -> float:
        word_logit = float(self.tensors["lexicon"][token_ids].mean()) + MULTI_TOKEN_LOGIT_BONUS * (
            len(token_ids) > 1
        )
        return float(expit(word_logit)) / math.sqrt(len(token_ids))

    @cached_property
    def _whitened_embeddings(self) -> Floats:
        embeddings = load_token_embeddings(self.encoder.checkpoint)
        centered = l2_normalize(embeddings - embeddings.mean(axis=0))
        variances, axes = np.linalg.eigh((centered.T @ centered).astype(float))
        whitening = (axes / np.sqrt(variances + WHITENING_SHRINKAGE * variances.mean())) @ axes.T
        return l2_normalize(centered @ whitening.astype(np.float32))
