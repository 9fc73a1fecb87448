"""Merges a LoRA adapter into a model's weights, so that inference costs nothing extra."""

import json
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import nn


@torch.no_grad()
def merge_adapter(model: nn.Module, directory: Path) -> None:
    """Add the LoRA update in `directory`, in peft's format, to the linear layers of the float32 `model`."""
    config = json.loads((directory / "adapter_config.json").read_text(encoding="utf-8"))
    tensors = load_file(directory / "adapter_model.safetensors")
    scale = config["lora_alpha"] / config["r"]
    for name, down_projection in tensors.items():
        if name.endswith(".lora_A.weight"):
            up_projection = tensors[name.replace(".lora_A.", ".lora_B.")]
            weight = model.get_parameter(name.removeprefix("base_model.model.").replace(".lora_A.", "."))
            weight.addmm_(up_projection.float(), down_projection.float(), alpha=scale)
