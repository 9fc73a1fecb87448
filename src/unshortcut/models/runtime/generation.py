"""Applies a prompt to texts with a local language model."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jinja2
import torch
from torch import Tensor

from unshortcut.core.errors import ModelError
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.precision import Precision
from unshortcut.models.prompt import Completion, Prompt, create_empty_completion
from unshortcut.models.runtime import loading
from unshortcut.models.runtime.decoding import Decoder, Request
from unshortcut.models.runtime.number_constraint import NumberConstraint
from unshortcut.models.runtime.shared_prefix import ATTENTION_NAME
from unshortcut.models.runtime.token_selection import TokenSelector

#: Architectures with plain causal attention, which can be batched over a shared prefix.
BATCHABLE_MODEL_TYPES = {"llama", "mistral", "qwen2", "qwen3", "granite", "olmo2", "smollm3", "phi3"}
DEFAULT_CONTEXT_TOKENS = 2048
_TEXT_PLACEHOLDER = "\ue000"


@torch.inference_mode()
def generate(
    checkpoint: Checkpoint,
    precision: Precision,
    prompt: Prompt,
    texts: Sequence[str],
    template: tuple[str, str] | None = None,
    adapter: Path | None = None,
    create_selector: Callable[[str], TokenSelector] | None = None,
) -> list[Completion]:
    """Return the greedy completion of each text. A text that exceeds the context is "too long".

    Args:
        checkpoint: A causal language model.
        precision: Its dtype.
        prompt: The task and the output limit.
        texts: The inputs.
        template: The strings before and after each text. Default: the model's chat template around `prompt`.
        adapter: The directory of a LoRA adapter to merge into the model.
        create_selector: Creates the selector for a text. Default: NumberConstraint, if `prompt` requires it.
    """
    tokenizer = loading.load_tokenizer(checkpoint)
    template = template or _render_chat_template(checkpoint, prompt)
    prefix_ids, suffix_ids = tokenizer(list(template), add_special_tokens=False)["input_ids"]
    if create_selector is None and prompt.preserve_numbers:
        create_selector = NumberConstraint
    # A chat-template token inside a user's text stays text.
    encoded_texts = tokenizer(list(texts), add_special_tokens=False, split_special_tokens=True)["input_ids"]
    requests = [
        Request(
            input_token_ids=token_ids + suffix_ids,
            max_output_tokens=prompt.get_token_limit(len(token_ids)),
            selector=create_selector(text) if create_selector else None,
            keeps_first_logits=bool(prompt.choices),
        )
        for text, token_ids in zip(texts, encoded_texts, strict=True)
    ]
    config = checkpoint.config
    max_length = config.get("max_position_embeddings", DEFAULT_CONTEXT_TOKENS) - len(prefix_ids)
    if admitted := [request for request in requests if request.max_length <= max_length]:
        has_sliding_window = config.get("sliding_window") and config.get("use_sliding_window", True)
        is_batchable = config["model_type"] in BATCHABLE_MODEL_TYPES and not has_sliding_window
        attention = ATTENTION_NAME if is_batchable else None
        model = loading.load_model("AutoModelForCausalLM", checkpoint, precision, attention, adapter)
        stop_token_ids = _get_stop_token_ids(model, tokenizer)
        decoder = Decoder(model, tuple(prefix_ids), stop_token_ids, functools.cache(tokenizer.decode))
        if is_batchable:
            decoder.decode_in_batches(admitted)
        else:
            decoder.decode_sequentially(admitted)
    return [_build_completion(request, tokenizer, prompt.choices) for request in requests]


def _render_chat_template(checkpoint: Checkpoint, prompt: Prompt) -> tuple[str, str]:
    """Return the strings before and after the user's text."""
    tokenizer = loading.load_tokenizer(checkpoint)
    if not tokenizer.chat_template:
        raise ModelError(f"{checkpoint.name} is not a chat model. Name an instruction-tuned one with --llm.")
    reason = "it omits part of the prompt"
    # Templates without a system role either raise an error or omit the message.
    for use_system_role in (True, False):
        messages = prompt.build_messages(_TEXT_PLACEHOLDER, use_system_role)
        try:
            chat = tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        except jinja2.TemplateError as error:
            reason = str(error)
            continue
        prefix, placeholder, suffix = chat.rpartition(_TEXT_PLACEHOLDER)
        if placeholder and prompt.system.strip() in chat:
            return prefix, suffix
    raise ModelError(f"Cannot use the chat template of {checkpoint.name}: {reason}\nName another --llm.")


def _get_stop_token_ids(model: Any, tokenizer: Any) -> set[int]:
    configured = model.generation_config.eos_token_id
    token_ids = configured if isinstance(configured, list) else [configured]
    return {tokenizer.eos_token_id, *token_ids} - {None}


def _build_completion(request: Request, tokenizer: Any, choices: Sequence[str]) -> Completion:
    if not request.output_token_ids:
        return create_empty_completion("too long")
    probabilities = None
    if request.first_logits is not None:
        probabilities = _compute_choice_probabilities(request.first_logits, tokenizer, choices)
    return Completion(
        text=tokenizer.decode(request.output_token_ids, skip_special_tokens=True),
        finish="stop" if request.has_stopped else "length",
        odds=probabilities,
    )


def _compute_choice_probabilities(logits: Tensor, tokenizer: Any, choices: Sequence[str]) -> list[float]:
    """Sum over case and spacing, without the first tokens that all `choices` share."""
    probabilities = logits.float().softmax(dim=0)
    first_token_sets = []
    for word in choices:
        variants = [word, word.lower(), f" {word}", f" {word.lower()}"]
        first_token_sets.append(
            {tokenizer.encode(variant, add_special_tokens=False)[0] for variant in variants}
        )
    shared_token_ids = set.intersection(*first_token_sets)
    return [float(probabilities[list(token_ids - shared_token_ids)].sum()) for token_ids in first_token_sets]
