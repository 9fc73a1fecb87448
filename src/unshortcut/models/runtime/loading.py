"""Loads tokenizers and models, and bounds how many stay in memory."""

import functools
import gc
import logging
import threading
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import try_to_load_from_cache

from unshortcut.core.errors import ModelError
from unshortcut.models.checkpoint import Checkpoint, translate_errors
from unshortcut.models.converted_weights import fetch_converted_revision, read_converted_revision
from unshortcut.models.precision import Precision
from unshortcut.models.runtime.adapters import merge_adapter
from unshortcut.models.runtime.quantization import quantize_model

logger = logging.getLogger(__name__)
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

#: An LLM stays loaded beside the models that check its rewrites.
MAX_LOADED_MODELS = 4
_VOCABULARY_FILES = (
    "tokenizer.json",
    "vocab.txt",
    "vocab.json",
    "spiece.model",
    "spm.model",
    "tokenizer.model",
)
#: In order of last use.
_loaded_models: dict[tuple[Any, ...], Any] = {}
_loading_lock = threading.Lock()


def select_device(precision: Precision = "float32") -> torch.device:
    """Return the device for a model in `precision`. The int8 kernels run only on the CPU."""
    if precision != "int8" and torch.cuda.is_available():
        return torch.device("cuda")
    if precision != "int8" and torch.backends.mps.is_available():
        return torch.device("mps")
    return torch.device("cpu")


def load_pretrained(model_class: Any, checkpoint: Checkpoint, **options: Any) -> Any:
    """Call `model_class.from_pretrained` on `checkpoint` with `options`, offline if its files are cached."""
    load_revision = functools.partial(
        model_class.from_pretrained, checkpoint.name, trust_remote_code=False, **options
    )
    with translate_errors(checkpoint):
        if checkpoint.is_directory:
            return load_revision()
        revision = read_converted_revision(checkpoint) or checkpoint.revision
        try:
            return load_revision(revision=revision, local_files_only=True)
        except OSError:
            logger.debug("Downloading %s at %s", checkpoint.name, revision)
        try:
            return load_revision(revision=revision)
        except OSError as error:
            if "does not appear to have a file named" not in str(error):
                raise
        return load_revision(revision=fetch_converted_revision(checkpoint))


def load_tokenizer(checkpoint: Checkpoint) -> Any:
    """Return the tokenizer of `checkpoint`, which is shared within the process."""
    return _load_tokenizer_revision(checkpoint, checkpoint.revision)


@functools.lru_cache(maxsize=2 * MAX_LOADED_MODELS)
def _load_tokenizer_revision(checkpoint: Checkpoint, revision: str) -> Any:
    options: dict[str, Any] = {}
    if not checkpoint.is_directory:
        paths = [
            try_to_load_from_cache(checkpoint.name, name, revision=revision) for name in _VOCABULARY_FILES
        ]
        options = {"revision": revision, "local_files_only": any(isinstance(path, str) for path in paths)}
    with translate_errors(checkpoint):
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            checkpoint.name, trust_remote_code=False, **options
        )
    # Without a vocabulary file, transformers silently builds a tokenizer that maps every word to unknown.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise ModelError(
            f"{checkpoint.name} has no tokenizer.\n"
            "Save it beside the model with tokenizer.save_pretrained(), or go online to download it."
        )
    return tokenizer


def load_model(
    model_class_name: str,
    checkpoint: Checkpoint,
    precision: Precision,
    attention: str | None = None,
    adapter: Path | None = None,
) -> Any:
    """Return a frozen model, which is shared within the process.

    Args:
        model_class_name: The name of a transformers class, such as "AutoModel".
        checkpoint: The weights.
        precision: The dtype, which also determines the device.
        attention: The name of a registered attention implementation.
        adapter: The directory of a LoRA adapter to merge into a causal language model.
    """
    arguments = (model_class_name, checkpoint, precision, attention, adapter)
    key = (*arguments, checkpoint.revision)
    with _loading_lock:
        model = _loaded_models.pop(key, None)
        if model is None:
            # Evicting first keeps the old and the new weights from being in memory together.
            if len(_loaded_models) >= MAX_LOADED_MODELS:
                del _loaded_models[next(iter(_loaded_models))]
                gc.collect()
            model = _create_model(*arguments)
        _loaded_models[key] = model
    return model


def _create_model(
    model_class_name: str,
    checkpoint: Checkpoint,
    precision: Precision,
    attention: str | None,
    adapter: Path | None,
) -> Any:
    logger.debug("Loading %s in %s", checkpoint.name, precision)
    dtype = "auto" if precision == "int8" else getattr(torch, precision)
    model, loading_info = load_pretrained(
        getattr(transformers, model_class_name),
        checkpoint,
        use_safetensors=True,
        dtype=torch.float32 if adapter else dtype,
        attn_implementation=attention,
        output_loading_info=True,
    )
    # A bare encoder's pooler is unused, but a classifier's feeds its head.
    missing_names = [
        name
        for name in loading_info["missing_keys"]
        if "pooler" not in name or model_class_name != "AutoModel"
    ]
    if missing_names:
        raise ModelError(
            f"{checkpoint.name} has no weights for {min(missing_names)}, so its outputs would be"
            " random. Name a model that was trained for this task."
        )
    model.eval().requires_grad_(False)
    if adapter:
        merge_adapter(model, adapter)
        # Softmax ignores a shift of all logits, and the mean row would use most of the int8 range.
        weight = model.get_output_embeddings().weight
        model.get_output_embeddings().weight = torch.nn.Parameter(
            weight - weight.mean(dim=0), requires_grad=False
        )
    if precision == "int8":
        quantize_model(model)
    elif adapter:
        for parameter in model.parameters():
            parameter.data = parameter.data.to(dtype)
    return model.to(select_device(precision))


def get_max_input_tokens(model: Any, tokenizer: Any) -> int:
    """Return the maximum sequence length that both `model` and `tokenizer` accept."""
    position_count = getattr(model.config, "max_position_embeddings", None) or 0
    if position_count <= 0:
        return int(tokenizer.model_max_length)
    # The RoBERTa family reserves the positions up to its padding index, conventionally two.
    embeddings = getattr(model.base_model, "embeddings", None)
    padding_index = getattr(getattr(embeddings, "position_embeddings", None), "padding_idx", None)
    if padding_index is not None:
        position_count -= max(2, padding_index + 1)
    return int(min(position_count, tokenizer.model_max_length))
