"""DisC (Fan et al. 2022): a masker splits a text's token graph into a causal and a bias subgraph."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from unshortcut.core.presets import TrainingConfig
from unshortcut.detectors.networks.base import Network

WINDOW_SIZE = 10
GCE_Q = 0.7
SWAP_LOSS_WEIGHT = 15

#: Token embeddings of shape (text, token, dim), and the padding mask of shape (text, token).
Batch = tuple[Tensor, Tensor]


def build_adjacency(mask: Tensor) -> Tensor:
    """Return edge counts (text, token, token) for `mask`: 2 inside the window and 1 at its boundary."""
    positions = torch.arange(mask.shape[1], device=mask.device)
    distances = (positions[:, None] - positions).abs()
    band = 2.0 * ((distances > 0) & (distances < WINDOW_SIZE)) + (distances == WINDOW_SIZE)
    return band * mask[:, :, None] * mask[:, None, :]


def compute_gce_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the generalised cross-entropy q · sg(p_y)^q · CE of `logits` against `labels`.

    It upweights easy rows, so that the bias branch learns the shortcut.
    """
    losses = cross_entropy(logits, labels, reduction="none")
    return (GCE_Q * (-GCE_Q * losses.detach()).exp() * losses).mean()


def compute_conflict_weights(causal_logits: Tensor, bias_logits: Tensor, labels: Tensor) -> Tensor:
    """Return CE(bias_logits) / (CE(bias_logits) + CE(causal_logits)) against `labels`, for each row."""
    causal_losses = cross_entropy(causal_logits.detach(), labels, reduction="none")
    bias_losses = cross_entropy(bias_logits.detach(), labels, reduction="none")
    return bias_losses / (bias_losses + causal_losses + 1e-8)


class GraphEncoder(nn.Module):
    """A projection from `input_size` to `hidden_size`, and two graph convolutions."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.projection = nn.Linear(input_size, hidden_size)
        self.layers = nn.ModuleList(nn.Linear(hidden_size, hidden_size) for _ in range(2))

    def forward(self, tokens: Tensor, adjacency: Tensor, dropout: Callable[[Tensor], Tensor]) -> Tensor:
        """Return states (text, token, hidden) for `tokens` linked by `adjacency`, applying `dropout`."""
        adjacency = adjacency + torch.eye(adjacency.shape[1], device=adjacency.device)
        scale = adjacency.sum(dim=2).rsqrt()
        normalized = scale[:, :, None] * adjacency * scale[:, None, :]
        states = dropout(self.projection(tokens))
        for layer in self.layers:
            states = dropout(layer(normalized @ states).relu())
        return states


class DiscNetwork(Network):
    """The masker, both branches and their heads, sized by `config`, for embeddings of `input_size`."""

    def __init__(self, config: TrainingConfig, input_size: int) -> None:
        super().__init__(config)
        self.masker = GraphEncoder(input_size, config.hidden_size)
        self.causal_encoder = GraphEncoder(input_size, config.hidden_size)
        self.bias_encoder = GraphEncoder(input_size, config.hidden_size)
        # A token's node score, and its terms in an edge's score as the target and as the source.
        self.mask_scores = nn.Linear(config.hidden_size, 3)
        self.causal_head = nn.Linear(2 * config.hidden_size, 2)
        self.bias_head = nn.Linear(2 * config.hidden_size, 2)

    def collate_features(self, features: Sequence[Any]) -> Batch:
        padded = pad_sequence([torch.tensor(embeddings) for embeddings in features], batch_first=True)
        lengths = torch.tensor([len(embeddings) for embeddings in features], device=self.device)
        mask = torch.arange(padded.shape[1], device=self.device) < lengths[:, None]
        return padded.to(self.device).float(), mask

    def forward(self, batch: Batch) -> Tensor:
        """Return the causal head's logits for `batch`."""
        causal_logits, _ = self._apply_heads(*self._encode_subgraphs(batch))
        return causal_logits

    def compute_loss(self, batch: Batch, labels: Tensor, is_warmup: bool) -> Tensor:
        causal, bias = self._encode_subgraphs(batch)
        logits = self._apply_heads(causal, bias)
        weights = compute_conflict_weights(*logits, labels)

        def sum_branch_losses(causal_logits: Tensor, bias_logits: Tensor, bias_labels: Tensor) -> Tensor:
            causal_loss = (weights * cross_entropy(causal_logits, labels, reduction="none")).mean()
            return causal_loss + compute_gce_loss(bias_logits, bias_labels)

        loss = sum_branch_losses(*logits, labels)
        if is_warmup:
            return loss
        permutation = self.sample_uniform(labels).argsort()
        swapped_logits = self._apply_heads(causal, bias[permutation])
        return loss + SWAP_LOSS_WEIGHT * sum_branch_losses(*swapped_logits, labels[permutation])

    def _encode_subgraphs(self, batch: Batch) -> tuple[Tensor, Tensor]:
        tokens, mask = batch
        adjacency = build_adjacency(mask)
        scores = self.mask_scores(self.masker(tokens, adjacency, self.apply_dropout))
        node_scores, target_scores, source_scores = scores.unbind(dim=2)
        node_mask = node_scores.sigmoid()[..., None]  # (text, token, 1)
        edge_mask = (
            target_scores[:, :, None] + source_scores[:, None, :]
        ).sigmoid()  # (text, target, source)
        pooling_weights = (mask / mask.sum(dim=1, keepdim=True))[..., None]
        causal = self.causal_encoder(tokens * node_mask, adjacency * edge_mask, self.apply_dropout)
        bias = self.bias_encoder(tokens * (1 - node_mask), adjacency * (1 - edge_mask), self.apply_dropout)
        return (causal * pooling_weights).sum(dim=1), (bias * pooling_weights).sum(dim=1)

    def _apply_heads(self, causal: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """Each head reads both representations, and sends gradients only to its own."""
        causal_logits = self.causal_head(torch.cat([causal, bias.detach()], dim=1))
        bias_logits = self.bias_head(torch.cat([causal.detach(), bias], dim=1))
        return causal_logits, bias_logits
