"""Breaks the results of a stress test down by label, length, the user's columns and the indicators."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from unshortcut.core.schema.stress import Subgroup, WorstGroup
from unshortcut.core.text import count_words
from unshortcut.core.types import LABEL_NAMES
from unshortcut.cues.cue import Cue
from unshortcut.cues.screening import MIN_TEXT_WORDS
from unshortcut.evaluation.metrics import Predictions
from unshortcut.experiments.stress_comparisons import ScoredAttack
from unshortcut.experiments.stress_plan import StressPlan

LENGTH_BIN_COUNT = 4
MIN_ROWS_PER_WORST_GROUP = 10
#: Rarer, longer and further values of a column are pooled, so a column of texts is never copied.
MAX_VALUES_PER_COLUMN = 20
MIN_ROWS_PER_VALUE = 3
MAX_VALUE_CHARACTERS = 60


def build_subgroups(
    plan: StressPlan, original: Predictions, attacks: Sequence[ScoredAttack], include_examples: bool
) -> list[Subgroup]:
    """Count the rows of `plan` that are correct in `original`, and those that `attacks` make wrong.

    Unless `include_examples`, the values of a column that are phrases or tested texts are pooled.
    """
    error_rows = {
        row
        for attack in attacks
        for variant in attack.variants
        if variant.preserves_claim
        for row in attack.baseline.rows[~variant.predictions.is_correct]
    }
    is_flipped = original.is_correct & np.isin(original.rows, list(error_rows))
    outcomes = pd.DataFrame({"rows": 1, "correct": original.is_correct, "flipped": is_flipped})
    dataset = plan.sample.dataset
    label_values = dataset.label_values or [""] * len(dataset)
    labels = [value or LABEL_NAMES[label] for value, label in zip(label_values, dataset.labels, strict=True)]
    groupings = [
        ("all rows", pd.Series("", index=outcomes.index)),
        ("label", pd.Series(labels)),
        ("length", _bin_lengths(dataset.texts)),
        *(
            (name, _pool_values(dataset.columns[name], dataset.texts, include_examples))
            for name in plan.by_columns
        ),
    ]
    return [
        Subgroup(column=column, value=str(value), **counts)
        for column, values in groupings
        for value, counts in outcomes.groupby(values, observed=True).sum().to_dict("index").items()
    ]


def _bin_lengths(texts: Sequence[str]) -> pd.Series:
    word_counts = pd.Series([count_words(text) for text in texts])
    bins = word_counts.groupby(np.ceil(word_counts.rank(pct=True) * LENGTH_BIN_COUNT))
    names = bins.transform("min").astype(str) + " to " + bins.transform("max").astype(str) + " words"
    return names.astype(pd.CategoricalDtype(names[word_counts.argsort()].unique(), ordered=True))


def _pool_values(column: pd.Series, texts: Sequence[str], include_examples: bool) -> pd.Series:
    is_shown = column.str.len() <= MAX_VALUE_CHARACTERS
    if not include_examples:
        is_shown &= (column.map(count_words) < MIN_TEXT_WORDS) & ~column.isin(texts)
    counts = column[is_shown].value_counts()
    shown_values = counts[counts >= MIN_ROWS_PER_VALUE].index[:MAX_VALUES_PER_COLUMN]
    return column.where(column.isin(shown_values), "(other)").replace("", "(empty)")


def find_worst_group(cue: Cue, predictions: Predictions) -> WorstGroup | None:
    """Return the level of `cue` and the label with the least accurate `predictions`, among large groups."""
    levels = cue.codes
    level_names = cue.levels
    if cue.is_ordered and len(cue.levels) > 3:
        levels = (cue.codes >= len(cue.levels) // 2).astype(int)
        level_names = ("low", "high")
    groups = [
        WorstGroup(
            indicator=cue.name,
            level=level_names[level],
            label=LABEL_NAMES[label],
            rows=int(mask.sum()),
            accuracy=predictions.is_correct[mask].mean(),
        )
        for level in np.unique(levels)
        for label in (0, 1)
        if (mask := (levels == level) & (predictions.labels == label)).sum() >= MIN_ROWS_PER_WORST_GROUP
    ]
    return min(groups, key=lambda group: group.accuracy, default=None)
