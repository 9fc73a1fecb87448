"""DisC on the token embeddings of a frozen encoder."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from unshortcut.detectors.base import DETECTORS, DetectorContext
from unshortcut.detectors.frozen_encoder import resolve_encoder_checkpoint
from unshortcut.detectors.neural import NeuralDetector
from unshortcut.models.encoders import EmbedTokens

if TYPE_CHECKING:
    from unshortcut.detectors.networks.base import Network


class DiscDetector(NeuralDetector):
    """Trains `DiscNetwork` on features of shape (token, dim)."""

    method = "disc"

    def build_network(self, features: Sequence[Any]) -> "Network":
        from unshortcut.detectors.networks.disc import DiscNetwork

        return DiscNetwork(self.training, input_size=features[0].shape[1])


@DETECTORS.register("disc")
def create_disc(context: DetectorContext) -> DiscDetector:
    """Return DisC with the BERT encoder of the preset in `context`."""
    preset = context.preset
    encoder = EmbedTokens(resolve_encoder_checkpoint("bert", preset), preset.max_tokens)
    return DiscDetector(encoder, preset.schedules["disc"])
