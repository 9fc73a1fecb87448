"""The rows and views that the hardened model is fitted on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from unshortcut.core.types import Floats, Ints
from unshortcut.detectors.base import Examples
from unshortcut.mitigations.features import TextFeatures

ViewKind = Literal["rewrite", "content words", "style bank", "cue"]


class View(NamedTuple):
    """Two texts that make the same claim.

    Attributes:
        kind: How `text` was made.
        name: The style, or the cue that was edited.
        row: The index of the training row that `source` is, or is the start of. None in the style bank.
        source: The text before the change.
        text: The text after it.
    """

    kind: ViewKind
    name: str
    row: int | None
    source: str
    text: str


@dataclass(frozen=True, eq=False)
class TrainingSet(Examples):
    """Training rows with their views.

    Attributes:
        texts: The text of each row.
        groups: Rows of one group share a fold.
        row_weights: Each row's weight within its class.
        token_weights: Multiplies each vocabulary token's inverse document frequency.
        views: The views.
        view_features: The features of the views' sources and texts that are not in `texts`.
        corrected_cues: The names of the cues that `row_weights` and `views` counter.
    """

    texts: Sequence[str]
    groups: Ints
    row_weights: Floats
    token_weights: Floats
    views: Sequence[View] = ()
    view_features: Mapping[str, TextFeatures] = field(default_factory=dict)
    corrected_cues: Sequence[str] = ()


def balance_classes(labels: Ints, weights: Floats) -> Floats:
    """Scale `weights` so that those of each class in `labels` sum to one half."""
    balanced_weights: Floats = weights / (2 * np.bincount(labels, weights, 2)[labels])
    return balanced_weights
