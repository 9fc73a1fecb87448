import json
from dataclasses import replace

import pytest
import torch
import transformers
from safetensors.torch import save_file

from helpers.language_models import CHAT_TEMPLATE, generate_with_transformers, save_tiny_language_model
from unshortcut import ModelError
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.prompt import Prompt
from unshortcut.models.runtime import decoding
from unshortcut.models.runtime.generation import generate
from unshortcut.models.runtime.number_constraint import NumberConstraint

PROMPT = Prompt("test", "Reword:", system="Be brief.", output_length_ratio=0.3, base_output_tokens=3)
TEXTS = [
    "The mayor opened a bridge.",
    "omg",
    "Officials counted 368 tests by August.",
    "Rain.",
    "It is late.",
]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return save_tiny_language_model(tmp_path_factory.mktemp("language-model"))


def generate_texts(checkpoint, prompt=PROMPT, texts=TEXTS, **options):
    return [completion["text"] for completion in generate(checkpoint, "float32", prompt, texts, **options)]


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [
        ("Llama", {}),
        ("Mistral", {"sliding_window": None}),
        ("Mistral", {"sliding_window": 16}),
        ("Qwen2", {}),
    ],
)
def test_completions_equal_those_of_transformers(tmp_path, monkeypatch, architecture, settings):
    # With fewer slots than texts, prompts start beside running sequences, and slots are moved and reused.
    limits = replace(decoding.CPU_LIMITS, slot_count=3, prompt_token_count=60)
    monkeypatch.setattr(decoding, "_get_batch_limits", lambda _device: limits)
    checkpoint = save_tiny_language_model(tmp_path, architecture, **settings)
    assert generate_texts(checkpoint) == [
        generate_with_transformers(checkpoint, PROMPT, text) for text in TEXTS
    ]


def test_a_new_prompt_replaces_the_cached_prefix(checkpoint):
    generate_texts(checkpoint)
    prompt = replace(PROMPT, instruction="Shorten:")
    assert generate_texts(checkpoint, prompt, TEXTS[:1]) == [
        generate_with_transformers(checkpoint, prompt, TEXTS[0])
    ]


@pytest.mark.parametrize(
    "chat_template",
    [
        "{% if messages[0].role == 'system' %}{{ raise_exception('No system role') }}{% endif %}"
        + CHAT_TEMPLATE,
        CHAT_TEMPLATE.replace("in messages", "in messages if message.role != 'system'"),
    ],
)
def test_a_template_without_a_system_role_still_receives_the_system_text(tmp_path, chat_template):
    checkpoint = save_tiny_language_model(tmp_path, chat_template=chat_template)
    expected = generate_with_transformers(checkpoint, PROMPT, TEXTS[0], use_system_role=False)
    assert generate_texts(checkpoint, texts=TEXTS[:1]) == [expected]


def test_a_model_without_a_chat_template_is_refused(tmp_path):
    with pytest.raises(ModelError, match="not a chat model"):
        generate_texts(save_tiny_language_model(tmp_path, chat_template=None))


def test_a_text_that_exceeds_the_context_is_too_long(checkpoint):
    completions = generate(checkpoint, "float32", PROMPT, ["word " * 900, "word"])
    assert [completion["finish"] == "too long" for completion in completions] == [True, False]


class ScriptedSelector:
    """Selects the tokens of a fixed text, then the stop token."""

    def __init__(self, tokenizer, text):
        self.token_ids = iter([*tokenizer.encode(text), tokenizer.eos_token_id])

    def select_token(self, token_ids, logits, decode):
        assert logits == sorted(logits, reverse=True)
        return next(self.token_ids)


@pytest.mark.parametrize("sliding_window", [None, 16])
def test_a_selector_determines_the_output_in_both_decoders(tmp_path, sliding_window):
    checkpoint = save_tiny_language_model(tmp_path, "Mistral", sliding_window=sliding_window)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    completions = generate(
        checkpoint,
        "float32",
        PROMPT,
        TEXTS,
        create_selector=lambda text: ScriptedSelector(tokenizer, text[:2]),
    )
    assert completions == [{"text": text[:2], "finish": "stop", "odds": None} for text in TEXTS]


def test_an_adapter_gives_the_completions_of_the_merged_model(checkpoint, tmp_path):
    generator = torch.Generator().manual_seed(0)
    down_projection = torch.randn(2, 32, generator=generator)
    up_projection = torch.randn(32, 2, generator=generator)
    layer_name = "model.layers.0.self_attn.o_proj"
    tensors = {"lora_A": down_projection, "lora_B": up_projection}
    save_file(
        {f"base_model.model.{layer_name}.{name}.weight": tensor for name, tensor in tensors.items()},
        tmp_path / "adapter_model.safetensors",
    )
    (tmp_path / "adapter_config.json").write_text(json.dumps({"r": 2, "lora_alpha": 1}))
    merged_directory = save_tiny_language_model(tmp_path / "merged").name
    model = transformers.AutoModelForCausalLM.from_pretrained(checkpoint.name)
    model.get_submodule(layer_name).weight.data += 0.5 * up_projection @ down_projection
    model.save_pretrained(merged_directory)
    template = ("<|start|>", "<|end|>formal\n")
    adapted_texts = generate_texts(checkpoint, template=template, adapter=tmp_path)
    assert adapted_texts == generate_texts(Checkpoint(merged_directory), template=template)
    assert adapted_texts != generate_texts(checkpoint, template=template)


@pytest.mark.parametrize(
    ("source", "candidate_lists", "expected"),
    [
        ("It had 1524 labs", [["1"], ["5"], [",", "2"], ["4"], ["0", " labs"]], "1524 labs"),
        ("About 75k tests", [["7"], ["5"], [","], ["0"], ["0"], ["0"], ["0", " tests"]], "75,000 tests"),
        ("The coronavirus", [["COVID"], ["-"], ["1"], ["9"], [" hit "], ["4", "many"]], "COVID-19 hit many"),
    ],
)
def test_the_number_constraint_selects_the_best_token_that_adds_no_number(source, candidate_lists, expected):
    constraint = NumberConstraint(source)
    output = ""
    for candidates in candidate_lists:
        output += candidates[constraint.find_allowed_token(range(len(candidates)), candidates.__getitem__)]
    assert output == expected
