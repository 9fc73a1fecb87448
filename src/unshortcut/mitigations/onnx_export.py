"""Exports a hardened model as an ONNX graph, a tokenizer and a model card."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer

from unshortcut.core.errors import InputError, ModelError
from unshortcut.core.run import write_json
from unshortcut.core.types import Floats
from unshortcut.execution.runner import CachingRunner
from unshortcut.mitigations.fine_tuning import FineTunedModel
from unshortcut.mitigations.linear_scorer import LinearScorer
from unshortcut.mitigations.saved import SavedModel
from unshortcut.models.checkpoint import Checkpoint

EXPORT_FORMAT = 1
GRAPH_FILE = "model.onnx"
TOKENIZER_FILE = "tokenizer.json"
SETTINGS_FILE = "export.json"
CARD_FILE = "README.md"
#: The largest accepted difference in P(fake) between the graph and the model in float32.
TOLERANCE = 1e-4
#: They cover padding, truncation, and characters outside a vocabulary.
PROBE_TEXTS = (
    "Officials said on Monday that 12 schools will reopen.",
    "SHOCKING!!! They don't want you to see this café's 秘密 😱",
    "The committee met again. " * 150 + "A secret cure was hidden.",
    "No.",
)

_CARD = """\
---
library_name: onnx
pipeline_tag: text-classification
tags: [onnx, misinformation, unshortcut]
{base_model}---

# Misinformation detector (ONNX)

Exported from a model that `unshortcut harden` trained. {reading}

It learned which texts resemble the fake ones in its training data, and does not check facts. The card of
the source model has its evaluation. Do not act on a score without human review.

## Usage

Run in this directory, after `pip install onnxruntime tokenizers`:

```python
import numpy as np
import onnxruntime
from tokenizers import Tokenizer

tokenizer = Tokenizer.from_file("tokenizer.json")
session = onnxruntime.InferenceSession("model.onnx")


def predict_proba(texts):
    encodings = tokenizer.encode_batch(texts)
    inputs = {{
        "input_ids": np.array([encoding.ids for encoding in encodings], dtype=np.int64),
        "attention_mask": np.array([encoding.attention_mask for encoding in encodings], dtype=np.int64),
    }}
    return session.run(["p_fake"], inputs)[0]


p_fake = predict_proba(["The council approved the budget on Monday."])
print(p_fake, p_fake >= {threshold!r})
```

A text is predicted fake from `p_fake` = {threshold:.4g}.
Keep the padding and truncation settings of `tokenizer.json`.

## Agreement with unshortcut

At export, `p_fake` differed from the source model's float32 scores by at most {difference:.1e}
on {probe_count} test texts. The tolerance is {tolerance:.0e}.{precision_note}
"""
_PRECISION_NOTE = (
    " On a CPU, `unshortcut predict` runs a frozen encoder in reduced precision unless"
    " `UNSHORTCUT_PRECISION=float32` is set."
)

ExportableModel = SavedModel | FineTunedModel


def export_onnx(model: ExportableModel, directory: Path) -> None:
    """Write `model` into `directory`. Raises ModelError unless the graph reproduces the model's scores."""
    if not all(map(find_spec, ("onnx", "onnxscript", "onnxruntime"))):
        raise InputError("export needs the ONNX packages. Run: pip install onnx onnxscript onnxruntime")
    from unshortcut.mitigations.onnx_export_graph import ClassifierGraph, LinearGraph, write_graph

    graph: Any
    if isinstance(model, FineTunedModel):
        step = model.create_step()
        tokenizer = _create_tokenizer(step.checkpoint)
        tokenizer.enable_truncation(model.max_tokens, direction=step.load_tokenizer().truncation_side)
        graph = ClassifierGraph(step)
    else:
        scorer = _get_float32_scorer(model)
        model = replace(model, scorer=scorer)
        tokenizer = _create_tokenizer(scorer.extractor.checkpoint)
        graph = LinearGraph(scorer, model.prevalence, tokenizer)
    try:
        write_graph(graph, _encode_texts(tokenizer, PROBE_TEXTS[:2]), directory / GRAPH_FILE)
    except RuntimeError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise ModelError(f"PyTorch cannot export this model's architecture to ONNX: {cause:.200}") from error
    tokenizer.save(str(directory / TOKENIZER_FILE), pretty=False)
    expected = model.predict_proba(PROBE_TEXTS, CachingRunner())
    difference = float(np.abs(score_with_graph(directory, PROBE_TEXTS) - expected).max())
    if not difference <= TOLERANCE:
        raise ModelError(
            f"The ONNX graph's scores differ from the model's by {difference:.2g}, so it was not saved.\n"
            "Run harden with another --encoder or --fine-tune model."
        )
    write_json(directory / SETTINGS_FILE, {"format": EXPORT_FORMAT, "threshold": model.threshold})
    (directory / CARD_FILE).write_text(_format_card(model, difference), encoding="utf-8")


