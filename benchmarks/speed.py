"""Encoding and rewriting beside peer engines, in CPU time: python benchmarks/speed.py [encoding] [rewriting]

Needs UNSHORTCUT_DATA and, for rewriting, llama-server on the PATH. Loading is excluded on both sides.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import transformers

import baselines
import unshortcut
from common import DATA_DIRECTORY, measure_cpu_seconds, print_row
from unshortcut.core.text import truncate_text
from unshortcut.execution.runner import CachingRunner
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.distilled.step import ADAPTER_DIRECTORY, BASE_CHECKPOINT, PROMPT_PREFIX, PROMPT_SUFFIX
from unshortcut.models.encoders import MINILM, Embed, l2_normalize
from unshortcut.models.runtime import loading
from unshortcut.models.runtime.adapters import merge_adapter
from unshortcut.models.runtime.generation import generate
from unshortcut.perturbations.rewriting.styles import Styles

TWEETS_FILE = DATA_DIRECTORY / "constraint/english_test_with_labels.csv"
ONNX_BATCH_SIZES = (1, 4, 32)


def benchmark_encoding() -> None:
    """Compare MiniLM in int8 with ONNX Runtime at its best batch size, in time and in error."""
    step = Embed(Checkpoint(MINILM), precision="int8")
    peer = baselines.OnnxEncoder(step.load_tokenizer(), step.max_tokens)
    step(["Warm up."])
    print_row("Texts", "ONNX Runtime", "unshortcut", "Ratio", "Lowest cosine to float32, theirs and ours")
    corpora = {
        "tweets": unshortcut.inspect(TWEETS_FILE).texts[:256],
        "articles": unshortcut.inspect(DATA_DIRECTORY / "celebrity").texts[::10],
    }
    for name, texts in corpora.items():
        peer_seconds = min(
            measure_cpu_seconds(partial(peer.encode_texts, texts, size)) for size in ONNX_BATCH_SIZES
        )
        seconds = min(
            measure_cpu_seconds(partial(CachingRunner().run, step, texts)) for _ in ONNX_BATCH_SIZES
        )
        exact_vectors = l2_normalize(Embed(step.checkpoint, precision="float32")(texts[:24]))
        cosines = [
            f"{(l2_normalize(vectors) * exact_vectors).sum(axis=1).min():.4f}"
            for vectors in (peer.encode_texts(texts[:24], 1), step(texts[:24]))
        ]
        ratio = f"{peer_seconds / seconds:.2f}×"
        print_row(
            f"{len(texts)} {name}", f"{peer_seconds:.2f} s", f"{seconds:.2f} s", ratio, ", ".join(cosines)
        )


def benchmark_rewriting() -> None:
    """Compare the distilled rewriter's model in int8 with llama.cpp in Q8_0. Neither side is guided."""
    texts = [truncate_text(text, 30) for text in unshortcut.inspect(TWEETS_FILE).texts[:64]]
    prompt = Styles.load().prompts["formal"]
    suffix = PROMPT_SUFFIX.format(style=prompt.name)
    tokenizer = loading.load_tokenizer(BASE_CHECKPOINT)
    model = loading.load_pretrained(transformers.AutoModelForCausalLM, BASE_CHECKPOINT, dtype="float32")
    merge_adapter(model, ADAPTER_DIRECTORY)
    requests = [
        (tokenizer.encode(PROMPT_PREFIX + text + suffix), prompt.get_token_limit(len(tokenizer.encode(text))))
        for text in texts
    ]
    with tempfile.TemporaryDirectory() as directory:
        baselines.write_gguf(model, tokenizer, Path(directory, "model.gguf"))
        peer_seconds, peer_token_count = baselines.measure_llama_cpp(Path(directory, "model.gguf"), requests)

    rewrite_texts = partial(
        generate, BASE_CHECKPOINT, "int8", prompt, template=(PROMPT_PREFIX, suffix), adapter=ADAPTER_DIRECTORY
    )
    rewrite_texts(texts[:1])
    completions = []
    seconds = measure_cpu_seconds(lambda: completions.extend(rewrite_texts(texts)))
    token_count = sum(len(tokenizer.encode(completion["text"])) + 1 for completion in completions)
    print_row("Engine", f"{len(texts)} tweets", "Output tokens")
    print_row("llama.cpp", f"{peer_seconds:.1f} s", peer_token_count)
    print_row("unshortcut", f"{seconds:.1f} s", token_count)


if __name__ == "__main__":
    BENCHMARKS = {"encoding": benchmark_encoding, "rewriting": benchmark_rewriting}
    for benchmark_name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[benchmark_name]()
