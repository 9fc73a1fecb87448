"""The peer engines that speed.py compares with. Each uses as many threads as torch does."""

import json
import socket
import subprocess
import time
import urllib.request
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gguf
import numpy as np
import onnxruntime
import psutil
import torch
import transformers
from huggingface_hub import hf_hub_download

LLAMA_SLOT_COUNT = 64
LLAMA_TOKENS_PER_SLOT = 256


class OnnxEncoder:
    """The published int8 export of MiniLM on ONNX Runtime, with batches sorted by length.

    Args:
        tokenizer: MiniLM's tokenizer.
        max_tokens: The number of tokens to which a text is truncated.
    """

    def __init__(self, tokenizer: transformers.PreTrainedTokenizerBase, max_tokens: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx")
        self.session = onnxruntime.InferenceSession(path, options)
        self.tokenizer = tokenizer
        self.max_tokens = max_tokens

    def encode_texts(self, texts: Sequence[str], batch_size: int) -> np.ndarray:
        """Return the mean-pooled vectors of `texts`, computed `batch_size` at a time."""
        order = np.argsort([len(text) for text in texts])
        vectors = []
        for start in range(0, len(texts), batch_size):
            batch = [texts[index] for index in order[start : start + batch_size]]
            inputs = self.tokenizer(
                batch, padding=True, truncation=True, max_length=self.max_tokens, return_tensors="np"
            )
            states = self.session.run(None, dict(inputs))[0]
            mask = inputs["attention_mask"][..., None].astype(np.float32)
            vectors.append((states * mask).sum(axis=1) / mask.sum(axis=1))
        return np.concatenate(vectors)[order.argsort()]


def write_gguf(
    model: transformers.LlamaForCausalLM, tokenizer: transformers.PreTrainedTokenizerFast, path: Path
) -> None:
    """Write the SmolLM2 `model` and its `tokenizer` to `path`, with 8-bit weights (Q8_0)."""
    config = model.config
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(range(len(tokenizer))))
    writer.add_token_merges(
        [" ".join(pair) for pair in json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]]
    )
    writer.add_eos_token_id(tokenizer.eos_token_id)
    tensor_names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in model.state_dict().items():
        # llama.cpp rotates adjacent dimensions, where transformers rotates the two halves of a head.
        if "q_proj" in name or "k_proj" in name:
            weight = weight.unflatten(0, (-1, 2, config.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        dtype = gguf.GGMLQuantizationType.Q8_0 if weight.ndim == 2 else gguf.GGMLQuantizationType.F32
        data = gguf.quantize(weight.float().numpy(), dtype)
        writer.add_tensor(tensor_names.get_name(name, try_suffixes=(".weight",)), data, raw_dtype=dtype)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def measure_llama_cpp(model_path: Path, requests: Sequence[tuple[list[int], int]]) -> tuple[float, int]:
    """Return llama-server's CPU time and output token count on `model_path`, with continuous batching.

    Each of `requests` is a prompt's token ids and its output limit.
    """
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = ["llama-server", "--model", model_path, "--host", "127.0.0.1", "--port", port]
    command += ["--threads", torch.get_num_threads(), "--parallel", LLAMA_SLOT_COUNT, "--cache-ram", 0]
    command += ["--ctx-size", LLAMA_SLOT_COUNT * LLAMA_TOKENS_PER_SLOT]

    def count_output_tokens(request: tuple[list[int], int]) -> int:
        token_ids, limit = request
        body = {"prompt": token_ids, "n_predict": limit, "samplers": ["top_k"], "top_k": 1}
        with urllib.request.urlopen(
            f"http://127.0.0.1:{port}/completion", json.dumps(body).encode()
        ) as response:
            return int(json.load(response)["tokens_predicted"])

    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as server:
        try:
            _wait_until_healthy(f"http://127.0.0.1:{port}/health", server)
            count_output_tokens(requests[0])
            start = sum(psutil.Process(server.pid).cpu_times()[:2])
            with ThreadPoolExecutor(LLAMA_SLOT_COUNT) as pool:
                token_count = sum(pool.map(count_output_tokens, requests))
            return sum(psutil.Process(server.pid).cpu_times()[:2]) - start, token_count
        finally:
            server.kill()


def _wait_until_healthy(url: str, server: subprocess.Popen) -> None:
    while server.poll() is None:
        try:
            urllib.request.urlopen(url).close()
            return
        except OSError:
            time.sleep(0.5)
    raise RuntimeError("llama-server exited before it was ready.")
