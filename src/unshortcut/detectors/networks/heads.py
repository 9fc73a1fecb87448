"""The paper's classification head on frozen text embeddings."""

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from unshortcut.core.presets import TrainingConfig
from unshortcut.detectors.networks.base import Network


class HeadNetwork(Network):
    """An MLP, sized by `config`, on `view_count` embeddings of `input_size`, each with its own projection."""

    def __init__(self, config: TrainingConfig, input_size: int, view_count: int = 1) -> None:
        super().__init__(config)
        self.projections = nn.ModuleList(nn.Linear(input_size, config.hidden_size) for _ in range(view_count))
        self.hidden = nn.Linear(view_count * config.hidden_size, config.hidden_size)
        self.output = nn.Linear(config.hidden_size, 2)

    def forward(self, embeddings: Tensor) -> Tensor:
        """Return logits for `embeddings` of shape (text, dim) or (text, view, dim)."""
        views = embeddings.view(len(embeddings), len(self.projections), -1).unbind(dim=1)
        projected = [projection(view) for projection, view in zip(self.projections, views, strict=True)]
        states = self.apply_dropout(leaky_relu(torch.cat(projected, dim=1)))
        return self.output(leaky_relu(self.hidden(states)))
