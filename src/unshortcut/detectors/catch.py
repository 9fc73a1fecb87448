"""CATCH on the first token's embedding from a frozen encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from unshortcut.core.step import Runner
from unshortcut.core.types import Json
from unshortcut.detectors.base import DETECTORS, DetectorContext
from unshortcut.detectors.frozen_encoder import resolve_encoder_checkpoint
from unshortcut.detectors.neural import NeuralDetector
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.encoders import EmbedFirst

if TYPE_CHECKING:
    from unshortcut.detectors.networks.base import Network


@dataclass(frozen=True)
class CatchDetector(NeuralDetector):
    """Trains `CatchNetwork` on (embedding, token ids) features, with the pretrained `decoder` if given."""

    decoder: Checkpoint | None

    method = "catch"

    @property
    def is_thread_safe(self) -> bool:  # type: ignore[override]
        """Concurrent fits of a pretrained decoder would need too much memory."""
        return self.decoder is None

    def get_cache_config(self) -> Json:
        return super().get_cache_config() | {"decoder": self.decoder and self.decoder.get_cache_config()}

    def extract_features(self, texts: Sequence[str], runner: Runner) -> Sequence[Any]:
        from unshortcut.models.runtime.loading import load_tokenizer

        tokenizer = load_tokenizer(self.decoder or self.encoder.checkpoint)
        token_ids = tokenizer(list(texts), truncation=True, max_length=self.encoder.max_tokens)["input_ids"]
        return list(zip(runner.run(self.encoder, texts), token_ids, strict=True))

    def build_network(self, features: Sequence[Any]) -> "Network":
        from unshortcut.detectors.networks.catch import CatchNetwork

        return CatchNetwork(self.training, features, self.decoder)


@DETECTORS.register("catch")
def create_catch(context: DetectorContext) -> CatchDetector:
    """Return CATCH with the encoder and decoder of the preset in `context`."""
    preset = context.preset
    encoder = EmbedFirst(resolve_encoder_checkpoint("catch", preset), preset.max_tokens)
    decoder = Checkpoint(preset.decoder) if preset.decoder else None
    return CatchDetector(encoder, preset.schedules["catch"], decoder)
