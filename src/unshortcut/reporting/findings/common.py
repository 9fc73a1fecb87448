"""Criteria and phrases that the findings of several commands share."""

from unshortcut.core.schema.base import Change

#: Smaller changes are not reported as findings, even when significant.
MIN_REPORTED_POINTS = 5


def is_significant_drop(change: Change) -> bool:
    """Return whether `change` is a drop of at least MIN_REPORTED_POINTS whose interval excludes zero."""
    return change.high < 0 and change.points <= -MIN_REPORTED_POINTS


def describe_change(change: Change) -> str:
    """Return `change` as "from 80% to 60% (-20 points; 95% interval ...)". Small changes get a decimal."""
    digits = int(abs(change.points) < 10)
    return (
        f"from {change.before:.{digits}%} to {change.after:.{digits}%} ({change.points:+z.{digits}f} points;"
        f" 95% interval {change.low:+z.{digits}f} to {change.high:+z.{digits}f})"
    )
