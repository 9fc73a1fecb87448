"""Attention for many sequences that continue one prefix, whose keys and values are stored and read once.

transformers runs the model on one flat row of tokens: first the last token of each running sequence,
then the whole prompts of the sequences that are starting. Each sequence has one slot in the cache.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

ATTENTION_NAME = "unshortcut_shared_prefix"


@dataclass
class KVCache:
    """The keys and values of one model. The axis `kv` holds the key, then the value."""

    prefix_token_ids: tuple[int, ...] = ()
    #: By layer: (kv, head, token, dimension).
    prefix: dict[int, Tensor] = field(default_factory=dict)
    #: (layer, kv, slot, head, token, dimension).
    slots: Tensor = field(default_factory=lambda: torch.empty(0))
    _buffer: Tensor = field(default_factory=lambda: torch.empty(0))

    @property
    def bytes_per_token(self) -> int:
        """The memory that one token uses in all layers."""
        return sum(layer.nbytes for layer in self.prefix.values()) // len(self.prefix_token_ids)

    def allocate_slots(self, slot_count: int, token_count: int) -> None:
        """Provide `slot_count` slots of `token_count` tokens. Their initial contents are masked."""
        _, head_count, _, dimension = self.prefix[0].shape
        shape = (len(self.prefix), 2, slot_count, head_count, token_count, dimension)
        size = math.prod(shape)
        # The buffer is reused between batches, because page faults on new memory are slow.
        if size > len(self._buffer):
            self.slots = self._buffer = torch.empty(0)
            self._buffer = self.prefix[0].new_zeros(size)
        self.slots = self._buffer[:size].view(shape)

    def move_slots(self, sources: Sequence[int], targets: Sequence[int], token_count: int) -> None:
        """Copy the first `token_count` tokens of the slots `sources` to the slots `targets`."""
        self.slots[:, :, list(targets), :, :token_count] = self.slots[:, :, list(sources), :, :token_count]


class BatchLayout:
    """The indices and masks of one forward pass, computed once for all layers.

    Args:
        cached_lengths: The number of cached tokens of each running sequence, in slot order.
        prompt_lengths: The number of tokens of each starting sequence, for the following slots.
        prefix_length: The number of tokens in the shared prefix.
        device: The model's device.
    """

    def __init__(
        self,
        cached_lengths: Sequence[int],
        prompt_lengths: Sequence[int],
        prefix_length: int,
        device: torch.device,
    ) -> None:
        self.running_count = len(cached_lengths)
        self.starting_count = len(prompt_lengths)
        cached = torch.tensor(cached_lengths, dtype=torch.long)
        prompts = torch.tensor(prompt_lengths, dtype=torch.long)
        prompt_width = max(prompt_lengths, default=0)
        # For each prompt token, its sequence and its position there.
        rows, columns = (torch.arange(prompt_width) < prompts[:, None]).nonzero(as_tuple=True)
        self.prompt_rows = rows.to(device)
        self.prompt_columns = columns.to(device)
        #: For each token of the flat row, its slot and its position after the prefix.
        self.token_slots = torch.cat([torch.arange(self.running_count), self.running_count + rows]).to(device)
        self.token_positions = torch.cat([cached, columns]).to(device)
        #: The index in the flat row of each sequence's last token.
        self.last_indices = (torch.cat([torch.ones_like(cached), prompts]).cumsum(dim=0) - 1).to(device)
        #: (running sequence, 1, 1, token)
        is_unwritten = torch.arange(max(cached_lengths, default=0) + 1) > cached[:, None]
        self.is_unwritten = is_unwritten[:, None, None].to(device)
        #: (prompt token, prefix and prompt token)
        visibility = torch.ones(prompt_width, prefix_length + prompt_width, dtype=torch.bool, device=device)
        self.is_visible = visibility.tril_(prefix_length)


def _compute_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    _mask: Any,
    *,
    kv_cache: KVCache,
    layout: BatchLayout,
    scaling: float,
    **_: Any,
) -> tuple[Tensor, None]:
    """Map inputs of shape (1, head, token, dimension) to an output of shape (1, token, head, dimension)."""
    new_states = torch.cat([key, value])
    if module.layer_idx not in kv_cache.prefix:
        kv_cache.prefix[module.layer_idx] = new_states
        output = scaled_dot_product_attention(
            query, key, value, is_causal=True, scale=scaling, enable_gqa=True
        )
        return output.transpose(1, 2), None
    prefix = kv_cache.prefix[module.layer_idx]
    slots = kv_cache.slots[module.layer_idx]
    slots[:, layout.token_slots, :, layout.token_positions] = new_states.permute(2, 0, 1, 3)
    queries = query[0].transpose(0, 1)  # (token, head, dimension)
    outputs = []
    if layout.running_count:
        outputs.append(_attend_running(queries[: layout.running_count] * scaling, prefix, slots, layout))
    if layout.starting_count:
        outputs.append(_attend_starting(queries[layout.running_count :], prefix, slots, layout, scaling))
    return torch.cat(outputs)[None], None


def _attend_running(queries: Tensor, prefix: Tensor, slots: Tensor, layout: BatchLayout) -> Tensor:
    prefix_keys, prefix_values = prefix
    keys, values = slots[:, : layout.running_count, :, : layout.is_unwritten.shape[-1]]
    head_count, prefix_length, _ = prefix_keys.shape
    # Shape: (sequence, key head, query head that shares it, dimension).
    queries = queries.unflatten(1, (head_count, -1))
    prefix_scores = torch.einsum("shgd,htd->shgt", queries, prefix_keys)
    slot_scores = (queries @ keys.mT).masked_fill_(layout.is_unwritten, -torch.inf)
    weights = torch.cat([prefix_scores, slot_scores], dim=-1).softmax(dim=-1)
    output = weights[..., prefix_length:] @ values
    output += torch.einsum("shgt,htd->shgd", weights[..., :prefix_length], prefix_values)
    return output.flatten(1, 2)


def _attend_starting(
    queries: Tensor, prefix: Tensor, slots: Tensor, layout: BatchLayout, scaling: float
) -> Tensor:
    """Prompts are padded on the right, where the causal mask hides the padding."""
    width = len(layout.is_visible)
    padded_queries = queries.new_zeros(layout.starting_count, width, *queries.shape[1:])
    padded_queries[layout.prompt_rows, layout.prompt_columns] = queries
    prompt_states = slots[:, layout.running_count : layout.running_count + layout.starting_count, :, :width]
    prefix_states = prefix[:, None].expand(-1, layout.starting_count, -1, -1, -1)
    keys, values = torch.cat([prefix_states, prompt_states], dim=3)
    output = scaled_dot_product_attention(
        padded_queries.transpose(1, 2), keys, values, layout.is_visible, scale=scaling, enable_gqa=True
    )
    return output[layout.prompt_rows, :, layout.prompt_columns]


AttentionInterface.register(ATTENTION_NAME, _compute_attention)
