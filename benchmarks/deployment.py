"""Agreement of exported models with `predict`: python benchmarks/deployment.py [ENCODER]

Each kind of model trains on the bundled sample, and scores PolitiFact articles and their first sentences.
"""

import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import transformers

import unshortcut
from common import DATA_DIRECTORY, print_row
from unshortcut.core.resources import RESOURCE_DIRECTORY
from unshortcut.core.text import split_sentences
from unshortcut.mitigations.onnx_export import GRAPH_FILE, score_with_graph
from unshortcut.models.encoders import MINILM

TRAINING_ROW_COUNT = 100
ARTICLE_COUNT = 10


def predict_scores(model_directory, texts, precision):
    """Return the scores that `predict` gives `texts` with the model in `model_directory`, in `precision`."""
    with patch.dict(os.environ, UNSHORTCUT_PRECISION=precision):
        return unshortcut.predict(model_directory, pd.DataFrame({"text": texts}), progress=False).p_fake


def format_difference(first, second):
    """Return the largest absolute difference between the scores `first` and `second`."""
    return f"{np.abs(np.asarray(first) - np.asarray(second)).max():.1e}"


def main():
    """Print each model's graph size, and the largest differences in P(fake)."""
    encoder = sys.argv[1] if len(sys.argv) > 1 else MINILM
    train = pd.read_csv(RESOURCE_DIRECTORY / "demo.csv")[:TRAINING_ROW_COUNT]
    articles = pd.read_json(DATA_DIRECTORY / "restyled/politifact_test.jsonl", lines=True).text.tolist()
    batches = [articles[:ARTICLE_COUNT], [next(split_sentences(article))[:200] for article in articles]]
    texts = [text for batch in batches for text in batch]
    models = {
        "words only": {"encoder": "none"},
        "frozen": {"encoder": encoder},
        "fine-tuned": {"fine_tune": encoder},
    }
    print_row("Model", "Texts", "Graph (MB)", "ONNX, float32", "ONNX, int8", "Pipeline")
    for name, options in models.items():
        with tempfile.TemporaryDirectory() as directory:
            model_directory = Path(directory, "model")
            unshortcut.harden(train, model_directory, llm="none", progress=False, **options)
            export_directory = unshortcut.export(model_directory, Path(directory, "onnx"))
            onnx_scores = np.concatenate([score_with_graph(export_directory, batch) for batch in batches])
            scores = predict_scores(model_directory, texts, "float32")
            cells = [format_difference(onnx_scores, scores), "", ""]
            if name == "frozen":
                cells[1] = format_difference(onnx_scores, predict_scores(model_directory, texts, "int8"))
            if name == "fine-tuned":
                pipeline = transformers.pipeline("text-classification", str(model_directory))
                outputs = pipeline(texts, top_k=None, truncation=True)
                p_fake = [entry["score"] for row in outputs for entry in row if entry["label"] == "fake"]
                cells[2] = format_difference(p_fake, scores)
            print_row(name, len(texts), f"{(export_directory / GRAPH_FILE).stat().st_size / 1e6:.1f}", *cells)


if __name__ == "__main__":
    main()
