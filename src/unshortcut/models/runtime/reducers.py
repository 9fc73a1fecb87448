"""Functions that run a model on a right-padded batch and reduce its output to one array per text."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from unshortcut.models.pooling import PoolingMode

#: The tokenizer's columns, each of shape (text, token).
ModelInputs = dict[str, Tensor]
OutputReducer = Callable[[Any, ModelInputs], Sequence[Tensor] | Tensor]


def count_prompt_tokens(tokenizer: Any, prompt: str) -> int:
    """Return how many leading tokens `prompt` occupies in an input of `tokenizer`."""
    token_ids = tokenizer(prompt)["input_ids"]
    return len(token_ids) - (token_ids[-1] in tokenizer.all_special_ids)


def pool_token_states(
    model: Any, inputs: ModelInputs, modes: Sequence[PoolingMode], skipped_count: int = 0
) -> Tensor:
    """Pool the last layer of `model` on `inputs` by each of `modes`, after `skipped_count` tokens."""
    states = model(**inputs).last_hidden_state.float()  # (text, token, hidden)
    mask = inputs["attention_mask"][..., None].clone()  # (text, token, 1)
    mask[:, :skipped_count] = 0
    return torch.cat([_pool_by_mode(states, mask, mode) for mode in modes], dim=1)


def _pool_by_mode(states: Tensor, mask: Tensor, mode: PoolingMode) -> Tensor:
    positions = torch.arange(1, states.shape[1] + 1, device=states.device)[:, None]
    if mode in ("cls", "lasttoken"):
        ranks = mask if mode == "cls" else mask * positions
        # Unlike take_along_dim, gather keeps the batch size dynamic in an ONNX export.
        indices = ranks.argmax(dim=1, keepdim=True).expand(-1, -1, states.shape[2])
        return states.gather(1, indices)[:, 0]
    if mode == "max":
        return states.masked_fill(mask == 0, torch.finfo(states.dtype).min).amax(dim=1)
    weights = mask * positions if mode == "weightedmean" else mask
    denominator = weights.sum(dim=1).clamp(min=1)
    if mode == "mean_sqrt_len_tokens":
        denominator = denominator.sqrt()
    return (states * weights).sum(dim=1) / denominator


def compute_token_states(model: Any, inputs: ModelInputs) -> list[Tensor]:
    """Return the last layer of `model` for each text of `inputs`, without padding, in float16."""
    states = model(**inputs).last_hidden_state.half().cpu()
    token_counts = inputs["attention_mask"].sum(dim=1).tolist()
    return [text_states[:count] for text_states, count in zip(states, token_counts, strict=True)]


def compute_class_scores(model: Any, inputs: ModelInputs, activation: str) -> Tensor:
    """Return `activation` of the logits of `model` on `inputs`, with shape (text, class)."""
    logits: Tensor = model(**inputs).logits.float()
    if activation == "softmax":
        return logits.softmax(dim=1)
    return logits.sigmoid() if activation == "sigmoid" else logits


def compute_log_perplexity(model: Any, inputs: ModelInputs) -> Tensor:
    """Return the mean token loss of the causal `model` on `inputs`, with shape (text, 1)."""
    token_ids = inputs["input_ids"]
    target_mask = inputs["attention_mask"][:, 1:]
    # A causal model never attends to padding on the right. Shape: (text, token, vocabulary).
    logits = model(input_ids=token_ids[:, :-1], use_cache=False).logits.float()
    # In place, because a copy of the logits costs as much as several layers.
    logits -= logits.amax(dim=2, keepdim=True)
    target_logits = logits.gather(2, token_ids[:, 1:, None])[..., 0]
    losses = logits.exp_().sum(dim=2).log() - target_logits
    return ((losses * target_mask).sum(dim=1) / target_mask.sum(dim=1).clamp(min=1))[:, None]
