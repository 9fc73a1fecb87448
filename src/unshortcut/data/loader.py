"""Builds a `Dataset` from what the user named, with a note on every inference and dropped row."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from unshortcut.core.config import DatasetConfig
from unshortcut.core.dataset import TEST, TRAIN, VALIDATION, Dataset
from unshortcut.core.errors import InputError
from unshortcut.core.labels import get_label_class, normalize_label
from unshortcut.core.types import LABEL_NAMES, Ints
from unshortcut.data import benchmarks, limits
from unshortcut.data.labelled_table import NO_LABEL, DropReason, LabelledTable
from unshortcut.data.labels import map_label_values, normalize_label_column
from unshortcut.data.language import is_english
from unshortcut.data.names import format_list, infer_file_class, normalize_column_name, parse_part
from unshortcut.data.sources import Data as Data
from unshortcut.data.sources import Source, open_sources
from unshortcut.data.sources import get_input_paths as get_input_paths
from unshortcut.data.sources import parse_source as parse_source
from unshortcut.data.sources import to_source_list as to_source_list
from unshortcut.data.stream import InputSchema

PART_NAMES = ("train", "validation", "test")
#: An inferred text column is rejected if it is empty in this fraction of a class.
MAX_MISSING_TEXT_FRACTION = 0.5


def load_dataset(data: Data, config: DatasetConfig, cache_directory: Path | None = None) -> Dataset:
    """Read the labelled `data` as `config` says. A benchmark is downloaded to `cache_directory`."""
    return _load_tables(data, config, cache_directory)[0]


def load_dataset_with_rows(
    data: Data, config: DatasetConfig, cache_directory: Path | None, added_columns: Sequence[str]
) -> tuple[Dataset, pd.DataFrame]:
    """Return `load_dataset(data, config, cache_directory)` and every input row, dropped ones included.

    The input must have none of `added_columns`. A class or a part that only a file's name or flag gave
    becomes the column `label` or `split`.
    """
    dataset, tables = _load_tables(data, config, cache_directory)
    schema = InputSchema(added_columns)
    frames = []
    for table in tables:
        frame = table.source.frame
        if table.source.label is not None:
            frame = _add_constant_column(
                frame, "label", LABEL_NAMES[table.source.label], get_label_class, table.source.name
            )
        if config.test:
            frame = _add_constant_column(
                frame, "split", PART_NAMES[table.part], parse_part, table.source.name
            )
        schema.add_source(table.source.name, [frame])
        frames.append(frame)
    frames = [schema.align_columns(frame) for frame in frames]
    return dataset, pd.concat(frames, ignore_index=len(frames) > 1)


def _add_constant_column(
    frame: pd.DataFrame, name: str, value: str, parse_value: Callable[[str], int | None], source_name: str
) -> pd.DataFrame:
    """An existing column `name` must mean `value`, or the output would contradict how its rows were read."""
    if name not in frame:
        return frame.assign(**{name: value})
    cells = dict.fromkeys(normalize_label_column(frame[name]))
    if conflicts := [repr(cell) for cell in cells if parse_value(cell) != parse_value(value)]:
        raise InputError(
            f"{source_name} is read as {value}, but its column {name} holds {format_list(conflicts)}."
            " Rename or remove that column."
        )
    return frame


def _load_tables(
    data: Data, config: DatasetConfig, cache_directory: Path | None
) -> tuple[Dataset, list[LabelledTable]]:
    notes: list[str] = []
    name = " + ".join(path.name or str(path) for path in get_input_paths(data)) or "DataFrame"
    data, config = benchmarks.resolve_benchmark(to_source_list(data), config, cache_directory)
    tables = _open_tables(data, config, notes)
    rows = pd.concat([table.rows for table in tables], ignore_index=True)
    rows["table"] = np.repeat(range(len(tables)), [len(table.rows) for table in tables])
    limits.check_row_count(len(rows), name)
    _assign_labels(rows, tables, config, notes)
    _check_missing_texts(rows, tables[0], config, notes)
    _check_usable_rows(rows, tables, name)
    is_kept = (rows["drop_reason"] == "").to_numpy()
    dropped = Counter(map(str, rows["drop_reason"][~is_kept]))
    if blank_count := dropped.pop(DropReason.BLANK, 0):
        notes.append(f"Skipped {blank_count:,} empty row(s).")
    rows = rows[is_kept]
    if rows["label"].value_counts().min() < limits.MIN_ROWS_PER_CLASS:
        notes.append(f"Too few rows to audit: at least {limits.MIN_ROWS_PER_CLASS} of each class are needed.")
    other_columns = pd.concat([table.other_columns for table in tables], ignore_index=True)
    texts = rows["text"].tolist()
    dataset = Dataset(
        name=name,
        ids=rows["id"].where(rows["id"] != "", (rows.index + 1).astype(str)).tolist(),
        texts=texts,
        labels=rows["label"].to_numpy(np.int8),
        columns=other_columns[is_kept].fillna("").reset_index(drop=True),
        groups=_encode_groups(rows["group"]),
        parts=_encode_parts(rows, config),
        english=is_english(texts),
        ready={attack: names for table in tables for attack, names in table.source.ready.items()},
        dropped=dict(sorted(dropped.items())),
        notes=list(dict.fromkeys(notes)),
        text_columns=tuple(tables[0].text_columns),
        id_column=tables[0].id_column if all(table.id_column for table in tables) else None,
        source_rows=np.flatnonzero(is_kept),
        label_values=rows["label_value"].tolist() if all(table.label_column for table in tables) else [],
    )
    return dataset, tables


def _open_tables(data: Data, config: DatasetConfig, notes: list[str]) -> list[LabelledTable]:
    if config.split and (config.validation or config.test):
        raise InputError("Give either --split, or --validation and --test.")
    if config.validation and not config.test:
        raise InputError("--validation needs --test too.")
    sources: list[Source] = []
    parts: list[int] = []
    for part, items in {TRAIN: data, VALIDATION: config.validation, TEST: config.test}.items():
        if part == TRAIN or to_source_list(items):
            part_sources = open_sources(items, config, notes)
            sources += part_sources
            parts += [part] * len(part_sources)
    sources = _infer_source_classes(sources, config, notes)
    return [LabelledTable(source, part, config, notes) for source, part in zip(sources, parts, strict=True)]


def _infer_source_classes(sources: list[Source], config: DatasetConfig, notes: list[str]) -> list[Source]:
    """`Fake.csv True.csv` is one file per class, if neither has a label column."""
    labels = [infer_file_class(Path(source.name).stem) for source in sources]
    has_labels = config.label or any(
        source.label is not None or "label" in map(normalize_column_name, source.frame.columns)
        for source in sources
    )
    if has_labels or set(labels) != {0, 1}:
        return sources
    notes.append(f"Classes come from the names {format_list(source.name for source in sources)}.")
    return [replace(source, label=label) for source, label in zip(sources, labels, strict=True)]


def _assign_labels(
    rows: pd.DataFrame, tables: list[LabelledTable], config: DatasetConfig, notes: list[str]
) -> None:
    # --fake and --real apply to all files together. Without them, each header is interpreted alone.
    indices_by_header: dict[str, list[int]] = {}
    for index, table in enumerate(tables):
        if table.label_column:
            key = "" if config.fake or config.real else table.label_column
            indices_by_header.setdefault(key, []).append(index)
    is_usable = rows["drop_reason"] == ""
    for indices in indices_by_header.values():
        is_selected = rows["table"].isin(indices)
        values = list(rows["label_value"][is_selected & is_usable].value_counts().index)
        if len(values) < 2:
            # The other class may occur only in rows without a text, which has its own error.
            is_labelled = rows["drop_reason"].isin(["", DropReason.NO_TEXT]) & (rows["label_value"] != "")
            values = list(rows["label_value"][is_selected & is_labelled].value_counts().index)
        if not values:
            continue
        is_boolean = any(tables[index].is_boolean for index in indices)
        labels = map_label_values(values, str(tables[indices[0]].label_column), is_boolean, config)
        rows.loc[is_selected, "label"] = (
            rows["label_value"][is_selected].map(labels).fillna(NO_LABEL).astype(int)
        )
        fake_values = format_list(value for value, label in labels.items() if label == 1)
        real_values = format_list(value for value, label in labels.items() if label == 0)
        notes.append(f"Fake: {fake_values}. Real: {real_values}.")
    rows.loc[is_usable & (rows["label"] == NO_LABEL), "drop_reason"] = DropReason.OTHER_LABEL.value


def _check_missing_texts(
    rows: pd.DataFrame, table: LabelledTable, config: DatasetConfig, notes: list[str]
) -> None:
    """The rest of a class that mostly lacks the text column is not a fair sample of that class."""
    for label, label_name in enumerate(LABEL_NAMES):
        drop_reasons = rows["drop_reason"][rows["label"] == label]
        missing_count = (drop_reasons == DropReason.NO_TEXT).sum()
        row_count = missing_count + (drop_reasons == "").sum()
        if not missing_count or missing_count < MAX_MISSING_TEXT_FRACTION * row_count:
            continue
        name = " + ".join(table.text_columns)
        message = f"The column {name} is empty in {missing_count:,} of {row_count:,} {label_name} rows."
        if not config.text:
            raise InputError(
                f"{message}\nName another column with --text (repeat it to join several),"
                f" or give --text {name} to drop those rows."
            )
        notes.append(message)


def _check_usable_rows(rows: pd.DataFrame, tables: list[LabelledTable], name: str) -> None:
    is_kept = rows["drop_reason"] == ""
    for part, part_rows in rows.groupby("part"):
        if is_kept[part_rows.index].any():
            continue
        names = format_list(table.source.name for table in tables if table.part == part)
        counts = part_rows["drop_reason"].value_counts()
        message = (
            f"{names} has no usable rows ({format_list(f'{key}: {count}' for key, count in counts.items())})."
        )
        if DropReason.OTHER_LABEL in counts:
            message += (
                f" No row has a usable label: it holds {format_list(part_rows['label_value'].unique())}."
            )
        raise InputError(message)
    labels = rows["label"][is_kept].unique()
    if len(labels) == 1:
        raise InputError(
            f"Every row of {name} is {LABEL_NAMES[labels[0]]}: there is only one class."
            " Add rows or a file of the other."
        )


def _encode_groups(groups: pd.Series) -> Ints | None:
    """A row with an empty group is a group of its own."""
    if (groups == "").all():
        return None
    codes: Ints = pd.factorize(groups.where(groups != "", "\0" + groups.index.astype(str)))[0]
    return codes


def _encode_parts(rows: pd.DataFrame, config: DatasetConfig) -> Ints | None:
    if not config.split:
        return rows["part"].to_numpy() if config.test else None
    parts_by_value = {value: parse_part(normalize_label(value)) for value in rows["split"].unique()}
    unknown_values = [repr(value) for value, part in parts_by_value.items() if part is None]
    if unknown_values or not {TRAIN, TEST} <= set(parts_by_value.values()):
        raise InputError(
            f"The column {config.split} holds {format_list(unknown_values or parts_by_value)}"
            " in the usable rows. --split needs train and test, and may have validation."
        )
    parts: Ints = rows["split"].map(parts_by_value).to_numpy(int)
    return parts
