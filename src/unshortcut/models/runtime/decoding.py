"""Greedy decoding: continuous batching over a shared prefix, or one sequence at a time as a fallback."""

import weakref
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from unshortcut.models.runtime.shared_prefix import BatchLayout, KVCache
from unshortcut.models.runtime.token_selection import CANDIDATE_COUNT, DecodeToken, TokenSelector


@dataclass(frozen=True)
class BatchLimits:
    """Upper bounds on the sequences, the KV cache and the new prompt tokens of one forward pass."""

    slot_count: int
    cache_bytes: int
    prompt_token_count: int


CPU_LIMITS = BatchLimits(slot_count=128, cache_bytes=2_000_000_000, prompt_token_count=256)
#: A model's KV cache is freed with the model.
_kv_caches: weakref.WeakKeyDictionary[Any, KVCache] = weakref.WeakKeyDictionary()


@dataclass
class Request:
    """The decoding state of one text."""

    #: The tokens that follow the shared prefix.
    input_token_ids: list[int]
    max_output_tokens: int
    selector: TokenSelector | None = None
    output_token_ids: list[int] = field(default_factory=list)
    has_stopped: bool = False
    #: The logits of the first output token, if `keeps_first_logits`.
    keeps_first_logits: bool = False
    first_logits: Tensor | None = None

    @property
    def max_length(self) -> int:
        """The number of tokens that the request can occupy after the prefix."""
        return len(self.input_token_ids) + self.max_output_tokens

    @property
    def cached_length(self) -> int:
        """The number of tokens in the KV cache, which lacks the last output token."""
        return len(self.input_token_ids) + len(self.output_token_ids) - 1

    @property
    def is_finished(self) -> bool:
        """Whether the request has produced a stop token or reached its limit."""
        return self.has_stopped or len(self.output_token_ids) >= self.max_output_tokens


