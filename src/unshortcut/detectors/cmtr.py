"""CMTR as the paper adapts it: one head over a text and its extractive and abstractive summaries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from unshortcut.core.step import Runner
from unshortcut.core.types import Json
from unshortcut.detectors.base import DETECTORS, DetectorContext
from unshortcut.detectors.frozen_encoder import create_encoder
from unshortcut.detectors.neural import NeuralDetector
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.summaries import AbstractiveSummaryStep, extract_summaries

if TYPE_CHECKING:
    from unshortcut.detectors.networks.base import Network


@dataclass(frozen=True)
class CmtrDetector(NeuralDetector):
    """Embeds three views of each text, of which `summarizer` writes the third."""

    summarizer: AbstractiveSummaryStep

    method = "cmtr"

    def get_cache_config(self) -> Json:
        return super().get_cache_config() | {"summarizer": self.summarizer.get_cache_config()}

    def extract_features(self, texts: Sequence[str], runner: Runner) -> Sequence[Any]:
        views = [texts, extract_summaries(texts, self.encoder, runner), runner.run(self.summarizer, texts)]
        embeddings = np.stack([runner.run(self.encoder, view) for view in views], axis=1)  # (text, view, dim)
        return list(embeddings)

    def build_network(self, features: Sequence[Any]) -> "Network":
        from unshortcut.detectors.networks.heads import HeadNetwork

        view_count, input_size = features[0].shape
        return HeadNetwork(self.training, input_size, view_count)


@DETECTORS.register("cmtr")
def create_cmtr(context: DetectorContext) -> CmtrDetector:
    """Return CMTR with the encoder and summarizer of the preset in `context`."""
    preset = context.preset
    summarizer = AbstractiveSummaryStep(Checkpoint(preset.summarizer), 2 * preset.max_tokens)
    return CmtrDetector(create_encoder("bert", preset), preset.schedules["cmtr"], summarizer)
