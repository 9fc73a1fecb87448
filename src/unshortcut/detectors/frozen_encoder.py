"""A classification head on the text embedding of a frozen encoder."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unshortcut.core.presets import Preset
from unshortcut.detectors.base import DETECTORS, DetectorContext
from unshortcut.detectors.neural import NeuralDetector
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.encoders import MINILM, MPNET, MULTILINGUAL, Embed, create_sentence_encoder

if TYPE_CHECKING:
    from unshortcut.detectors.networks.base import Network

#: Short names of encoders. The preset adds bert and deberta.
ENCODER_CHECKPOINTS = {
    "minilm": MINILM,
    "mpnet": MPNET,
    "multilingual": MULTILINGUAL,
    "roberta": "FacebookAI/roberta-base",
    "modernbert": "answerdotai/ModernBERT-base",
}


class EncoderHead(NeuralDetector):
    """The paper's BERT and DeBERTa detectors, for any encoder."""

    method = "head"
    fits_per_batch = 32

    def build_network(self, features: Sequence[Any]) -> "Network":
        from unshortcut.detectors.networks.heads import HeadNetwork

        return HeadNetwork(self.training, input_size=len(features[0]))


def resolve_encoder_checkpoint(name: str, preset: Preset) -> Checkpoint:
    """Return the checkpoint for `name`: a short name here or in `preset`, a Hub name, or a directory."""
    checkpoint = Checkpoint((ENCODER_CHECKPOINTS | preset.encoders).get(name, name))
    if checkpoint.is_directory:
        return Checkpoint(str(Path(checkpoint.name).resolve()))
    return checkpoint


def create_encoder(name: str, preset: Preset) -> Embed:
    """Return the step that embeds texts with the encoder `name`, up to the token limit of `preset`."""
    return create_sentence_encoder(resolve_encoder_checkpoint(name, preset), preset.max_tokens)


@DETECTORS.register("bert", "deberta", *ENCODER_CHECKPOINTS)
def create_encoder_head(context: DetectorContext) -> EncoderHead:
    """Return a head on the encoder that `context` names."""
    return EncoderHead(create_encoder(context.name, context.preset), context.preset.schedules["head"])
