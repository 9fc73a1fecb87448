"""Paired differences between two detectors' predictions, and the regression gate."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from unshortcut.core.schema.base import Check
from unshortcut.core.schema.compare import Comparison, Direction
from unshortcut.core.types import SIGNIFICANCE_LEVEL
from unshortcut.evaluation.metrics import Predictions, compute_change, compute_p_value


class PairedTest(NamedTuple):
    """Two detectors' predictions on the same texts. `attack` and `variant` are as in `Comparison`."""

    attack: str | None
    variant: str | None
    baseline: Predictions
    candidate: Predictions


def compare_predictions(tests: Sequence[PairedTest]) -> list[Comparison]:
    """Return a comparison for each of `tests`, counting abstentions as errors.

    The original texts get half of the significance level, and the other tests share the rest.
    """
    attack_test_count = sum(test.attack is not None for test in tests)
    family_count = 2 if attack_test_count else 1
    return [
        _compare_test(test, family_count * (1 if test.attack is None else attack_test_count))
        for test in tests
    ]


def _compare_test(test: PairedTest, correction_factor: int) -> Comparison:
    baseline = test.baseline.convert_abstentions_to_errors()
    candidate = test.candidate.convert_abstentions_to_errors()
    change = compute_change([baseline], [candidate])
    p_adjusted = min(1.0, correction_factor * compute_p_value(baseline, candidate))
    direction: Direction = "no difference"
    if p_adjusted <= SIGNIFICANCE_LEVEL:
        direction = "worse" if change.points < 0 else "better"
    return Comparison(
        **dict(change),
        attack=test.attack,
        variant=test.variant,
        n_fake=baseline.count_rows(1),
        n_real=baseline.count_rows(0),
        worse_count=int((baseline.is_correct & ~candidate.is_correct).sum()),
        better_count=int((~baseline.is_correct & candidate.is_correct).sum()),
        p_adjusted=p_adjusted,
        direction=direction,
    )


def decide_direction(comparisons: Sequence[Comparison]) -> Direction:
    """Return "worse" if any of `comparisons` is, since a gain elsewhere does not undo a regression."""
    directions = {comparison.direction for comparison in comparisons}
    if "worse" in directions:
        return "worse"
    return "better" if "better" in directions else "no difference"


def check_regression(comparison: Comparison, max_drop: float | None) -> Check:
    """Check `comparison` against a drop of `max_drop` points or, if that is None, any significant drop.

    The original texts and each attack's mean pass only if their interval excludes the drop.
    """
    name = comparison.title
    change = (
        f"{comparison.points:+z.1f} points (95% interval {comparison.low:+z.1f} to {comparison.high:+z.1f})"
    )
    message = f"On {name}, accuracy changes by {change}."
    if comparison.direction == "worse" and -comparison.points > (max_drop or 0):
        return Check(name=name, status="failed", message=message)
    if max_drop is None or comparison.variant is not None or -comparison.low <= max_drop:
        return Check(name=name, status="passed", message=message)
    message += f" A drop of more than {max_drop:g} cannot be ruled out."
    margin = max_drop + comparison.points
    if margin > 0:
        # The interval's width shrinks with the square root of the number of rows.
        growth = ((comparison.points - comparison.low) / margin) ** 2
        message += f" That needs about {math.ceil(growth * (comparison.n_fake + comparison.n_real)):,} rows."
    return Check(name=name, status="inconclusive", message=message)
