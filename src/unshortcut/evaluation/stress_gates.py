"""The `--fail-under` and `--fail-drop` gates, which pass only if the intervals clear the limit."""

from collections.abc import Sequence

from unshortcut.core.schema.base import Check
from unshortcut.core.schema.stress import StressSummary, VariantResult
from unshortcut.evaluation.verdict import estimate_rows_needed


def check_stress_gates(
    summary: StressSummary, fail_under: float | None, fail_drop: float | None
) -> list[Check]:
    """Return a check of `summary` for each limit that is set.

    `fail_under` is an accuracy, as a fraction or a percentage, and `fail_drop` is in points.
    """
    variants = [variant for variant in summary.variants if variant.preserves_claim]
    checks = []
    if fail_under is not None:
        min_accuracy = fail_under / 100 if fail_under > 1 else fail_under
        name = f"--fail-under {fail_under:g}"
        checks.append(
            _check_validity(name, summary)
            or _check_accuracy(name, variants, min_accuracy, summary.unanswered_fraction)
        )
    if fail_drop is not None:
        name = f"--fail-drop {fail_drop:g}"
        checks.append(_check_validity(name, summary) or _check_drop(name, variants, fail_drop))
    return checks


def _check_validity(name: str, summary: StressSummary) -> Check | None:
    if summary.verdict not in ("robust", "fragile"):
        message = f"The verdict is {summary.verdict}, and a gate passes only on robust or fragile."
    elif summary.limitations:
        message = f"The test is incomplete: {summary.limitations[0]}."
    else:
        return None
    return Check(name=name, status="failed", message=message)


def _check_accuracy(
    name: str, variants: Sequence[VariantResult], min_accuracy: float, unanswered_fraction: float
) -> Check:
    def get_lower_bound(variant: VariantResult) -> float:
        return (variant.score.low or 0) * (1 - unanswered_fraction)

    # The variants cover only the rows whose originals were answered. The others count as errors.
    accuracy = min(min(variant.change.before, variant.change.after) for variant in variants)
    accuracy *= 1 - unanswered_fraction
    if accuracy <= min_accuracy:
        message = f"The worst accuracy, {accuracy:.1%}, is not above {min_accuracy:.1%}."
        return Check(name=name, status="failed", message=message)
    variant = min(variants, key=get_lower_bound)
    lower_bound = get_lower_bound(variant)
    if lower_bound >= min_accuracy:
        return Check(name=name, status="passed", message=f"The worst accuracy is at least {lower_bound:.1%}.")
    estimate = variant.change.after * (1 - unanswered_fraction)
    row_count = estimate_rows_needed(variant, estimate - lower_bound, estimate - min_accuracy)
    message = (
        f"The accuracy under {variant.name} may be as low as {lower_bound:.1%}. Ruling out {min_accuracy:.1%}"
        f" needs about {row_count:,} rows of each class."
    )
    return Check(name=name, status="failed", message=message)


def _check_drop(name: str, variants: Sequence[VariantResult], max_drop: float) -> Check:
    variant = min(variants, key=lambda variant: variant.change.points)
    if -variant.change.points > max_drop:
        message = f"The drop under {variant.name}, {-variant.change.points:.1f} points, is over {max_drop:g}."
        return Check(name=name, status="failed", message=message)
    variant = min(variants, key=lambda variant: variant.change.low)
    change = variant.change
    if -change.low <= max_drop:
        message = f"The largest drop is at most {max(0, -change.low):.1f} points."
        return Check(name=name, status="passed", message=message)
    message = f"The drop under {variant.name} may be as large as {-change.low:.1f} points."
    if (target_margin := max_drop + change.points) > 1e-9:
        row_count = estimate_rows_needed(variant, change.points - change.low, target_margin)
        message += f" Ruling out {max_drop:g} needs about {row_count:,} rows of each class."
    else:
        message += f" No number of rows rules out {max_drop:g}, so raise the limit."
    return Check(name=name, status="failed", message=message)
