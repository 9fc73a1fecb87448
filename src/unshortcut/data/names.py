"""Interprets the names of columns, files and splits."""

import re
from collections.abc import Iterable

from unshortcut.core.labels import VOCABULARY, get_label_class

_KNOWN_COLUMN_NAMES = {*VOCABULARY["text_columns"], *VOCABULARY["label_columns"], "question"}
_MAX_NAME_CHARACTERS = 40
_PARTS = {
    word: part for part, name in enumerate(("train", "validation", "test")) for word in VOCABULARY[name]
}


def normalize_column_name(name: object) -> str:
    """Return `name` in snake case, without punctuation."""
    separated = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(name))
    return "_".join(re.findall(r"[^\W_]+", separated.casefold()))


def normalize_leaf_name(name: str) -> str:
    """Return the last component of the dotted `name` in snake case."""
    return normalize_column_name(name.rpartition(".")[2])


def split_name(name: str) -> list[str]:
    """Return the lowercase ASCII words of `name`."""
    return re.findall("[a-z]+", normalize_column_name(name))


def infer_file_class(name: str) -> int | None:
    """Return the only class that the file or directory `name` mentions, or None."""
    label = get_label_class(normalize_column_name(name))
    if label is not None:
        return label
    labels = {get_label_class(word) for word in split_name(name)} - {None}
    return labels.pop() if len(labels) == 1 else None


def infer_header_class(name: str) -> int | None:
    """Return the class that "yes" means under the header `name`, such as `is_fake`, or None."""
    return get_label_class(normalize_leaf_name(name).removeprefix("is_"))


def parse_part(word: str) -> int | None:
    """Return TRAIN, VALIDATION or TEST for a `word` such as "dev", or None."""
    return _PARTS.get(word)


def is_known_column_name(cell: object) -> bool:
    """Return whether `cell` is a common name of a text, label or question column."""
    return len(str(cell)) < _MAX_NAME_CHARACTERS and normalize_column_name(cell) in _KNOWN_COLUMN_NAMES


def has_known_column_name(cells: Iterable[object]) -> bool:
    """Return whether any of `cells` is a common column name."""
    return any(map(is_known_column_name, cells))


def format_list(values: Iterable[object], max_count: int = 12) -> str:
    """Return the first `max_count` of `values` on one line, each truncated, and the number omitted."""
    items = [" ".join(str(value).split())[:_MAX_NAME_CHARACTERS] for value in values]
    suffix = f" and {len(items) - max_count:,} more" if len(items) > max_count else ""
    return ", ".join(items[:max_count]) + suffix
