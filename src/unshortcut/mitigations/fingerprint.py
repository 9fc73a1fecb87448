"""Recognises a model's training data without storing anything about single texts."""

from collections.abc import Iterable

from unshortcut.core.dataset import TEST, Dataset
from unshortcut.core.hashing import hash_json

_SEPARATOR = ":"


def compute_fingerprint(texts: Iterable[str]) -> str:
    """Return one digest of all `texts` that ignores their order, repeats, letter case and whitespace."""
    return hash_json(sorted({"".join(text.casefold().split()) for text in texts}))


def compute_training_fingerprint(dataset: Dataset) -> str:
    """Return the joined fingerprints of `dataset`, of its training rows and of each part but its test."""
    subsets = [dataset.texts]
    if dataset.parts is not None:
        training_parts = sorted(set(dataset.parts.tolist()) - {TEST})
        for parts in [training_parts, *([part] for part in training_parts)]:
            subsets.append(
                [text for text, part in zip(dataset.texts, dataset.parts, strict=True) if part in parts]
            )
    return _SEPARATOR.join(dict.fromkeys(map(compute_fingerprint, subsets)))


def is_training_data(fingerprint: str | None, dataset: Dataset) -> bool:
    """Return whether `dataset` has the texts of the training `fingerprint`. False if that is None."""
    return fingerprint is not None and compute_fingerprint(dataset.texts) in fingerprint.split(_SEPARATOR)
