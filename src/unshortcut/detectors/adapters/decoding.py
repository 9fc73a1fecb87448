"""Decodes the output formats of common classification libraries into `Output` records."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from unshortcut.core.errors import InputError
from unshortcut.core.labels import VOCABULARY, get_label_class, normalize_label

PROBABILITY_KEYS = ("p_fake", "prob_fake", "proba_fake", "fake_prob", "fake_probability", "fake_score")
LABEL_KEYS = ("prediction", "predicted_label", "is_fake", "label", "class", "verdict")
SCORE_KEYS = ("score", "probability", "confidence", "proba", "prob", "cat")
#: Rounded or half-precision probabilities do not sum to exactly 1.
SUM_TOLERANCE = 0.02

#: A class name or index. Booleans stay distinct from the words "true" and "false".
Label = str | bool


@dataclass(frozen=True)
class Output:
    """A detector's output for one text. With no field set, the detector abstained."""

    #: A probability that is not attributed to a class.
    score: float | None = None
    #: Whether the detector named `score` as P(fake).
    is_p_fake: bool = False
    #: The probability of each listed class. A label without a confidence has probability 1.
    class_scores: dict[Label, float] = field(default_factory=dict)
    #: Probabilities by class index.
    vector: tuple[float, ...] = ()
    #: The class that the detector predicted, if it reported one in addition to probabilities.
    decision: Label | None = None


def decode_batch(batch: Any, text_count: int) -> list[Output]:
    """Decode `batch`, the value that a detector returned for `text_count` texts."""
    rows = _split_rows(_convert_to_builtin(batch), text_count)
    if len(rows) != text_count:
        raise InputError(f"The detector returned {len(rows):,} outputs for {text_count:,} texts.")
    outputs = []
    for row in rows:
        try:
            outputs.append(_decode_row(row))
        except (TypeError, ValueError) as error:
            raise InputError(
                f"Cannot read the detector's output {row!r:.80}.\n"
                "Return one probability of fake, one label, or one {label: probability} dict for each text."
            ) from error
    return outputs


def parse_label(value: Any) -> Label:
    """Return the normalised class name or index in `value`, without fastText's prefix."""
    value = _convert_to_builtin(value)
    if isinstance(value, bool):
        return value
    if not isinstance(value, str | int | float):
        raise TypeError(f"A {type(value).__name__} is not a label.")
    return normalize_label(value).removeprefix("__label__")


def _convert_to_builtin(value: Any) -> Any:
    """Convert data frames, arrays, tensors, spaCy documents and record objects to lists and dicts."""
    if hasattr(value, "columns") and hasattr(value, "to_numpy"):
        if all(isinstance(name, int) for name in value.columns):
            return value.to_numpy().tolist()
        return [dict(zip(value.columns, row, strict=True)) for row in value.to_numpy().tolist()]
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "cats"):
        return value.cats
    if hasattr(value, "_asdict"):
        return value._asdict()
    if hasattr(value, "__dataclass_fields__") or hasattr(type(value), "model_fields"):
        return vars(value)
    return value


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple)


def _split_rows(batch: Any, text_count: int) -> list[Any]:
    if isinstance(batch, Mapping):
        return _split_named_columns(batch, text_count)
    if text_count == 1 and isinstance(batch, float):  # a squeezed array
        return [batch]
    if not isinstance(batch, Iterable) or isinstance(batch, str):
        raise InputError(
            f"The detector returned {type(batch).__name__}. It must return one score for each text."
        )
    items = [_convert_to_builtin(item) for item in batch]
    if len(items) == 2 and all(_is_sequence(item) and len(item) == text_count for item in items):
        # With two texts, two rows and two parallel lists have the same shape.
        is_pair_of_lists = isinstance(batch, tuple) and not isinstance(items[0], tuple)
        if text_count != 2 or is_pair_of_lists or _contains_only_names(items[0]):
            return list(zip(*items, strict=True))
    return items


def _split_named_columns(batch: Mapping[Any, Any], text_count: int) -> list[Any]:
    values = {key: _convert_to_builtin(value) for key, value in batch.items()}
    lists = {key: value for key, value in values.items() if _is_sequence(value)}
    columns = {key: value for key, value in lists.items() if len(value) == text_count and key != "classes"}
    if not columns:
        raise InputError(
            f"The detector returned the keys {list(batch)!r:.80}, and no list of {text_count:,} outputs."
        )
    # A list of class names is shared by every row.
    class_keys = [key for key in ("classes", "labels") if key in lists and key not in columns]
    shared = {"labels": lists[class_keys[0]]} if class_keys else {}
    rows = zip(*columns.values(), strict=True)
    if len(columns) == 1 and not shared and _is_generic_key(*columns):
        return [value for (value,) in rows]
    return [dict(zip(columns, row, strict=True)) | shared for row in rows]


