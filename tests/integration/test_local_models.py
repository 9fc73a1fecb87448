"""The inference engine on real checkpoints."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from helpers.language_models import generate_with_transformers
from support import SMALL_LLM
from unshortcut.core.text import extract_numbers
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.encoders import MINILM, Embed, l2_normalize
from unshortcut.models.precision import select_precision
from unshortcut.models.runtime.generation import generate
from unshortcut.perturbations.rewriting.styles import Styles

PROMPT = Styles.load().prompts["formal"]
TEXTS = ["omg cats can't taste sugar", "Officials counted 36827520 tests by the end of August, a record."]


def test_batched_generation_equals_that_of_transformers():
    prompt = replace(PROMPT, preserve_numbers=False, base_output_tokens=0, output_length_ratio=1)
    checkpoint = Checkpoint(SMALL_LLM)
    texts = [completion["text"] for completion in generate(checkpoint, "float32", prompt, TEXTS)]
    assert texts == [generate_with_transformers(checkpoint, prompt, text) for text in TEXTS]


def test_a_rewrite_in_the_default_precision_keeps_its_number():
    (completion,) = generate(Checkpoint(SMALL_LLM), select_precision("generate"), PROMPT, TEXTS[1:])
    assert extract_numbers(completion["text"]) == {"36827520"}


@pytest.mark.parametrize("precision", ["int8", "bfloat16"])
def test_low_precision_is_close_to_float32(posts, precision):
    if precision == "int8" and not torch.cpu.get_capabilities().get("avx2"):
        pytest.skip("int8 needs x86 with AVX2")
    texts = posts.text[:20].tolist()
    vectors = l2_normalize(Embed(Checkpoint(MINILM), precision=precision)(texts))
    exact_vectors = l2_normalize(Embed(Checkpoint(MINILM), precision="float32")(texts))
    assert not np.allclose(vectors, exact_vectors, atol=1e-4)
    assert (vectors * exact_vectors).sum(axis=1).min() > 0.99
