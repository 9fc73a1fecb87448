"""Opens what the user named: DataFrames, files, and directories of classes or shards."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from unshortcut.core.config import DatasetConfig
from unshortcut.core.errors import InputError
from unshortcut.core.labels import VOCABULARY, get_label_class
from unshortcut.core.types import LABEL_NAMES
from unshortcut.data.layouts import add_released_rewrites, read_published_layout, read_text_file
from unshortcut.data.names import format_list, infer_file_class, normalize_column_name, parse_part, split_name
from unshortcut.data.tables import get_table_extension, is_table_file, read_table

DataSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Data: TypeAlias = DataSource | Sequence[DataSource]

_DIRECTORY = "directory"
_IGNORED_NAME = re.compile(r"[._~]|readme|licen[cs]e", re.I)
_CLASS_WORD = re.compile("fake|legit|real|true", re.I)


@dataclass(frozen=True)
class Source:
    """The rows of one file, DataFrame or directory of text files."""

    name: str
    frame: pd.DataFrame
    #: The class of every row, if the source is one class.
    label: int | None = None
    #: True for a directory of text files, whose ids are the file names.
    has_file_ids: bool = False
    #: A key for each row, shared by the fake and the real text of a pair.
    pair_keys: list[str] | None = None
    #: The columns of each attack whose rewrites came with the data.
    ready: dict[str, tuple[str, ...]] = field(default_factory=dict)


def to_source_list(data: Data) -> list[Any]:
    """Return the items of `data`, which is one item or a sequence."""
    return list(data) if isinstance(data, list | tuple) else [data]


def parse_source(item: Any) -> tuple[int | None, Path]:
    """Return the class, if any, and the path of an `item` such as `fake=Fake.csv`."""
    if not isinstance(item, str | os.PathLike):
        raise InputError(f"Data must be a path or a DataFrame, not {type(item).__name__}.")
    prefix, separator, location = str(item).partition("=")
    if separator and prefix.lower() in LABEL_NAMES and not Path(item).exists():
        return LABEL_NAMES.index(prefix.lower()), Path(location).expanduser()
    return None, Path(item).expanduser()


def get_input_paths(data: Data) -> list[Path]:
    """Return the paths among the items of `data`."""
    return [parse_source(item)[1] for item in to_source_list(data) if not isinstance(item, pd.DataFrame)]


def open_sources(data: Data, config: DatasetConfig, notes: list[str]) -> list[Source]:
    """Return the sources in `data`, read as `config` says, and add inferences to `notes`."""
    sources = []
    for item in to_source_list(data):
        if isinstance(item, pd.DataFrame):
            sources.append(Source("the DataFrame", item))
        else:
            label, path = parse_source(item)
            sources += _open_path(path, label, config, notes)
    if not sources:
        raise InputError("No data was named.")
    return _pair_text_files(sources)


def _open_path(path: Path, label: int | None, config: DatasetConfig, notes: list[str]) -> list[Source]:
    if not path.is_dir():
        frame = read_table(path, config, notes)
        return [Source(path.name, frame, label, ready=add_released_rewrites(frame, path, notes))]
    if (published_frame := read_published_layout(path, config, notes)) is not None:
        return [Source(path.name, published_frame)]
    return _open_directory(path, label, config, notes)


def _open_directory(
    directory: Path, label: int | None, config: DatasetConfig, notes: list[str]
) -> list[Source]:
    paths = [
        path
        for path in sorted(directory.iterdir())
        if not _IGNORED_NAME.match(path.name) and (path.is_dir() or is_table_file(path))
    ]
    if not paths:
        raise InputError(
            f"The directory {directory} holds no CSV, TSV, JSON, JSONL, Parquet, xlsx or text file."
        )
    kinds = {_DIRECTORY if path.is_dir() else get_table_extension(path) for path in paths}
    if label is not None and kinds == {".txt"}:
        return [_read_text_files(directory, paths, label, config, notes)]
    requested_labels = {
        normalize_column_name(name): value
        for value, names in enumerate((config.real, config.fake))
        for name in names
    }
    labels = {
        path: requested_labels.get(normalize_column_name(path.stem), infer_file_class(path.stem))
        for path in paths
    }
    is_by_class = label is None and set(labels.values()) == {0, 1}
    parts = {parse_part(word) for path in paths for word in split_name(path.stem)} - {None}
    has_several_datasets = kinds == {_DIRECTORY} and len(paths) > 1 and not is_by_class and label is None
    if len(kinds) > 1 or len(parts) > 1 or has_several_datasets:
        raise InputError(
            f"The directory {directory} mixes splits, formats or datasets: {_format_names(paths)}.\n"
            "Name the files to read; --validation and --test take a split's own."
        )
    if is_by_class and kinds == {".txt"} and len(paths) > 2:
        return [
            _read_text_files(
                directory, [path for path in paths if labels[path] == value], value, config, notes
            )
            for value in (1, 0)
        ]
    if is_by_class or label is not None:
        _reject_metadata(directory, paths, requested_labels)
    if is_by_class:
        notes.append(f"Classes come from the names {_format_names(paths)}.")
    return [
        source
        for path in paths
        for source in _open_path(path, labels[path] if is_by_class else label, config, notes)
    ]


def _format_names(paths: list[Path]) -> str:
    return format_list(path.name for path in paths)


def _reject_metadata(directory: Path, paths: list[Path], class_names: Collection[str]) -> None:
    """`fake-meta/` beside `fake/` describes the same texts, and reading both would double the corpus."""
    names = {"_".join(split_name(path.stem)) for path in paths}
    words = {name: set(split_name(name)) for name in names}
    # A class such as "mostly true" extends "true" too.
    suspects = [name for name in names if name not in class_names and get_label_class(name) is None]
    extends_sibling = any(
        words[name] and words[name] < words[suspect] for suspect in suspects for name in names
    )
    is_metadata = {not words[name].isdisjoint(VOCABULARY["metadata_names"]) for name in names}
    if extends_sibling or is_metadata == {True, False}:
        raise InputError(
            f"Some entries of {directory} may be metadata or copies of the others: {_format_names(paths)}.\n"
            "Name those that hold the texts: fake=PATH real=PATH."
        )


def _read_text_files(
    directory: Path, paths: list[Path], label: int, config: DatasetConfig, notes: list[str]
) -> Source:
    file_notes: list[str] = []
    texts = [read_text_file(path, config, file_notes) for path in paths]
    if file_notes:
        notes.append(f"{len(file_notes):,} file(s) in {directory.name} are not UTF-8. {file_notes[0]}")
    frame = pd.DataFrame({"id": [path.stem for path in paths], "text": texts})
    return Source(directory.name, frame, label, has_file_ids=True)


def _pair_text_files(sources: list[Source]) -> list[Source]:
    """Files of both classes whose names differ only by a class word are a pair. Ids become unique."""
    text_sources = [source for source in sources if source.has_file_ids]
    ids = [file_id for source in text_sources for file_id in source.frame["id"]]
    keys_by_label: dict[int | None, set[str]] = {0: set(), 1: set()}
    for source in text_sources:
        keys_by_label[source.label].update(_get_pair_keys(source))
    has_pairs = not keys_by_label[0].isdisjoint(keys_by_label[1])
    has_repeated_ids = len(set(ids)) < len(ids)
    has_repeated_names = len({source.name for source in text_sources}) < len(text_sources)

    def update_source(source: Source) -> Source:
        prefix = f"{LABEL_NAMES[source.label or 0]}/" if has_repeated_names else ""
        frame = source.frame.assign(id=f"{prefix}{source.name}/" + source.frame["id"])
        return replace(
            source,
            frame=frame if has_repeated_ids else source.frame,
            pair_keys=_get_pair_keys(source) if has_pairs else None,
        )

    return [update_source(source) if source.has_file_ids else source for source in sources]


def _get_pair_keys(source: Source) -> list[str]:
    return [_CLASS_WORD.sub("", file_id) for file_id in source.frame["id"]]
