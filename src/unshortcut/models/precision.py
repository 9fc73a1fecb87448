"""Selects the fastest dtype for the hardware."""

import functools
import os
from typing import Literal, cast, get_args

from unshortcut.core.cluster import CLUSTER_HAS_GPU
from unshortcut.core.errors import InputError

Precision = Literal["float32", "float16", "bfloat16", "int8"]
Workload = Literal["encode", "generate"]
_CUDA_PRECISIONS: dict[Workload, Precision] = {"encode": "float32", "generate": "bfloat16"}


def select_precision(workload: Workload) -> Precision:
    """Return UNSHORTCUT_PRECISION if it is set, else the fastest precision for `workload`."""
    requested = os.environ.get("UNSHORTCUT_PRECISION")
    if not requested:
        return _CUDA_PRECISIONS[workload] if CLUSTER_HAS_GPU.get() else _detect_precision(workload)
    if requested not in get_args(Precision):
        raise InputError(f"UNSHORTCUT_PRECISION is {requested!r}. Use {', '.join(get_args(Precision))}.")
    return cast(Precision, requested)


def uses_cuda(precision: Precision) -> bool:
    """Return whether models in `precision` run on CUDA, here or on the cluster. int8 runs on the CPU."""
    if precision == "int8":
        return False
    import torch

    return CLUSTER_HAS_GPU.get() or torch.cuda.is_available()


@functools.cache
def _detect_precision(workload: Workload) -> Precision:
    import torch

    if torch.cuda.is_available():
        if workload == "generate" and not torch.cuda.is_bf16_supported(including_emulation=False):
            return "float32"
        return _CUDA_PRECISIONS[workload]
    if torch.backends.mps.is_available():
        return "bfloat16" if workload == "generate" else "float32"
    capabilities = torch.cpu.get_capabilities()
    # Generation reads every weight once per token, so it gains more from small weights than from AMX.
    if workload == "encode" and capabilities.get("amx_bf16"):
        return "bfloat16"
    if capabilities.get("avx2") and torch.backends.mkldnn.is_available():
        return "int8"
    return "bfloat16" if workload == "generate" else "float32"
