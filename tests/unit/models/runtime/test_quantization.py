import copy

import numpy as np
import pytest
import torch
import transformers

from helpers.tiny_models import save_tiny_bert
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.encoders import Embed, l2_normalize
from unshortcut.models.runtime import int8_kernels, quantization
from unshortcut.models.runtime.int8_kernels import OnednnKernel, select_kernel
from unshortcut.models.runtime.quantization import Int8Linear

pytestmark = pytest.mark.skipif(
    not torch.cpu.get_capabilities().get("avx2"), reason="int8 needs x86 with AVX2"
)


@pytest.fixture(params=["selected", "onednn"])
def kernel(request, monkeypatch):
    if request.param == "onednn":
        monkeypatch.setattr(quantization, "select_kernel", lambda: OnednnKernel)


@pytest.fixture
def operands():
    """A weight, a bias, and inputs with an outlier channel and very different scales per token."""
    generator = torch.Generator().manual_seed(0)
    weight = torch.randn(200, 256, generator=generator)
    bias = torch.randn(200, generator=generator)
    inputs = torch.randn(2, 5, 256, generator=generator) * torch.logspace(-1, 3, 5)[:, None]
    inputs[..., 7] *= 30
    return weight, bias, inputs


@pytest.mark.parametrize("has_bias", [True, False])
def test_the_layer_is_within_two_percent_of_float32_for_every_token(kernel, operands, has_bias):
    weight, bias, inputs = operands
    bias = bias if has_bias else None
    expected = torch.nn.functional.linear(inputs, weight, bias)
    errors = (Int8Linear(weight, bias)(inputs) - expected).norm(dim=-1) / expected.norm(dim=-1)
    assert 1e-4 < errors.max() < 0.02


def test_extreme_values_do_not_overflow_and_zeros_give_the_bias(kernel):
    # The rotation maps this row to a constant one, so every integer is at its maximum.
    row = torch.zeros(256).index_fill(0, torch.arange(0, 256, quantization.ROTATION_SIZE), 1)
    layer = Int8Linear(row.repeat(128, 1), torch.ones(128))
    outputs = layer(torch.stack([row, -row, 0 * row]))
    assert outputs[:, 0].tolist() == pytest.approx([9, -7, 1], rel=1e-4)


def test_both_kernels_compute_the_same_product(operands, monkeypatch):
    weight, bias, inputs = operands
    expected = Int8Linear(weight, bias)(inputs)
    monkeypatch.setattr(quantization, "select_kernel", lambda: OnednnKernel)
    assert (Int8Linear(weight, bias)(inputs) - expected).norm() < 1e-3 * expected.norm()


def test_onednn_is_selected_when_pytorch_has_no_quantized_tensors(monkeypatch):
    monkeypatch.delattr(torch, "_make_per_channel_quantized_tensor", raising=False)
    assert select_kernel.__wrapped__() is int8_kernels.OnednnKernel


def test_an_int8_encoder_is_close_to_float32_and_ignores_the_batch(kernel, tmp_path, posts):
    checkpoint = Checkpoint(str(save_tiny_bert(tmp_path, hidden_size=128, intermediate_size=128)))
    texts = posts.text[:20].tolist()
    step = Embed(checkpoint, precision="int8")
    vectors = l2_normalize(step(texts))
    exact_vectors = l2_normalize(Embed(checkpoint, precision="float32")(texts))
    assert any(isinstance(module, Int8Linear) for module in step.load_model().modules())
    assert 0 < np.linalg.norm(vectors - exact_vectors, axis=1).max() < 0.02
    np.testing.assert_allclose(l2_normalize(step(texts[:1]))[0], vectors[0], atol=1e-5)


@pytest.mark.parametrize("model_type", sorted(quantization.FUSABLE_MODEL_TYPES))
def test_fusing_sibling_layers_changes_no_output(model_type, monkeypatch):
    sizes = {"hidden_size": 128, "intermediate_size": 128, "num_attention_heads": 2, "num_key_value_heads": 2}
    config = transformers.AutoConfig.for_model(model_type, vocab_size=16, num_hidden_layers=1, **sizes)
    fused_model = transformers.AutoModel.from_config(config).eval().requires_grad_(False)
    unfused_model = copy.deepcopy(fused_model)
    quantization.quantize_model(fused_model)
    monkeypatch.setattr(quantization, "FUSABLE_MODEL_TYPES", set())
    quantization.quantize_model(unfused_model)
    assert any(isinstance(module, quantization.FusedInt8Linear) for module in fused_model.modules())
    for token_ids in torch.arange(3, 15).view(2, 2, 3):
        torch.testing.assert_close(fused_model(token_ids)[0], unfused_model(token_ids)[0])
