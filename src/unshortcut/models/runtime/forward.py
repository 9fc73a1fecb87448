"""One forward pass of a frozen model over texts, in batches of similar length."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from unshortcut.core.types import Floats
from unshortcut.models.precision import Precision
from unshortcut.models.runtime.reducers import OutputReducer
from unshortcut.models.runtime.threads import map_in_threads

# On a CPU, the fastest batch is one whose activations fit in the processor cache.
TOKENS_PER_BATCH = {"cpu": 320, "mps": 4096, "cuda": 16_384}
#: A prefix with this many characters per token almost always fills the token limit.
MAX_CHARACTERS_PER_TOKEN = 16

#: The tokenizer's unpadded output: for each column, a list of values per text.
TokenColumns = dict[str, list[list[int]]]


def tokenize_items(tokenizer: Any, items: Sequence[Any], max_tokens: int) -> TokenColumns:
    """Apply `tokenizer` to `items`, which are texts or pairs of texts, and truncate to `max_tokens`."""

    def tokenize_batch(batch: Sequence[Any]) -> TokenColumns:
        return dict(
            tokenizer(list(batch), truncation=True, max_length=max_tokens, return_attention_mask=True)
        )

    if not isinstance(items[0], str) or tokenizer.truncation_side == "left":
        return tokenize_batch(items)
    # Tokenising the whole of a huge text would take longer than the model does.
    max_characters = MAX_CHARACTERS_PER_TOKEN * max_tokens
    columns = tokenize_batch([text[:max_characters] for text in items])
    for index, text in enumerate(items):
        if len(text) > max_characters and len(columns["input_ids"][index]) < max_tokens:
            for name, (values,) in tokenize_batch([text]).items():
                columns[name][index] = values
    return columns


def run_model(
    model: Any, tokenizer: Any, columns: TokenColumns, reduce_output: OutputReducer, precision: Precision
) -> list[Floats]:
    """Return the result of `reduce_output` for each text of `columns`, which `tokenizer` produced.

    `model` must be loaded in `precision`.
    """
    lengths = [len(token_ids) for token_ids in columns["input_ids"]]
    pad_token_id = getattr(model.config, "pad_token_id", None)
    pad_values = {"input_ids": pad_token_id or 0}

    @torch.inference_mode()
    def run_batch(indices: list[int]) -> Sequence[Floats]:
        inputs = {
            name: _pad_rows([rows[index] for index in indices], pad_values.get(name, 0)).to(model.device)
            for name, rows in columns.items()
        }
        values = reduce_output(model, inputs)
        if isinstance(values, torch.Tensor):
            return list(values.cpu().numpy())
        return [value.numpy().copy() for value in values]

    token_budget = TOKENS_PER_BATCH[model.device.type]
    # A decoder's classification head finds the last token by the pad token, and refuses a batch without one.
    if pad_token_id is None and type(model).__name__.endswith("ForSequenceClassification"):
        token_budget = 0
    # In low precision on a CPU, padding would make a text's value depend on the rest of its batch.
    allow_padding = model.device.type != "cpu" or precision == "float32"
    batches = _group_by_length(lengths, token_budget, allow_padding and tokenizer.padding_side == "right")
    values_by_index: dict[int, Floats] = {}
    results = map_in_threads(run_batch, batches) if model.device.type == "cpu" else map(run_batch, batches)
    for indices, values in zip(batches, results, strict=True):
        values_by_index.update(zip(indices, values, strict=True))
    return [values_by_index[index] for index in range(len(lengths))]


def _pad_rows(rows: list[list[int]], pad_value: int) -> torch.Tensor:
    padded = np.full((len(rows), max(1, *map(len, rows))), pad_value, dtype=np.int64)
    for padded_row, row in zip(padded, rows, strict=True):
        padded_row[: len(row)] = row
    return torch.from_numpy(padded)


def _group_by_length(lengths: list[int], token_budget: int, allow_padding: bool) -> list[list[int]]:
    batches: list[list[int]] = []
    width = 0
    for index in sorted(range(len(lengths)), key=lambda index: -lengths[index]):
        has_capacity = bool(batches) and (len(batches[-1]) + 1) * max(1, width) <= token_budget
        if not has_capacity or (lengths[index] != width and not allow_padding):
            batches.append([])
            width = lengths[index]
        batches[-1].append(index)
    return batches
