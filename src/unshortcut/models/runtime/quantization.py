"""Linear layers in 8-bit integers, with no calibration data and no export."""

import functools
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D

from unshortcut.models.runtime.int8_kernels import select_kernel

ROTATION_SIZE = 32
# Seven bits: without VNNI, the CPU adds pairs of products in 16 bits, which must not overflow.
WEIGHT_LEVELS = 63
#: Layers with a smaller dimension gain no speed.
MIN_LAYER_SIZE = 128
# float32 copies of whole layers would fragment the heap by gigabytes.
WEIGHT_ROWS_PER_CHUNK = 128
MAX_QUANTIZATION_THREADS = 4
#: The names of sibling layers that are applied to the same input.
SHARED_INPUT_LAYERS = (
    ("q_proj", "k_proj", "v_proj"),
    ("gate_proj", "up_proj"),
    ("query", "key", "value"),
    ("q_lin", "k_lin", "v_lin"),
    ("q", "k", "v"),
)
#: Architectures that are known to accept the non-contiguous outputs of fused layers.
FUSABLE_MODEL_TYPES = {"llama", "mistral", "qwen2", "bert", "roberta", "xlm-roberta", "distilbert", "mpnet"}


@functools.cache
def _create_rotation_matrix() -> Tensor:
    return torch.tensor(hadamard(ROTATION_SIZE) / ROTATION_SIZE**0.5, dtype=torch.float32)


def _rotate_and_normalize(values: Tensor) -> tuple[Tensor, Tensor]:
    """Return `values` as rotated rows in [-1, 1], and their scales of shape (row, 1).

    Transformers have outliers in a few channels. Applying the same orthogonal rotation to inputs and
    weights distributes the outliers before rounding, and leaves the product unchanged.
    """
    rows = (values.reshape(-1, ROTATION_SIZE) @ _create_rotation_matrix()).view(-1, values.shape[-1])
    scales = torch.maximum(rows.amax(dim=1, keepdim=True), -rows.amin(dim=1, keepdim=True)).clamp_(min=1e-12)
    return rows.div_(scales), scales


class Int8Linear(nn.Module):
    """A linear layer with one scale per token, so that rounding does not depend on the rest of the batch.

    Args:
        weight: Shape (output, input), where the input size is a multiple of ROTATION_SIZE.
        bias: Shape (output,), or None.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        integers = torch.empty(weight.shape, dtype=torch.int8)
        scales = torch.empty(len(weight), dtype=torch.double)
        for start in range(0, len(weight), WEIGHT_ROWS_PER_CHUNK):
            chunk = slice(start, start + WEIGHT_ROWS_PER_CHUNK)
            rows, row_scales = _rotate_and_normalize(weight[chunk].detach().float())
            integers[chunk] = rows.mul_(WEIGHT_LEVELS).round_()
            scales[chunk] = row_scales.flatten()
        self.kernel = select_kernel()(integers, scales / WEIGHT_LEVELS)
        # Some architectures read the dtype of this attribute.
        self.weight = torch.empty(0)
        self.bias = None if bias is None else bias.detach().float().clone()

    def forward(self, inputs: Tensor) -> Tensor:
        """Apply the layer to the last axis of the float32 `inputs`."""
        rows, scales = _rotate_and_normalize(inputs)
        product = self.kernel.multiply_rows(rows)
        if self.bias is None:
            product.mul_(scales)
        else:
            torch.addcmul(self.bias, product, scales, out=product)
        return product.view(*inputs.shape[:-1], -1)


class _FusedLayers:
    """Applies sibling `layers` in one product, which rotates and rounds their shared input once."""

    def __init__(self, layers: Sequence[nn.Linear]) -> None:
        biases: list[Tensor] = [layer.bias for layer in layers if layer.bias is not None]
        self._layer = Int8Linear(
            torch.cat([layer.weight for layer in layers]), torch.cat(biases) if biases else None
        )
        self._output_sizes = [layer.out_features for layer in layers]
        # Threads share a model.
        self._pending = threading.local()

    def compute_output(self, index: int, inputs: Tensor) -> Tensor:
        """Return the output of the layer at `index`, and keep its siblings' outputs on the same `inputs`."""
        pending = self._pending
        if getattr(pending, "inputs", None) is not inputs or index not in pending.outputs:
            pending.outputs = dict(enumerate(self._layer(inputs).split(self._output_sizes, dim=-1)))
            pending.inputs = inputs
        output: Tensor = pending.outputs.pop(index)
        if not pending.outputs:
            pending.inputs = None
        return output


class FusedInt8Linear(nn.Module):
    """The layer at `index` of `fused_layers`."""

    def __init__(self, fused_layers: _FusedLayers, index: int) -> None:
        super().__init__()
        self.fused_layers = fused_layers
        self.index = index

    def forward(self, inputs: Tensor) -> Tensor:
        """Apply the layer to the last axis of the float32 `inputs`."""
        return self.fused_layers.compute_output(self.index, inputs)


def _is_quantizable(weight: Tensor) -> bool:
    return weight.shape[1] % ROTATION_SIZE == 0 and min(weight.shape) >= MIN_LAYER_SIZE


def _fuse_sibling_layers(parent: nn.Module) -> None:
    for names in SHARED_INPUT_LAYERS:
        children = [getattr(parent, name, None) for name in names]
        layers = [
            child for child in children if isinstance(child, nn.Linear) and _is_quantizable(child.weight)
        ]
        if len(layers) == len(names):
            fused_layers = _FusedLayers(layers)
            for index, name in enumerate(names):
                parent.set_submodule(name, FusedInt8Linear(fused_layers, index))


def quantize_model(model: Any) -> None:
    """Convert the large linear layers of the transformers `model` to int8, and the rest to float32."""

    def replace_module(name: str) -> None:
        module = model.get_submodule(name)
        if isinstance(module, NewGELUActivation):
            # The same function in one operation instead of eight.
            model.set_submodule(name, nn.GELU("tanh"))
        elif isinstance(module, nn.Linear | Conv1D):
            weight = module.weight.T if isinstance(module, Conv1D) else module.weight
            if _is_quantizable(weight):
                model.set_submodule(name, Int8Linear(weight, module.bias))

    # Selected here, because its warning filter is not thread-safe.
    select_kernel()
    with ThreadPoolExecutor(min(MAX_QUANTIZATION_THREADS, torch.get_num_threads())) as pool:
        if model.config.model_type in FUSABLE_MODEL_TYPES:
            list(
                pool.map(
                    _fuse_sibling_layers, [module for module in model.modules() if any(module.children())]
                )
            )
        list(pool.map(replace_module, [name for name, _ in model.named_modules()]))
    # Copying releases the memory-mapped checkpoint file.
    for parameter in model.parameters():
        parameter.data = parameter.data.to(torch.float32, copy=True)
    model.float()