def _is_generic_key(key: Any) -> bool:
    """Return whether `key`, such as "results", says nothing about the class of its values."""
    words = _normalize_key(key).split("_")
    is_class_name = get_label_class(" ".join(words)) is not None
    return not (is_class_name or words == ["is", "fake"] or 0 in map(get_label_class, words))


def _normalize_key(key: Any) -> str:
    return normalize_label(key).replace(" ", "_").replace("-", "_")


def _contains_only_names(value: Any) -> bool:
    if _is_sequence(value):
        return all(map(_contains_only_names, value))
    return isinstance(value, str) and _parse_number(value) is None


def _parse_number(value: Any) -> float | None:
    try:
        return float(value)
    except (TypeError, ValueError):
        return None


def _is_missing(value: Any) -> bool:
    if isinstance(value, float):
        return math.isnan(value)
    # str(pandas.NA) is "<NA>".
    return value is None or normalize_label(value) in ("<na>", *VOCABULARY["missing"])


def _decode_row(row: Any) -> Output:
    row = _convert_to_builtin(row)
    if isinstance(row, Mapping):
        return _decode_mapping(row)
    if _is_sequence(row):
        return _decode_sequence([_convert_to_builtin(item) for item in row])
    if _is_missing(row):
        return Output()
    is_integer = isinstance(row, int) or (isinstance(row, str) and row.strip().lstrip("+-").isdecimal())
    score = _parse_number(row)
    if is_integer or score is None:
        return Output(class_scores={parse_label(row): 1.0})
    return Output(score=score)


def _decode_sequence(items: Sequence[Any]) -> Output:
    if not items:
        return Output()
    if len(items) == 1:
        return _decode_row(items[0])
    if not any(isinstance(item, bool) for item in items):
        if all(_is_missing(item) for item in items):
            return Output()
        if all(_parse_number(item) is not None for item in items):
            return Output(vector=tuple(map(float, items)))
    if len(items) == 2:
        for label, score in (items, items[::-1]):
            if isinstance(label, bool) or _is_missing(label) or _contains_only_names(label):
                return _decode_label_and_score(label, score)
        if isinstance(items[0], int):
            return _decode_label_and_score(*items)
    if not all(isinstance(item, Mapping) or _is_sequence(item) for item in items):
        raise ValueError("Expected a (label, score) entry for each class.")
    entries = [_decode_row(item).class_scores for item in items]
    if any(len(entry) != 1 for entry in entries):
        raise ValueError("Expected one class in each entry.")
    return Output(class_scores={label: score for entry in entries for label, score in entry.items()})


def _decode_label_and_score(label: Any, score: Any) -> Output:
    if _is_sequence(label):
        return _decode_class_scores(zip(label, score, strict=True))
    if _is_missing(label) or _is_missing(score):
        return Output()
    if not (_is_sequence(score) or isinstance(score, Mapping)):
        return _decode_class_scores([(label, score)])
    output = _decode_row(score)
    if output.vector and _contains_only_names(label):
        # The order of the classes is unknown, but the predicted class has the highest probability.
        return _decode_class_scores([(label, max(output.vector))])
    return replace(output, decision=parse_label(label))


def _decode_class_scores(pairs: Iterable[tuple[Any, Any]]) -> Output:
    scores = dict(pairs)
    if any(map(_is_missing, scores.values())):
        return Output()
    return Output(class_scores={parse_label(label): float(score) for label, score in scores.items()})


def _find_values(row: Mapping[Any, Any], keys: Sequence[str]) -> list[Any]:
    """Return the values of `row` under `keys` or their plurals, in the order of `keys`."""
    values = {_normalize_key(key): value for key, value in row.items()}
    spellings = [spelling for key in keys for spelling in (key, f"{key}s", f"{key.removesuffix('y')}ies")]
    return [_convert_to_builtin(values[spelling]) for spelling in spellings if spelling in values]


def _parse_boolean(value: Any) -> Any:
    """Convert a word such as "true" under a key that names the fake class, where it cannot mean real."""
    if isinstance(value, str) and normalize_label(value) in (*VOCABULARY["yes"], *VOCABULARY["no"]):
        return normalize_label(value) in VOCABULARY["yes"]
    return value


def _decode_mapping(row: Mapping[Any, Any]) -> Output:
    if "is_fake" in row:
        row = {**row, "is_fake": _parse_boolean(row["is_fake"])}
    labels = _find_values(row, LABEL_KEYS)
    scores = _find_values(row, SCORE_KEYS)
    if probabilities := _find_values(row, PROBABILITY_KEYS):
        if _is_missing(probabilities[0]):
            return Output()
        output = Output(score=float(_parse_boolean(probabilities[0])), is_p_fake=True)
        if labels and not _is_missing(labels[0]) and not _is_sequence(labels[0]):
            return replace(output, decision=parse_label(labels[0]))
        return output
    if labels and scores:
        return _decode_label_and_score(labels[0], scores[0])
    if labels or scores:
        return _decode_row([*labels, *scores][0])
    return _decode_class_scores(row.items())
