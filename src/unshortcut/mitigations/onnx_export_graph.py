"""The torch modules that are traced to ONNX. Each maps right-padded token ids to P(fake)."""

import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from scipy.special import logit
from tokenizers import Tokenizer
from torch import Tensor, nn

from unshortcut.mitigations.features import MIN_NORM
from unshortcut.mitigations.linear_scorer import LinearScorer
from unshortcut.models.encoders import Embed, InferenceStep
from unshortcut.models.runtime import loading
from unshortcut.models.runtime.reducers import count_prompt_tokens, pool_token_states

INPUT_NAMES = ("input_ids", "attention_mask")
OUTPUT_NAME = "p_fake"
OPSET_VERSION = 18


class ClassifierGraph(nn.Module):
    """The fine-tuned classifier of `step`. The tokenizer truncates its inputs."""

    def __init__(self, step: InferenceStep) -> None:
        super().__init__()
        self.classifier = _load_traceable_model(step)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """Return P(fake) of shape (text,) for `input_ids` and `attention_mask` of shape (text, token)."""
        logits = self.classifier(input_ids=input_ids, attention_mask=attention_mask).logits
        return logits.softmax(dim=1)[:, 1]


class LinearGraph(nn.Module):
    """The model of `scorer` at the prior `prevalence`, on whole texts encoded by `tokenizer`."""

    token_scales: Tensor
    token_weights: Tensor
    vector_weights: Tensor

    def __init__(self, scorer: LinearScorer, prevalence: float, tokenizer: Tokenizer) -> None:
        super().__init__()
        head = scorer.head
        token_weights, vector_weights = np.split(head.weights, [len(head.token_scales)])
        self.register_buffer("token_scales", torch.tensor(head.token_scales, dtype=torch.float32))
        self.register_buffer("token_weights", torch.tensor(token_weights, dtype=torch.float32))
        self.register_buffer("vector_weights", torch.tensor(vector_weights, dtype=torch.float32))
        self.bias = float(head.bias)
        self.prior_logit = float(logit(prevalence))
        special_mask = tokenizer.encode("a").special_tokens_mask
        self.prefix_count = special_mask.index(0)
        self.suffix_count = special_mask[::-1].index(0)
        step = scorer.extractor.encoder
        self.encoder = step and _EncoderGraph(step, self.prefix_count, self.suffix_count)

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        """Return P(fake) of shape (text,) for `input_ids` and `attention_mask` of shape (text, token)."""
        lengths = attention_mask.sum(dim=1, keepdim=True)
        positions = torch.arange(input_ids.shape[1])
        is_content = (positions >= self.prefix_count) & (positions < lengths - self.suffix_count)
        counts = torch.zeros(input_ids.shape[0], len(self.token_scales))  # (text, vocabulary)
        values = counts.scatter_add(1, input_ids, is_content.float()).clamp(max=1) * self.token_scales
        logits = values @ self.token_weights / values.norm(dim=1).clamp(min=MIN_NORM) + self.bias
        if self.encoder:
            logits = logits + self.encoder(input_ids, lengths) @ self.vector_weights
        has_content = is_content.float().amax(dim=1)  # an empty text scores the prevalence
        return (logits * has_content + self.prior_logit).sigmoid()


class _EncoderGraph(nn.Module):
    """Inserts the prompt, truncates as the tokenizer would, and returns unit embeddings."""

    prompt_ids: Tensor

    def __init__(self, step: Embed, prefix_count: int, suffix_count: int) -> None:
        super().__init__()
        self.model = _load_traceable_model(step)
        self.modes = step.pooling.modes
        self.token_limit = step.get_token_limit()
        self.prefix_count = prefix_count
        self.suffix_count = suffix_count
        tokenizer = step.load_tokenizer()
        prompt = step.pooling.prompt
        self.skipped_count = 0 if step.pooling.include_prompt else count_prompt_tokens(tokenizer, prompt)
        prompt_ids = tokenizer(prompt.rstrip(), add_special_tokens=False)["input_ids"]
        self.register_buffer("prompt_ids", torch.tensor([prompt_ids], dtype=torch.long))

    def forward(self, input_ids: Tensor, lengths: Tensor) -> Tensor:
        if self.prompt_ids.numel():
            prompt_ids = self.prompt_ids.expand(input_ids.shape[0], -1)
            parts = [input_ids[:, : self.prefix_count], prompt_ids, input_ids[:, self.prefix_count :]]
            input_ids = torch.cat(parts, dim=1)
            lengths = lengths + prompt_ids.shape[1]
        positions = torch.arange(torch.sym_min(input_ids.shape[1], self.token_limit))[None]  # (1, token)
        # A truncated text still ends in its closing special tokens.
        overflow = (lengths - self.token_limit).clamp(min=0)  # (text, 1)
        sources = positions + overflow * (positions >= self.token_limit - self.suffix_count)
        inputs = {"input_ids": input_ids.gather(1, sources), "attention_mask": (positions < lengths).long()}
        vectors = pool_token_states(self.model, inputs, self.modes, self.skipped_count)
        return nn.functional.normalize(vectors, dim=1)


def _load_traceable_model(step: InferenceStep) -> Any:
    """Load a private float32 copy on the CPU, because the model of `step` is shared and may be quantised."""
    model_class = getattr(transformers, step.model_class_name)
    return loading.load_pretrained(
        model_class, step.checkpoint, use_safetensors=True, dtype=torch.float32, attn_implementation="eager"
    )


def write_graph(graph: nn.Module, inputs: dict[str, Any], path: Path) -> None:
    """Trace `graph` on the example `inputs`, and save it at `path` with dynamic batch and sequence axes."""
    axes = {0: "text", 1: "token"}
    # The exporter warns about its own internals and about operators that these graphs do not use.
    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            graph.eval(),
            tuple(torch.from_numpy(inputs[name]) for name in INPUT_NAMES),
            input_names=INPUT_NAMES,
            output_names=[OUTPUT_NAME],
            dynamic_shapes=dict.fromkeys(INPUT_NAMES, axes),
            opset_version=OPSET_VERSION,
            verbose=False,
        )
    assert program is not None
    # The exporter's metadata contains stack traces with local paths.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    program.save(path)
