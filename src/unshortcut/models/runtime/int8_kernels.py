"""Two interchangeable kernels for the product of 8-bit inputs and int8 weights on x86."""

import functools
import logging
import warnings

import torch
from torch import Tensor

logger = logging.getLogger(__name__)

INPUT_LEVELS = 127
INPUT_ZERO_POINT = 128


class OnednnKernel:
    """The maintained kernel, which takes plain integer tensors.

    Args:
        weight: int8 values of shape (output, input).
        scales: The value of one weight level, for each output.
    """

    def __init__(self, weight: Tensor, scales: Tensor) -> None:
        self._packed_weight = torch.ops.onednn.qlinear_prepack(weight, None)
        self._scales = scales.float()
        self._zero_points = torch.zeros(len(weight), dtype=torch.long)

    def multiply_rows(self, rows: Tensor) -> Tensor:
        """Round `rows`, of shape (row, input) with values in [-1, 1], and return the float32 product."""
        integers = (rows * INPUT_LEVELS).round_().add_(INPUT_ZERO_POINT).to(torch.uint8)
        input_arguments = (integers, 1 / INPUT_LEVELS, INPUT_ZERO_POINT)
        weight_arguments = (self._packed_weight, self._scales, self._zero_points)
        # No bias, a float32 output without requantisation, and no fused activation.
        output_arguments = (None, 1.0, 0, torch.float32, "none", (), "")
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            *input_arguments, *weight_arguments, *output_arguments
        )
        return product


class FbgemmKernel:
    """Like OnednnKernel, with less overhead per call. It needs PyTorch's deprecated quantised tensors."""

    def __init__(self, weight: Tensor, scales: Tensor) -> None:
        zero_points = torch.zeros(len(weight), dtype=torch.long)
        quantized_weight = torch._make_per_channel_quantized_tensor(weight, scales, zero_points, 0)
        self._packed_weight = torch.ops.quantized.linear_prepack(quantized_weight, None)

    def multiply_rows(self, rows: Tensor) -> Tensor:
        """Round `rows`, of shape (row, input) with values in [-1, 1], and return the float32 product."""
        product: Tensor = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32(
            rows, 1 / INPUT_LEVELS, INPUT_ZERO_POINT, self._packed_weight
        )
        return product


@functools.cache
def select_kernel() -> type[FbgemmKernel | OnednnKernel]:
    """Return FbgemmKernel if this release of PyTorch still runs it, else OnednnKernel."""
    try:
        # PyTorch emits this warning once per process.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", message=".*quantized.*deprecated")
            torch.backends.quantized.engine = "fbgemm"
            kernel = FbgemmKernel(torch.ones(1, 1, dtype=torch.int8), torch.ones(1, dtype=torch.double))
            kernel.multiply_rows(torch.ones(1, 1))
    except (AttributeError, RuntimeError) as error:
        logger.debug("Using oneDNN for int8, because FBGEMM is unavailable: %s", error)
        return OnednnKernel
    return FbgemmKernel
