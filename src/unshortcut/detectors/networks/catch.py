"""CATCH (Sheth et al. 2024): a classifier on a variational latent that must also reconstruct the text."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import BartConfig, BartModel
from transformers.models.bart.modeling_bart import BartDecoder

from unshortcut.core.presets import TrainingConfig
from unshortcut.detectors.networks.base import Network
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.runtime.loading import load_pretrained

GROUP_COUNT = 2
KL_WEIGHT = 0.05
CLASSIFIER_WEIGHT = 20
SMALL_VOCABULARY_SIZE = 1000
SMALL_HIDDEN_SIZE = 64
# BART's special token ids.
PAD_ID = 1
DECODER_START_ID = 2
UNKNOWN_ID = 3
# BART's dropout would use torch's global generator, which concurrent fits share.
_NO_DROPOUT: dict[str, Any] = {"dropout": 0.0, "attention_dropout": 0.0, "activation_dropout": 0.0}

#: Embeddings of shape (text, dim), and token ids of shape (text, token).
Batch = tuple[Tensor, Tensor]


class CatchNetwork(Network):
    """The variational encoder, classifier and decoder.

    Args:
        config: The hyperparameters.
        features: The training (embedding, token ids) pairs, which determine the sizes.
        decoder: A BART checkpoint. If None, a small decoder of the most frequent tokens is used.
    """

    def __init__(self, config: TrainingConfig, features: Sequence[Any], decoder: Checkpoint | None) -> None:
        super().__init__(config)
        input_size = len(features[0][0])
        hidden_size = config.hidden_size
        self.vocabulary = None if decoder else _build_vocabulary(features)
        if decoder:
            self.decoder = load_pretrained(
                BartModel, decoder, use_safetensors=True, dtype=torch.float32, **_NO_DROPOUT
            ).decoder
        else:
            self.decoder = _build_small_decoder(len(self.vocabulary or ()) + UNKNOWN_ID + 1)
        self.norm = nn.BatchNorm1d(input_size)
        self.mean = nn.Linear(input_size, hidden_size)
        self.log_std = nn.Linear(input_size, hidden_size)
        self.group_classifier = nn.Sequential(
            nn.Linear(input_size, input_size // 2), nn.ReLU(), nn.Linear(input_size // 2, GROUP_COUNT)
        )
        self.log_temperature = nn.Parameter(torch.zeros(()))
        self.capacity = nn.Parameter(torch.rand(()))
        self.decoder_projection = nn.Linear(hidden_size + GROUP_COUNT, self.decoder.config.d_model)
        self.token_head = nn.Linear(self.decoder.config.d_model, self.decoder.config.vocab_size)
        self.hidden = nn.Linear(hidden_size, hidden_size)
        self.output = nn.Linear(hidden_size, 2)

    def collate_features(self, features: Sequence[Any]) -> Batch:
        embeddings, sequences = zip(*features, strict=True)
        if self.vocabulary is not None:
            sequences = tuple([self.vocabulary.get(token, UNKNOWN_ID) for token in ids] for ids in sequences)
        token_ids = pad_sequence([torch.tensor(ids) for ids in sequences], True, padding_value=PAD_ID)
        return super().collate_features(embeddings), token_ids.to(self.device)

    def forward(self, batch: Batch) -> Tensor:
        """Return logits for `batch` from the latent's mean, so that predictions are deterministic."""
        embeddings, _ = batch
        return self._classify_latent(self.mean(self.norm(embeddings)))

    def compute_token_logits(self, latent: Tensor, token_ids: Tensor) -> Tensor:
        """Return logits (text, token, vocabulary) for `token_ids`, from `latent` and the preceding ids."""
        start_ids = torch.full_like(token_ids[:, :1], DECODER_START_ID)
        states = self.decoder(
            input_ids=torch.cat([start_ids, token_ids[:, :-1]], dim=1),
            encoder_hidden_states=self.decoder_projection(latent)[:, None],
            use_cache=False,
        )
        return self.token_head(states.last_hidden_state)

    def compute_loss(self, batch: Batch, labels: Tensor, is_warmup: bool) -> Tensor:
        """Return reconstruction + KL_WEIGHT · |KL − capacity| + CLASSIFIER_WEIGHT · CE."""
        embeddings, token_ids = batch
        embeddings = self.norm(embeddings)
        mean = self.mean(embeddings)
        log_std = self.log_std(embeddings)
        decoder_latent = self._sample_latent(mean, log_std)
        classifier_latent = self._sample_latent(mean, log_std)
        group = self._sample_group(embeddings)
        token_logits = self.compute_token_logits(torch.cat([decoder_latent, group], dim=1), token_ids)
        token_loss = cross_entropy(
            token_logits.flatten(0, 1), token_ids.flatten(), ignore_index=PAD_ID, reduction="sum"
        )
        divergence = (mean**2 + (2 * log_std).exp() - 2 * log_std - 1).sum(dim=1).mean() / 2
        return (
            token_loss / token_ids.numel()
            + KL_WEIGHT * (divergence - self.capacity).abs()
            + CLASSIFIER_WEIGHT * cross_entropy(self._classify_latent(classifier_latent), labels)
        )

    def _classify_latent(self, latent: Tensor) -> Tensor:
        states = self.hidden(self.apply_dropout(latent)).tanh()
        return self.output(self.apply_dropout(states))

    def _sample_latent(self, mean: Tensor, log_std: Tensor) -> Tensor:
        return mean + log_std.exp() * torch.randn(mean.shape, generator=self.generator, device=mean.device)

    def _sample_group(self, embeddings: Tensor) -> Tensor:
        """Sample the discrete latent with the Gumbel-softmax relaxation."""
        log_probabilities = self.group_classifier(embeddings).log_softmax(dim=1)
        noise = -(-(self.sample_uniform(log_probabilities) + 1e-12).log() + 1e-12).log()
        return ((log_probabilities + noise) / self.log_temperature.exp()).softmax(dim=1)


def _build_vocabulary(features: Sequence[Any]) -> dict[int, int]:
    counts = Counter(token for _, token_ids in features for token in token_ids)
    frequent_tokens = [token for token, _ in counts.most_common(SMALL_VOCABULARY_SIZE)]
    return {token: index for index, token in enumerate(frequent_tokens, start=UNKNOWN_ID + 1)}


def _build_small_decoder(vocabulary_size: int) -> Any:
    config = BartConfig(
        vocab_size=vocabulary_size,
        d_model=SMALL_HIDDEN_SIZE,
        decoder_layers=1,
        decoder_attention_heads=2,
        decoder_ffn_dim=2 * SMALL_HIDDEN_SIZE,
        **_NO_DROPOUT,
    )
    return BartDecoder(config)