def score_with_graph(directory: Path, texts: Sequence[str]) -> Floats:
    """Return P(fake) for `texts`, in one batch, from the exported model in `directory`."""
    import onnxruntime

    session = onnxruntime.InferenceSession(directory / GRAPH_FILE, providers=["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(str(directory / TOKENIZER_FILE))
    p_fake: Floats = session.run(None, _encode_texts(tokenizer, texts))[0]
    return p_fake


def _get_float32_scorer(model: SavedModel) -> LinearScorer:
    if model.preprocessor:
        raise InputError("This model rewrites each text with an LLM first, which ONNX cannot do.")
    if not isinstance(model.scorer, LinearScorer):
        raise InputError("A model from unshortcut 0.4 or earlier cannot be exported. Run harden again.")
    extractor = model.scorer.extractor
    encoder = extractor.encoder and replace(extractor.encoder, precision="float32")
    return replace(model.scorer, extractor=replace(extractor, encoder=encoder))


def _create_tokenizer(checkpoint: Checkpoint) -> Tokenizer:
    """Return a copy of the tokenizer of `checkpoint` that pads on the right and does not truncate."""
    from unshortcut.models.runtime.loading import load_tokenizer

    source = load_tokenizer(checkpoint)
    if not hasattr(source, "backend_tokenizer"):
        raise InputError(
            f"The tokenizer of {checkpoint.name} has no tokenizer.json form, which export needs."
        )
    tokenizer = Tokenizer.from_str(source.backend_tokenizer.to_str())
    tokenizer.no_truncation()
    pad_id = source.pad_token_id or 0
    tokenizer.enable_padding(pad_id=pad_id, pad_token=tokenizer.id_to_token(pad_id))
    return tokenizer


def _encode_texts(tokenizer: Tokenizer, texts: Sequence[str]) -> dict[str, Any]:
    encodings = tokenizer.encode_batch(list(texts))
    return {
        "input_ids": np.array([encoding.ids for encoding in encodings], dtype=np.int64),
        "attention_mask": np.array([encoding.attention_mask for encoding in encodings], dtype=np.int64),
    }


def _format_card(model: ExportableModel, difference: float) -> str:
    encoder = model.extractor.encoder if isinstance(model, SavedModel) else None
    if isinstance(model, FineTunedModel):
        reading = f"It reads the first {model.max_tokens} tokens of a text."
    elif encoder:
        reading = f"It reads every word of a text, and embeds the first {encoder.get_token_limit()} tokens."
    else:
        reading = "It reads every word of a text."
    has_hub_encoder = encoder and not encoder.checkpoint.is_directory
    return _CARD.format(
        base_model=f"base_model: {encoder.checkpoint.name}\n" if encoder and has_hub_encoder else "",
        reading=reading,
        threshold=float(model.threshold),
        difference=difference,
        probe_count=len(PROBE_TEXTS),
        tolerance=TOLERANCE,
        precision_note=_PRECISION_NOTE if encoder else "",
    )
