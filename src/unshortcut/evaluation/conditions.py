"""The paper's settings: standard, intrinsic with its control, and injected."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations

import numpy as np

from unshortcut.core.split import Condition, Split
from unshortcut.core.types import Bools, Ints
from unshortcut.evaluation.folds import Sample

MIN_TEST_ROWS = 5
MIN_TRAINING_ROWS = 2
MIN_VALIDATION_ROWS = 1
#: A baseline condition has a test named by this prefix and each style.
STYLE_TEST_PREFIX = "style:"

#: A text for every row of a sample, by style or test name.
Variants = Mapping[str, Sequence[str]]


def build_condition(
    setting: str, shortcut: str, splits: list[Split], pairing: str | None = None
) -> Condition:
    """Return the condition of `splits` under the key `setting`, `shortcut` and `pairing`.

    It has a `skip_reason` if any part has too few rows of either label.
    """
    return Condition(setting, shortcut, splits, pairing, skip_reason=_get_skip_reason(splits))


def _get_skip_reason(splits: Sequence[Split]) -> str | None:
    tests = [next(iter(split.tests.values())) for split in splits]
    # Each list is indexed by label.
    test_counts = [
        len({row for test in tests for row in test.rows[test.labels == label]}) for label in (0, 1)
    ]
    train_counts = [min(split.train.count_label(label) for split in splits) for label in (0, 1)]
    validation_counts = [min(split.validation.count_label(label) for split in splits) for label in (0, 1)]
    for purpose, counts, min_count in (
        ("test", test_counts, MIN_TEST_ROWS),
        ("train", train_counts, MIN_TRAINING_ROWS),
        ("validate", validation_counts, MIN_VALIDATION_ROWS),
    ):
        if min(counts) < min_count:
            return f"too few rows to {purpose} ({counts[1]} fake, {counts[0]} real)"
    return None


def build_splits(sample: Sample, kept: Bools, texts: Sequence[str], tests: Variants) -> list[Split]:
    """Return a split of the `kept` rows of `sample` per fold, trained on `texts` and tested on `tests`."""
    return [
        Split(
            sample.build_partition(folds.train & kept, texts),
            sample.build_partition(folds.validation & kept, texts),
            {name: sample.build_partition(folds.test & kept, variant) for name, variant in tests.items()},
            folds.seed,
        )
        for folds in sample.iterate_fold_assignments()
    ]


def build_standard_condition(sample: Sample) -> Condition:
    """Return cross-validation on the original texts of `sample`."""
    texts = sample.dataset.texts
    splits = build_splits(sample, np.ones(len(sample), bool), texts, {"test": texts})
    return build_condition("standard", "none", splits)


def build_intrinsic_conditions(
    sample: Sample, name: str, sides: Ints, side_names: tuple[str, str]
) -> Iterator[Condition]:
    """Yield a control and an intrinsic condition for both pairings of the cue `name` with the label.

    The intrinsic condition trains where cue and label agree, and the control on as many random rows. Both
    are tested where they disagree. `sides` has an index into `side_names` for each row of `sample`, or -1.
    """
    for fake_side in (1, 0):
        agrees = sides == np.where(sample.labels == 1, fake_side, 1 - fake_side)
        intrinsic_splits = []
        control_splits = []
        for folds in sample.iterate_fold_assignments():
            tests = {"test": sample.build_partition(folds.test & ~agrees & (sides >= 0))}
            train = sample.build_partition(folds.train & agrees)
            validation = sample.build_partition(folds.validation & agrees)
            intrinsic_splits.append(Split(train, validation, tests, folds.seed))
            rng = np.random.default_rng([folds.seed, fake_side])
            train = sample.build_partition(_sample_control(folds.train, agrees, sample.labels, rng))
            validation = sample.build_partition(_sample_control(folds.validation, agrees, sample.labels, rng))
            control_splits.append(Split(train, validation, tests, folds.seed))
        yield build_condition("control", name, control_splits, side_names[fake_side])
        yield build_condition("intrinsic", name, intrinsic_splits, side_names[fake_side])


def _sample_control(pool: Bools, agrees: Bools, labels: Ints, rng: np.random.Generator) -> Bools:
    """Return random rows of `pool`, with the class counts of its rows that `agrees` selects."""
    is_selected = np.zeros(len(pool), bool)
    for label in (0, 1):
        candidates = np.flatnonzero(pool & (labels == label))
        is_selected[rng.permutation(candidates)[: agrees[candidates].sum()]] = True
    return is_selected


def assign_styles(variants: Variants, uses_first: Bools | Ints, first: str, second: str) -> list[str]:
    """Return each row of `variants` in the style `first` where `uses_first` is true, else in `second`."""
    return [variants[first if is_first else second][row] for row, is_first in enumerate(uses_first)]


def format_pairing(variants: Variants, fake: str, real: str) -> str:
    """Name the pairing of the styles `fake` and `real`. `real` is implied if `variants` has two styles."""
    return fake if len(variants) == 2 else f"{fake} (real: {real})"


def build_baseline_condition(
    sample: Sample, attack: str, kept: Bools, originals: Sequence[str], variants: Variants
) -> Condition:
    """Return training on the `originals` of the rows of `sample` that `attack` `kept`.

    It is also tested on each style of `variants`, to count flips.
    """
    tests = {"test": originals} | {STYLE_TEST_PREFIX + style: texts for style, texts in variants.items()}
    return build_condition("standard", attack, build_splits(sample, kept, originals, tests))


def build_injected_conditions(
    sample: Sample, attack: str, kept: Bools, variants: Variants
) -> Iterator[Condition]:
    """Yield a condition of `attack` on the `kept` rows of `sample` for each ordered pair of `variants`.

    Fake rows train in one style and real rows in the other. The first test swaps the styles.
    """
    for fake_style, real_style in permutations(variants, 2):
        poisoned = assign_styles(variants, sample.labels, fake_style, real_style)
        swapped = assign_styles(variants, sample.labels, real_style, fake_style)
        splits = build_splits(sample, kept, poisoned, {"swapped": swapped, "unswapped": poisoned})
        yield build_condition("injected", attack, splits, format_pairing(variants, fake_style, real_style))
