"""Assigns the columns of one source to their roles, and marks the rows that cannot be used."""

from enum import StrEnum

import numpy as np
import pandas as pd

from unshortcut.core.config import DatasetConfig
from unshortcut.core.errors import InputError
from unshortcut.core.labels import normalize_label
from unshortcut.data import columns
from unshortcut.data.cells import get_column_texts
from unshortcut.data.header_detection import OVERFLOW_COLUMN
from unshortcut.data.labels import is_boolean_column, normalize_label_column
from unshortcut.data.names import normalize_column_name
from unshortcut.data.sources import Source

NO_LABEL = -1
_ROLES = ("id", "group", "split")


class DropReason(StrEnum):
    """The keys of `data.dropped` in `summary.json`. Blank rows are only noted."""

    BLANK = "blank"
    OVERFLOW = "more cells than the header"
    REPEATED_HEADER = "repeated header"
    NO_TEXT = "no text"
    NO_LABEL = "no label"
    OTHER_LABEL = "another label"


class LabelledTable:
    """The rows of `source`, in the split's `part`, read as `config` says. Inferences go to `notes`.

    Attributes:
        rows: The columns text, label_value, label, part, id, group, split and drop_reason.
        other_columns: The source's remaining non-empty columns, as text.
    """

    def __init__(self, source: Source, part: int, config: DatasetConfig, notes: list[str]) -> None:
        frame = columns.flatten_columns(source.frame)
        if frame.empty:
            raise InputError(f"{source.name} holds no rows.")
        self.source = source
        self.part = part
        self.text_columns = columns.find_text_columns(frame, config.text, source.name)
        self.rows = pd.DataFrame({"text": columns.join_text_columns(frame, self.text_columns, source.name)})
        self.rows["part"] = part
        self.rows["label"] = NO_LABEL if source.label is None else source.label
        self.rows["label_value"] = ""
        self.label_column: str | None = None
        self.is_boolean = False
        label_note = ""
        if source.label is None:
            self.label_column = columns.find_label_column(frame, config, self.text_columns, source.name)
            self.is_boolean = is_boolean_column(frame[self.label_column], self.label_column)
            self.rows["label_value"] = normalize_label_column(frame[self.label_column])
            label_note = f" Label: {self.label_column}."

        role_columns = _find_role_columns(frame, config, source.name)
        self.id_column = None if source.has_file_ids else role_columns.get("id")
        for role in _ROLES:
            self.rows[role] = get_column_texts(frame[role_columns[role]]) if role in role_columns else ""
        if source.pair_keys and not config.group:
            self.rows["group"] = [f"{part}/{key}" for key in source.pair_keys]
            notes.append("Files with the same number in both classes are kept together as a pair.")
        notes.append(f"Text: {' + '.join(self.text_columns)}.{label_note}")

        used_names = {
            *self.text_columns,
            self.label_column,
            role_columns.get("id"),
            role_columns.get("split"),
        }
        other_names = [name for name in columns.get_column_names(frame) if name not in used_names]
        if "split" in map(normalize_column_name, other_names) and not config.split:
            notes.append("The column split is not used. To train and test by it, add --split.")
        if source.label is not None:
            other_names = [name for name in other_names if normalize_column_name(name) != "label"]
        self.other_columns = pd.DataFrame(
            {name: cells for name in other_names if any(cells := get_column_texts(frame[name]))}, frame.index
        )
        self.rows["drop_reason"] = self._find_drop_reasons(frame)

    def _find_drop_reasons(self, frame: pd.DataFrame) -> pd.Series:
        """Return the first reason that applies to each row, or "" for a usable row."""
        rows = self.rows
        has_no_text = rows["text"] == ""
        has_no_value = rows["label_value"] == ""
        has_no_other_cell = (rows["id"] == "") & (self.other_columns == "").all(axis="columns")
        has_header_value = rows["label_value"] == normalize_label(self.label_column)
        conditions = {
            DropReason.BLANK: has_no_text & has_no_value & has_no_other_cell,
            DropReason.OVERFLOW: frame.get(OVERFLOW_COLUMN, pd.Series(False, frame.index)).eq(True),
            DropReason.REPEATED_HEADER: has_header_value & rows["text"].isin(frame.columns),
            DropReason.NO_TEXT: has_no_text,
            DropReason.NO_LABEL: has_no_value & (rows["label"] == NO_LABEL),
        }
        reasons = pd.Series("", frame.index)
        for reason, condition in reversed(conditions.items()):
            reasons[np.asarray(condition, dtype=bool)] = reason.value
        return reasons


def _find_role_columns(frame: pd.DataFrame, config: DatasetConfig, source_name: str) -> dict[str, str]:
    role_columns = {
        role: columns.resolve_column(frame, requested, f"--{role}", source_name)
        for role in _ROLES
        if (requested := getattr(config, role))
    }
    top_level_names = [name for name in frame.columns if "." not in name]
    if id_names := columns.match_known_columns(top_level_names, "id_columns"):
        role_columns.setdefault("id", id_names[0])
    return role_columns
