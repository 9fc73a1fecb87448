"""Turns the Markdown report of `harden` into a model card for the Hugging Face Hub."""

import json
from pathlib import PurePosixPath, PureWindowsPath

from unshortcut.core.schema.harden import HardenSummary
from unshortcut.core.types import Json

_UNSHORTCUT_USAGE = """import unshortcut

detector = unshortcut.load("path/to/this/directory")
p_fake = detector.predict_proba(["The text to score."])[:, 1]"""
_TRANSFORMERS_USAGE = """from transformers import pipeline

classify = pipeline("text-classification", "path/to/this/directory", truncation=True)
classify(["The text to score."])"""


def build_model_card(summary: HardenSummary, report: str) -> str:
    """Return `report` between the Hub metadata and a usage example for the model of `summary`."""
    model = summary.model
    metadata: Json = {
        "library_name": "transformers" if model.is_fine_tuned else "unshortcut",
        "pipeline_tag": "text-classification",
        "tags": ["misinformation-detection", "unshortcut"],
    }
    if summary.data.english:
        metadata["language"] = "en"
    if not (PurePosixPath(model.encoder).is_absolute() or PureWindowsPath(model.encoder).is_absolute()):
        metadata["base_model"] = model.encoder
    # JSON values are valid YAML.
    front_matter = "".join(f"{key}: {json.dumps(value)}\n" for key, value in metadata.items())
    usage = _TRANSFORMERS_USAGE if model.is_fine_tuned else _UNSHORTCUT_USAGE
    return f"---\n{front_matter}---\n\n{report.rstrip()}\n\n## Usage\n\n```python\n{usage}\n```\n"
