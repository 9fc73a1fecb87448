"""The interface between a network and the training loop."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from unshortcut.core.presets import TrainingConfig
from unshortcut.core.types import Floats


class Network(nn.Module):
    """A classifier with the hyperparameters in `config`. `forward` returns logits of shape (text, 2)."""

    #: The only source of randomness in training, so that concurrent fits are reproducible.
    generator: torch.Generator

    def __init__(self, config: TrainingConfig) -> None:
        super().__init__()
        self.config = config

    @property
    def device(self) -> torch.device:
        """The device of the parameters."""
        return next(self.parameters()).device

    def collate_features(self, features: Sequence[Any]) -> Any:
        """Return `features` as the batch that `forward` takes."""
        return torch.from_numpy(np.array(features, dtype=np.float32)).to(self.device)

    def compute_loss(self, batch: Any, labels: Tensor, is_warmup: bool) -> Tensor:
        """Return the mean loss of `batch` against `labels`. `is_warmup` marks a warm-up epoch."""
        return cross_entropy(self(batch), labels)

    def sample_uniform(self, template: Tensor) -> Tensor:
        """Return uniform random values with the shape and device of `template`."""
        return torch.rand(template.shape, generator=self.generator, device=template.device)

    def apply_dropout(self, values: Tensor) -> Tensor:
        """Apply dropout to `values` in training mode."""
        if not self.training:
            return values
        keep_probability = 1 - self.config.dropout
        return values * self.sample_uniform(values).lt_(keep_probability).div_(keep_probability)

    @torch.no_grad()
    def predict_proba(self, features: Sequence[Any]) -> Floats:
        """Return P(fake) for each item of `features`."""
        self.eval()
        batch_size = self.config.batch_size
        batches = (features[start : start + batch_size] for start in range(0, len(features), batch_size))
        logits = torch.cat([self(self.collate_features(batch)) for batch in batches])
        return logits.softmax(dim=1)[:, 1].cpu().numpy()
