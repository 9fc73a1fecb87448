"""The `Cue` type, its constructors, and the registry of cue extractors."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from unshortcut.core.dataset import Dataset
from unshortcut.core.errors import InputError
from unshortcut.core.registry import Registry
from unshortcut.core.schema.cues import CueKind
from unshortcut.core.types import Floats, Ints
from unshortcut.data.names import format_list

BIN_COUNT = 8
PRESENCE_LEVELS = ("without", "with")
#: Hangul fillers and the empty Braille cell, which `str.isprintable` accepts.
_BLANK_GLYPHS = "\u115f\u1160\u2800\u3164\uffa0"


@dataclass(frozen=True, eq=False)
class Cue:
    """A categorical property of each row that might predict the label.

    Attributes:
        name: The name in `summary.json`, `--shortcuts` and `--fail-on-cue`.
        kind: "shape" for a surface feature of the text, "column", "word" or "indicator".
        levels: The name of each value.
        codes: Each row's index into `levels`.
        is_ordered: Whether `levels` run from low to high.
        example: The word or pattern, if the cue is one.
        sides: Each level's side in an intrinsic split: 0, 1, or -1 for neither. By default ordered
            levels are split at the median, and others by their more frequent class.
        side_names: The names of sides 0 and 1.
        pattern: Matches the cue in a text, if it is a word or a mark.
    """

    name: str
    kind: CueKind
    levels: Sequence[str]
    codes: Ints
    is_ordered: bool = False
    example: str | None = None
    sides: Sequence[int] | None = None
    side_names: tuple[str, str] | None = None
    pattern: re.Pattern[str] | None = None

    @property
    def is_presence(self) -> bool:
        """Whether the cue is the absence or presence of something."""
        return tuple(self.levels) == PRESENCE_LEVELS


#: Measures cues on every row of a dataset, without reading its labels and without a model.
CueExtractor = Callable[[Dataset], Iterable[Cue]]
CUE_EXTRACTORS = Registry[CueExtractor]("cues", "unshortcut.cues")


def extract_cues(dataset: Dataset) -> list[Cue]:
    """Return the cues of every registered extractor on `dataset`, those of columns last."""
    cues = [cue for name in CUE_EXTRACTORS.list_names() for cue in CUE_EXTRACTORS.get(name)(dataset)]
    return sorted(cues, key=lambda cue: cue.kind == "column")


def require_cues(names: Sequence[str], known_names: Sequence[str]) -> None:
    """Raise `InputError` unless each of `names` is in `known_names`."""
    for name in names:
        if name not in known_names:
            raise InputError(f"There is no cue {name!r}. Choose from: {format_list(known_names, 20)}.")


def escape_invisible(text: str) -> str:
    """Return `text` with each character that has no glyph of its own written as its code point."""
    characters = []
    for previous, character in pairwise(f" {text}"):
        is_detached_mark = unicodedata.category(character) == "Mn" and not previous.isalpha()
        is_invisible = is_detached_mark or not character.isprintable() or character in _BLANK_GLYPHS
        characters.append(f"U+{ord(character):04X}" if is_invisible else character)
    return "".join(characters)


def create_presence_cue(
    name: str, kind: CueKind, is_present: ArrayLike, example: str, pattern: re.Pattern[str] | None = None
) -> Cue:
    """Return a two-level cue from one boolean per row, `is_present`. The other parameters are `Cue`'s."""
    return Cue(
        name,
        kind,
        PRESENCE_LEVELS,
        np.asarray(is_present, dtype=np.int8),
        example=example,
        sides=(0, 1),
        side_names=PRESENCE_LEVELS,
        pattern=pattern,
    )


def create_binned_cue(name: str, kind: CueKind, values: Floats, unit: str = "") -> Cue:
    """Return a cue `name` of `kind` whose levels are quantile bins of `values`, labelled with `unit`."""
    edges = np.quantile(values, np.arange(1, BIN_COUNT) / BIN_COUNT, method="lower")
    if values.min() == 0:  # absence gets a bin of its own
        edges = np.append(edges, 0)
    edges = np.unique(edges[edges < values.max()])
    edge_names = [_format_bin_edge(edge) for edge in edges]
    levels = ["constant"]
    if edge_names:
        inner_levels = [f"{low} to {high}{unit}" for low, high in pairwise(edge_names)]
        levels = [f"≤ {edge_names[0]}{unit}", *inner_levels, f"> {edge_names[-1]}{unit}"]
    return Cue(name, kind, levels, np.searchsorted(edges, values), is_ordered=True)


def _format_bin_edge(edge: float) -> str:
    if abs(edge) >= 1e12:  # the last digits of a long id are lost in a float
        return f"{edge:.5g}"
    return f"{edge:,.0f}" if abs(edge) >= 100 else f"{edge:.3g}"