@dataclass(frozen=True)
class Decoder:
    """Completes requests that share a prefix.

    Args:
        model: A causal language model.
        prefix_token_ids: The tokens that precede every request. There is at least one.
        stop_token_ids: The tokens that end a completion.
        decode_token: Returns a token's text, for the requests' selectors.
    """

    model: Any
    prefix_token_ids: tuple[int, ...]
    stop_token_ids: set[int]
    decode_token: DecodeToken

    def decode_in_batches(self, requests: Sequence[Request]) -> None:
        """Complete `requests` in place. The model must use the shared-prefix attention."""
        kv_cache = self._compute_prefix_cache()
        limits = _get_batch_limits(self.model.device)
        max_length = max(request.max_length for request in requests)
        affordable_count = limits.cache_bytes // (kv_cache.bytes_per_token * max_length)
        slot_count = max(1, min(len(requests), limits.slot_count, affordable_count))
        kv_cache.allocate_slots(slot_count, max_length)
        # The longest start first, so that few steps at the end run with a nearly empty batch.
        queue = deque(sorted(requests, key=lambda request: -len(request.input_token_ids)))
        running: list[Request] = []
        while queue or running:
            starting = _dequeue_requests(queue, slot_count - len(running), limits.prompt_token_count)
            token_ids = [request.output_token_ids[-1] for request in running]
            token_ids += [token_id for request in starting for token_id in request.input_token_ids]
            layout = BatchLayout(
                [request.cached_length for request in running],
                [len(request.input_token_ids) for request in starting],
                len(self.prefix_token_ids),
                self.model.device,
            )
            logits = self._compute_logits(token_ids, layout, kv_cache, len(self.prefix_token_ids))
            self._append_tokens(running + starting, logits)
            running = _release_finished_slots(running + starting, kv_cache)

    def decode_sequentially(self, requests: Sequence[Request]) -> None:
        """Complete `requests` in place with transformers' own attention and cache, for any architecture."""
        for request in requests:

            def force_selected_token(
                _token_ids: Tensor, logits: Tensor, request: Request = request
            ) -> Tensor:
                self._append_tokens([request], logits)
                forced_logits = torch.full_like(logits, -torch.inf)
                forced_logits[0, request.output_token_ids[-1]] = 0
                return forced_logits

            token_ids = torch.tensor(
                [[*self.prefix_token_ids, *request.input_token_ids]], device=self.model.device
            )
            self.model.generate(
                token_ids,
                attention_mask=torch.ones_like(token_ids),
                max_new_tokens=request.max_output_tokens,
                do_sample=False,
                num_beams=1,
                eos_token_id=list(self.stop_token_ids),
                logits_processor=[force_selected_token],
            )

    def _compute_prefix_cache(self) -> KVCache:
        kv_cache = _kv_caches.setdefault(self.model, KVCache())
        if kv_cache.prefix_token_ids != self.prefix_token_ids:
            # An interrupted computation must not look complete.
            kv_cache.prefix_token_ids = ()
            kv_cache.prefix.clear()
            layout = BatchLayout([], [len(self.prefix_token_ids)], 0, self.model.device)
            self._compute_logits(self.prefix_token_ids, layout, kv_cache, 0)
            kv_cache.prefix_token_ids = self.prefix_token_ids
        return kv_cache

    def _compute_logits(
        self, token_ids: Sequence[int], layout: BatchLayout, kv_cache: KVCache, position_offset: int
    ) -> Tensor:
        """Return the next-token logits, with shape (sequence, vocabulary)."""

        def select_last_tokens(_module: Any, inputs: tuple[Tensor]) -> Tensor:
            return inputs[0][:, layout.last_indices]

        def restore_all_tokens(_module: Any, _inputs: Any, output: Tensor) -> Tensor:
            return output.new_zeros(1, len(token_ids), output.shape[2]).index_copy_(
                1, layout.last_indices, output
            )

        # After the last attention, only the last token of each sequence affects the logits.
        last_mlp = self.model.model.layers[-1].mlp
        with (
            last_mlp.register_forward_pre_hook(select_last_tokens),
            last_mlp.register_forward_hook(restore_all_tokens),
        ):
            output = self.model(
                input_ids=torch.tensor([token_ids], device=self.model.device),
                position_ids=(position_offset + layout.token_positions)[None],
                logits_to_keep=layout.last_indices,
                use_cache=False,
                kv_cache=kv_cache,
                layout=layout,
            )
        logits: Tensor = output.logits[0]
        return logits

    def _append_tokens(self, requests: Sequence[Request], logits: Tensor) -> None:
        candidates = logits.topk(min(CANDIDATE_COUNT, logits.shape[1]))
        rows = zip(requests, candidates.indices.tolist(), candidates.values.tolist(), strict=True)
        for index, (request, token_ids, candidate_logits) in enumerate(rows):
            if request.keeps_first_logits and not request.output_token_ids:
                request.first_logits = logits[index].clone()
            token_id = token_ids[0]
            if request.selector:
                token_id = request.selector.select_token(token_ids, candidate_logits, self.decode_token)
            request.output_token_ids.append(token_id)
            request.has_stopped = token_id in self.stop_token_ids


def _get_batch_limits(device: torch.device) -> BatchLimits:
    if device.type != "cuda":
        return CPU_LIMITS
    free_bytes, total_bytes = torch.cuda.mem_get_info(device)
    reusable_bytes = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    # Activations and logits grow with the batch, so the batch is proportional to the device's memory.
    gigabytes = max(1, total_bytes // 2**30)
    return BatchLimits(
        slot_count=32 * gigabytes,
        cache_bytes=(free_bytes + reusable_bytes) // 2,
        prompt_token_count=256 * gigabytes,
    )


def _dequeue_requests(queue: deque[Request], max_count: int, token_budget: int) -> list[Request]:
    requests: list[Request] = []
    while queue and len(requests) < max_count and token_budget > 0:
        requests.append(queue.popleft())
        token_budget -= len(requests[-1].input_token_ids)
    return requests


def _release_finished_slots(requests: list[Request], kv_cache: KVCache) -> list[Request]:
    """Move the last unfinished requests into the finished ones' slots, so that used slots stay contiguous."""
    unfinished_count = sum(not request.is_finished for request in requests)
    targets = [slot for slot in range(unfinished_count) if requests[slot].is_finished]
    sources = [slot for slot in range(unfinished_count, len(requests)) if not requests[slot].is_finished]
    running = requests[:unfinished_count]
    for source, target in zip(sources, targets, strict=True):
        running[target] = requests[source]
    if sources:
        kv_cache.move_slots(sources, targets, max(requests[slot].cached_length for slot in sources))
    return running
