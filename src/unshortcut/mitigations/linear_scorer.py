"""Scores texts with a model of format 4."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from unshortcut.core.step import Runner
from unshortcut.core.types import Bools, Floats
from unshortcut.mitigations.familiarity import Familiarity
from unshortcut.mitigations.features import FeatureExtractor, FeatureMatrix, TextFeatures, disable_caching


@dataclass(frozen=True, eq=False)
class LinearHead:
    """The learned parameters of the hardened model.

    Attributes:
        token_scales: The scale of each vocabulary token in a `FeatureMatrix`.
        weights: One per column of that matrix.
        bias: Added to give the log-odds of fake under balanced classes.
        familiarity: Marks the texts that are unlike the training data.
    """

    token_scales: Floats = field(repr=False)
    weights: Floats = field(repr=False)
    bias: float
    familiarity: Familiarity

    def score_features(self, features: Sequence[TextFeatures]) -> tuple[Floats, Bools]:
        """Return the log-odds of each of `features`, and whether it is unlike the training data."""
        matrix = FeatureMatrix(features, self.token_scales)
        return matrix.multiply(self.weights) + self.bias, self.familiarity.mark_outliers(matrix)

    def to_tensors(self) -> dict[str, Floats]:
        """Return the stored form."""
        return {
            "token_scales": self.token_scales,
            "weights": self.weights,
            "bias": np.array([self.bias]),
            "known_weights": self.familiarity.known_weights,
            "familiarity_limits": self.familiarity.limits,
        }

    @classmethod
    def from_tensors(cls, tensors: dict[str, Floats]) -> "LinearHead":
        """Return the head that is stored as `tensors`."""
        familiarity = Familiarity(tensors["known_weights"], tensors["familiarity_limits"])
        return cls(tensors["token_scales"], tensors["weights"], float(tensors["bias"][0]), familiarity)


@dataclass(frozen=True, eq=False)
class LinearScorer:
    """A `head` on the features of `extractor`."""

    extractor: FeatureExtractor
    head: LinearHead

    def score_texts(self, texts: Sequence[str], runner: Runner) -> tuple[Floats, Bools]:
        """Return `LinearHead.score_features` for `texts`. `runner` runs the encoder."""
        encoder = self.extractor.encoder
        extractor = FeatureExtractor(self.extractor.checkpoint, encoder and disable_caching(encoder))
        return self.head.score_features(extractor.extract_features(texts, runner))
