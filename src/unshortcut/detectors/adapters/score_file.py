"""Adapts a file of scores for the texts that `stress --export` wrote."""

import re
from collections.abc import Sequence
from pathlib import Path

from unshortcut.core.config import DatasetConfig
from unshortcut.core.errors import InputError
from unshortcut.core.hashing import hash_json
from unshortcut.core.labels import normalize_label
from unshortcut.data.columns import get_column_names, get_column_texts
from unshortcut.data.names import format_list, normalize_column_name
from unshortcut.data.tables import read_table
from unshortcut.detectors.adapters.decoding import (
    LABEL_KEYS,
    PROBABILITY_KEYS,
    SCORE_KEYS,
    Output,
    decode_batch,
)
from unshortcut.detectors.adapters.fitted import FittedDetector
from unshortcut.detectors.adapters.outputs import OutputParser

EXPORT_COLUMNS = ("text_id", "text")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")


def get_text_id(text: str) -> str:
    """Return the identifier of `text` in an exported file."""
    return f"t{hash_json(text)[:15]}"  # the letter stops a spreadsheet from reading a number


def load_score_file(path: Path, fake_labels: Sequence[str]) -> FittedDetector:
    """Return a detector that looks up scores in `path`. `fake_labels` names the fake classes."""
    frame = read_table(path, DatasetConfig(), [])
    columns = {normalize_column_name(name): get_column_texts(frame[name]) for name in get_column_names(frame)}
    output_names = _select_output_columns(list(columns))
    if not output_names or not columns.keys() & set(EXPORT_COLUMNS):
        raise InputError(
            f"{path} must be the exported file with a p_fake column added. It has: {format_list(columns)}."
        )
    if not fake_labels and not columns.keys() & set(PROBABILITY_KEYS):
        for name in {*output_names} - {"is_fake"}:
            if set(map(normalize_label, columns[name])) - {""} == {"true", "false"}:
                raise InputError(
                    f"{name} in {path} holds True and False. Name the fake value with --detector-fake."
                )
    rows = [
        {name: _DECIMAL_COMMA.sub(".", columns[name][row]) for name in output_names}
        for row in range(len(frame))
    ]
    text_ids = columns.get("text_id") or map(get_text_id, columns["text"])
    outputs = dict(zip(text_ids, decode_batch(rows, len(rows)), strict=True))

    def look_up_outputs(texts: Sequence[str]) -> list[Output]:
        requested_ids = [get_text_id(text) for text in texts]
        missing_count = sum(text_id not in outputs for text_id in requested_ids)
        if missing_count:
            raise InputError(
                f"{path} has no score for {missing_count:,} of the {len(texts):,} texts."
                " Use the same data and options as for --export."
            )
        return [outputs[text_id] for text_id in requested_ids]

    return FittedDetector(
        str(path),
        look_up_outputs,
        OutputParser(fake_labels),
        is_live=False,
        can_score=lambda text: get_text_id(text) in outputs,
    )


def _select_output_columns(names: Sequence[str]) -> list[str]:
    selected = [name for name in names if name in (*PROBABILITY_KEYS, *SCORE_KEYS, *LABEL_KEYS)]
    # `label` may be the ground truth, so it counts as a prediction only beside a confidence.
    if set(selected) & set(PROBABILITY_KEYS) or not set(selected) & set(SCORE_KEYS):
        selected = [name for name in selected if name not in ("label", "class", "verdict")]
    return selected
