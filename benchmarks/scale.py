"""Usage as the row count grows, and the request rate: python benchmarks/scale.py [cues] [predict] [server]"""

import asyncio
import json
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd

import unshortcut
from common import COMMAND, DATA_DIRECTORY, measure_process, print_row

ROW_COUNTS = (100_000, 1_000_000)
WORDS_PER_PHRASE = 4
PHRASES_PER_TEXT = 4
REPLY_SECONDS = 0.2
CONCURRENCY = 64


def write_rows(directory: Path, row_count: int) -> None:
    """Write rows.csv in `directory`, with `row_count` short texts spliced from real tweets."""
    dataset = unshortcut.inspect(DATA_DIRECTORY / "constraint/Constraint_Train.csv")
    phrases = []
    labels = []
    for text, label in zip(dataset.texts, dataset.labels, strict=True):
        words = text.split()
        for start in range(len(words) - WORDS_PER_PHRASE + 1):
            phrases.append(" ".join(words[start : start + WORDS_PER_PHRASE]))
            labels.append("fake" if label else "real")
    indices = np.random.default_rng(0).integers(0, len(phrases), (row_count, PHRASES_PER_TEXT))
    texts = [" ".join(phrases[index] for index in text_indices) for text_indices in indices]
    frame = pd.DataFrame({"text": texts, "label": np.array(labels)[indices[:, 0]]})
    frame.to_csv(directory / "rows.csv", index=False)


def write_rows_and_model(directory: Path, row_count: int) -> None:
    """Write `row_count` rows in `directory`, and a hardened model whose encoder costs almost nothing."""
    import transformers

    write_rows(directory, row_count)
    encoder = directory / "encoder"
    config = transformers.BertConfig(hidden_size=8, num_hidden_layers=0, num_attention_heads=1)
    transformers.BertModel(config).save_pretrained(encoder)
    transformers.AutoTokenizer.from_pretrained("google-bert/bert-base-uncased").save_pretrained(encoder)
    rows = pd.read_csv(directory / "rows.csv", nrows=100)
    detector = unshortcut.HardenedDetector(encoder, llm="none", cache=directory / "cache")
    detector.fit(rows.text, rows.label).save(directory / "model")


def measure_commands(commands: list[str], write_inputs: Callable[[Path, int], None]) -> None:
    """Print the usage of each of `commands` at each row count, on the files of `write_inputs`."""
    for row_count in ROW_COUNTS:
        with tempfile.TemporaryDirectory() as directory:
            # Another process writes the inputs, because a child's peak memory starts at its parent's.
            writer = multiprocessing.Process(target=write_inputs, args=(Path(directory), row_count))
            writer.start()
            writer.join()
            for command in commands:
                usage = measure_process([*COMMAND, *command.split()], cwd=directory)
                print_row(f"{row_count:,} rows", command.split()[0], usage)


def benchmark_cues() -> None:
    """Measure reading, and the cue checks that need no model."""
    audit = "audit rows.csv --llm none --shortcuts none --detectors none --quiet --out run --cache cache"
    measure_commands(["inspect rows.csv", audit], write_rows)


def benchmark_predict() -> None:
    """Measure streaming prediction."""
    measure_commands(["predict model rows.csv --quiet --out scored.csv"], write_rows_and_model)


def serve_completions(port_queue: "multiprocessing.Queue[int]") -> None:
    """Answer each request after REPLY_SECONDS, on a loopback port that is put in `port_queue`."""
    body = json.dumps({"choices": [{"message": {"content": "Done."}, "finish_reason": "stop"}]})
    response = (
        f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}"
    )

    async def handle_connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while headers := await reader.readuntil(b"\r\n\r\n"):
            await reader.readexactly(int(headers.lower().split(b"content-length: ")[1].split()[0]))
            await asyncio.sleep(REPLY_SECONDS)
            writer.write(response.encode())

    async def run_server() -> None:
        server = await asyncio.start_server(handle_connection, "127.0.0.1", 0)
        port_queue.put(server.sockets[0].getsockname()[1])
        await server.serve_forever()

    asyncio.run(run_server())


def benchmark_server() -> None:
    """Measure the request rate in wall time, as a fraction of what the server's latency allows."""
    from unshortcut.execution.cache import Cache
    from unshortcut.execution.runner import CachingRunner
    from unshortcut.models.backends.server import Server
    from unshortcut.models.llm import Llm
    from unshortcut.models.prompt import Prompt

    port_queue: multiprocessing.Queue[int] = multiprocessing.Queue()
    multiprocessing.Process(target=serve_completions, args=(port_queue,), daemon=True).start()
    llm = Llm("slow", Server(f"http://127.0.0.1:{port_queue.get()}/v1"))
    step = llm.create_step(Prompt("formal", "Reword:"))
    texts = [f"Claim number {index}." for index in range(30 * CONCURRENCY)]
    step(["Warm up."])
    with tempfile.TemporaryDirectory() as directory, closing(Cache(directory)) as cache:
        start = time.perf_counter()
        CachingRunner(cache, concurrency=CONCURRENCY).run(step, texts)
        rate = len(texts) / (time.perf_counter() - start)
    efficiency = rate * REPLY_SECONDS / CONCURRENCY
    print_row(f"{len(texts):,} requests", f"{rate:.0f} per second", f"{efficiency:.0%} of the ideal")


if __name__ == "__main__":
    BENCHMARKS = {"cues": benchmark_cues, "predict": benchmark_predict, "server": benchmark_server}
    for benchmark_name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[benchmark_name]()
