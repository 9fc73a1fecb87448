"""Rewriting and encoding on a CUDA GPU, beside the usual libraries: python benchmarks/accelerator.py

The models have the shapes of the real checkpoints and random weights, so nothing is downloaded and every
completion runs to its token limit. Times are wall times, the best of two after a warm-up, without loading.
"""

import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers
from sentence_transformers import SentenceTransformer

from unshortcut.core.resources import RESOURCE_DIRECTORY
from unshortcut.execution.runner import CachingRunner
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.encoders import Embed, l2_normalize
from unshortcut.models.llm import Llm
from unshortcut.models.prompt import Prompt

POSTS = pd.read_csv(RESOURCE_DIRECTORY / "demo.csv").text
CHAT_TEMPLATE = "{% for message in messages %}[CLS]{{ message.content }}[SEP]{% endfor %}[CLS]"
VOCABULARY_SIZE = 49_152
SMALL_LLM_SHAPE = {"hidden_size": 576, "intermediate_size": 1536, "num_hidden_layers": 30}
LARGE_LLM_SHAPE = {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 24}
LANGUAGE_MODELS = {
    "135M": (SMALL_LLM_SHAPE | {"num_attention_heads": 9, "num_key_value_heads": 3}, 0),
    "1.7B, with 6 examples": (LARGE_LLM_SHAPE | {"num_attention_heads": 32}, 6),
}
ENCODERS = {
    "MiniLM": {"hidden_size": 384, "intermediate_size": 1536, "num_hidden_layers": 6},
    "bert-base": {},
}
BASELINE_BATCH_SIZES = (256, 1024)


def create_texts(count: int) -> list[str]:
    """Return `count` distinct texts of 10 to 50 words."""
    rng = np.random.default_rng(0)
    words = POSTS.str.split().explode().to_numpy()
    return [" ".join(rng.choice(words, rng.integers(10, 51))) for _ in range(count)]


def save_model(model: transformers.PreTrainedModel, directory: Path) -> transformers.BertTokenizer:
    """Save `model` in `directory` with a word-level tokenizer, and return the tokenizer."""
    words = sorted(set(POSTS.str.lower().str.findall(r"\w+|[^\w\s]").explode()))
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    tokens += [f"unused{index}" for index in range(model.config.vocab_size - len(tokens))]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    tokenizer = transformers.BertTokenizer(
        vocab=vocabulary, model_max_length=512, chat_template=CHAT_TEMPLATE
    )
    tokenizer.save_pretrained(directory)
    model.save_pretrained(directory)
    return tokenizer


def measure_seconds(function: Callable[[], object]) -> float:
    """Return the wall time of `function`, including its GPU work."""
    durations = []
    for _ in range(3):
        start = time.perf_counter()
        function()
        torch.cuda.synchronize()
        durations.append(time.perf_counter() - start)
    return min(durations[1:])


def print_comparison(name: str, baseline_seconds: float, seconds: float, note: str = "") -> None:
    """Print `name`, `baseline_seconds`, our `seconds`, their ratio and `note`."""
    ratio = baseline_seconds / seconds
    print(f"| {name} | {baseline_seconds:.2f} s | {seconds:.2f} s | {ratio:.1f}× | {note} |")


def benchmark_rewriting(name: str, directory: Path) -> None:
    """Compare with transformers' `generate` on batches sorted by length, for the language model `name`."""
    shape, example_count = LANGUAGE_MODELS[name]
    config = transformers.LlamaConfig(
        vocab_size=VOCABULARY_SIZE, eos_token_id=3, tie_word_embeddings=True, **shape
    )
    with torch.device("cuda"):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    tokenizer = save_model(model, directory)
    examples = tuple((text, text) for text in POSTS[:example_count])
    prompt = Prompt("formal", "Reword:", examples=examples, output_length_ratio=1, base_output_tokens=8)
    texts = sorted(create_texts(2048), key=lambda text: len(tokenizer.tokenize(text)))

    def generate_in_batches(batch_size: int) -> None:
        for start in range(0, len(texts), batch_size):
            batch = texts[start : start + batch_size]
            chats = tokenizer.apply_chat_template(
                [prompt.build_messages(text) for text in batch], tokenize=False
            )
            inputs = tokenizer(
                chats,
                padding=True,
                padding_side="left",
                add_special_tokens=False,
                return_token_type_ids=False,
                return_tensors="pt",
            )
            limit = prompt.get_token_limit(len(tokenizer.tokenize(batch[-1])))
            tokenizer.batch_decode(model.generate(**inputs.to("cuda"), max_new_tokens=limit, pad_token_id=0))

    baseline_seconds = min(
        measure_seconds(partial(generate_in_batches, size)) for size in BASELINE_BATCH_SIZES
    )
    torch.cuda.empty_cache()
    seconds = measure_seconds(partial(CachingRunner().run, Llm(str(directory)).create_step(prompt), texts))
    print_comparison(f"rewriting {len(texts):,} texts, {name}", baseline_seconds, seconds)


def benchmark_encoding(name: str, directory: Path) -> None:
    """Compare with sentence-transformers in float16, for the encoder `name`."""
    save_model(transformers.BertModel(transformers.BertConfig(**ENCODERS[name])), directory)
    texts = create_texts(20_000)
    baseline = SentenceTransformer(str(directory), device="cuda").half()
    baseline_seconds = min(
        measure_seconds(partial(baseline.encode, texts, batch_size=size)) for size in BASELINE_BATCH_SIZES
    )
    exact_step = Embed(Checkpoint(str(directory)), precision="float32")
    for step in (exact_step, replace(exact_step, precision="float16")):
        seconds = measure_seconds(partial(CachingRunner().run, step, texts))
        error = np.linalg.norm(
            l2_normalize(step(texts[:500])) - l2_normalize(exact_step(texts[:500])), axis=1
        )
        title = f"encoding {len(texts):,} texts, {name}, {step.precision}"
        print_comparison(title, baseline_seconds, seconds, f"largest error {error.max():.1e}")


if __name__ == "__main__":
    print(torch.cuda.get_device_name(), "torch", torch.__version__, "transformers", transformers.__version__)
    for benchmark, names in ((benchmark_encoding, ENCODERS), (benchmark_rewriting, LANGUAGE_MODELS)):
        for model_name in names:
            with tempfile.TemporaryDirectory() as model_directory:
                benchmark(model_name, Path(model_directory))
