"""Decides the verdict of a stress test. "robust" requires the power to have found the opposite."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from unshortcut.core.schema.base import Check, Metrics, Verdict
from unshortcut.core.schema.stress import StressAttackResult, VariantResult
from unshortcut.core.types import LABEL_NAMES, SIGNIFICANCE_LEVEL
from unshortcut.data.limits import MIN_ROWS_PER_CLASS

#: A significant drop of this many points is fragile.
FRAGILE_DROP = 5
#: Robust means that every interval excludes a drop of this many points.
ROBUST_DROP = 10
#: Flipping this fraction of the predictions is fragile, if it is significantly above TOLERATED_FLIPS.
FRAGILE_FLIPS = 0.25
TOLERATED_FLIPS = 0.1
#: The fewest independent rows with which a detector that never flips is robust, rounded up.
MIN_CONCLUSIVE_ROWS_PER_CLASS = 20
#: Limits for each class: the rows lost to failed rewrites, and the originals without an answer.
MAX_LOST_FRACTION = 0.5
MAX_UNANSWERED_FRACTION = 0.1
#: A significant difference of this size between the classes' lost fractions is one-sided.
MAX_LOST_FRACTION_DIFFERENCE = 0.2


@dataclass(frozen=True)
class Decision:
    """A verdict with its reason, the checks behind it, and the rows of each class that would settle it."""

    verdict: Verdict
    reason: str
    checks: list[Check] = field(default_factory=list)
    rows_needed: int | None = None


def find_attack_limitation(attack: StressAttackResult, row_counts: Sequence[int]) -> str | None:
    """Return why `attack` is no evidence of robustness, or None. It was given `row_counts` rows, by label."""
    lost_counts = [sum(attack.lost[name].values()) for name in LABEL_NAMES]
    if _is_loss_excessive(lost_counts, row_counts):
        return (
            f"the {attack.name} attack has no usable rewrite for {lost_counts[1]:,} of {row_counts[1]:,} fake"
            f" rows and {lost_counts[0]:,} of {row_counts[0]:,} real rows"
        )
    if attack.drop is None:
        return (
            f"the {attack.name} attack has under {MIN_ROWS_PER_CLASS} answered rows of a class, and needs at"
            f" least {MIN_CONCLUSIVE_ROWS_PER_CLASS} rows of each"
        )
    if attack.cut:
        return (
            f"the {attack.name} attack restyled less than the detector reads in {attack.cut:,} of"
            f" {sum(row_counts):,} texts, because of --lead"
        )
    if not attack.informative:
        return f"the detector is not measurably better than chance on the rows of the {attack.name} attack"
    if not attack.moved:
        return f"the {attack.name} attack did not measurably change the style"
    return None


def _is_loss_excessive(lost_counts: Sequence[int], row_counts: Sequence[int]) -> bool:
    from scipy.stats import fisher_exact  # deferred, since reports import this module

    pairs = list(zip(lost_counts, row_counts, strict=True))
    fractions = [lost_count / max(1, row_count) for lost_count, row_count in pairs]
    if max(fractions) > MAX_LOST_FRACTION:
        return True
    if max(fractions) - min(fractions) <= MAX_LOST_FRACTION_DIFFERENCE:
        return False
    table = [[lost_count, row_count - lost_count] for lost_count, row_count in pairs]
    return bool(fisher_exact(table).pvalue < SIGNIFICANCE_LEVEL)


def estimate_rows_needed(variant: VariantResult, margin: float, target_margin: float) -> int:
    """Return the rows of each class that would shrink the `margin` of `variant` to `target_margin`."""
    row_count = min(variant.n_fake, variant.n_real) * (margin / target_margin) ** 2
    return 10 * (math.floor(row_count / 10) + 1)


def is_fragile_drop(variant: VariantResult) -> bool:
    """Return whether `variant` costs FRAGILE_DROP points or more, significantly after adjustment."""
    return round(variant.change.points, 6) <= -FRAGILE_DROP and variant.p_adjusted < SIGNIFICANCE_LEVEL


def decide_verdict(
    original: Metrics, variants: Sequence[VariantResult], limitations: Sequence[str]
) -> Decision:
    """Return the verdict on a detector.

    Args:
        original: Its metrics on the original texts.
        variants: Its results on each edit and style, largest drop first.
        limitations: The reasons that the test cannot support "robust".
    """
    if decision := _decide_from_originals(original):
        check = Check(
            name="original texts",
            status="inconclusive" if decision.verdict == "inconclusive" else "failed",
            message=decision.reason,
        )
        return Decision(decision.verdict, decision.reason, [check])
    deciding = [variant for variant in variants if variant.preserves_claim]
    variant_checks = [_check_variant(variant, len(deciding)) for variant in deciding]
    checks = [
        Check(name="original texts", status="passed", message=f"accuracy is {original.accuracy:.1%}"),
        *(
            Check(name=f"limitation {number}", status="inconclusive", message=limitation)
            for number, limitation in enumerate(limitations, 1)
        ),
        *variant_checks,
    ]
    for check in variant_checks:
        if check.status == "failed":
            return Decision("fragile", f"under {check.name}, {check.message}", checks)
    if limitations:
        return Decision("inconclusive", limitations[0], checks)
    unsettled = [
        variant for variant, check in zip(deciding, variant_checks, strict=True) if check.status != "passed"
    ]
    if unsettled:
        variant = max(unsettled, key=_estimate_rows_to_settle)
        reason = f"under {_format_name(variant)}, {_check_variant(variant, len(deciding)).message}"
        return Decision("inconclusive", reason, checks, _estimate_rows_to_settle(variant))
    attack_names = ", ".join(sorted({variant.attack for variant in deciding}))
    reason = f"a drop of {ROBUST_DROP} points is ruled out for every variant tested (attacks: {attack_names})"
    return Decision("robust", reason, checks)


def _decide_from_originals(original: Metrics) -> Decision | None:
    if original.low is None or original.high is None:
        return Decision("inconclusive", f"the detector gave {original.status}")
    if original.high < 0.5:
        return Decision(
            "inverted", "it is worse than chance on the original texts, so its labels are probably swapped"
        )
    if original.low <= 0.5:
        return Decision("uninformative", "it is not measurably better than chance on the original texts")
    return None


def _format_name(variant: VariantResult) -> str:
    return f"{variant.name} ({variant.attack} attack)"


def _describe_rows(variant: VariantResult) -> str:
    rows = f"{variant.n_fake:,} fake and {variant.n_real:,} real rows"
    if 2 * variant.group_count > min(variant.n_fake, variant.n_real):
        return rows
    return f"{rows}, with only {variant.group_count:,} independent group(s) in one class,"


def _check_variant(variant: VariantResult, variant_count: int) -> Check:
    from scipy.stats import binom

    name = _format_name(variant)
    row_count = variant.n_fake + variant.n_real
    flip_count = round((variant.flipped or 0) * row_count)
    flips = f"{flip_count:,} of {row_count:,} predictions flip"
    if is_fragile_drop(variant):
        message = f"accuracy drops by {-variant.change.points:.1f} points on {row_count:,} rows"
        return Check(name=name, status="failed", message=message)
    if flip_count >= FRAGILE_FLIPS * row_count:
        p_value = binom.sf(flip_count - 1, row_count, TOLERATED_FLIPS)
        if p_value * variant_count < SIGNIFICANCE_LEVEL:
            return Check(name=name, status="failed", message=flips)
        problem = f"{flips}, which may be chance"
    elif variant.change.low <= -ROBUST_DROP:
        problem = f"{_describe_rows(variant)} cannot rule out a drop of {ROBUST_DROP} points"
    else:
        message = f"accuracy drops by at most {max(0, -variant.change.low):.1f} points on {row_count:,} rows"
        return Check(name=name, status="passed", message=message)
    message = f"{problem}; about {_estimate_rows_to_settle(variant):,} rows of each class are needed"
    return Check(name=name, status="inconclusive", message=message)


def _estimate_rows_to_settle(variant: VariantResult) -> int:
    change = variant.change
    # The interval must exclude ROBUST_DROP or zero. Halving the latter allows for the multiple comparisons.
    target_margin = max(ROBUST_DROP + change.points, -change.points / 2)
    margin = change.points - change.low
    return estimate_rows_needed(variant, max(margin, math.sqrt(2) * target_margin), target_margin)
