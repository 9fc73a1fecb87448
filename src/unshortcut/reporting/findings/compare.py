"""The findings of `compare`."""

import shlex

from unshortcut.core.schema.base import Finding, Findings, Severity
from unshortcut.core.schema.compare import CompareSummary, Comparison, Direction
from unshortcut.reporting.findings.common import describe_change

_HEADLINES: dict[Direction, str] = {
    "worse": "The candidate is worse than the baseline",
    "better": "The candidate is better than the baseline",
    "no difference": "No significant difference was found",
}
_SEVERITIES: dict[Direction, Severity] = {"worse": "bad", "better": "good", "no difference": "warning"}


def build_findings(summary: CompareSummary) -> Findings:
    """Return the result on the original texts of `summary`, then the worst significant one of each attack."""
    originals = [comparison for comparison in summary.comparisons if comparison.attack is None]
    significant = [
        comparison
        for comparison in summary.comparisons
        if comparison.attack is not None and comparison.direction != "no difference"
    ]
    significant.sort(key=lambda comparison: comparison.points)
    worst_by_attack: dict[str | None, Comparison] = {}
    for comparison in significant:
        worst_by_attack.setdefault(comparison.attack, comparison)
    runs = shlex.join([summary.baseline.path, summary.candidate.path])
    next_steps = [f"Gate releases on it: `unshortcut compare {runs} --fail-drop 3`."]
    if summary.worse_rows:
        next_steps.insert(0, "Review the rows that got worse, which are all in `worse_rows.csv`.")
    titles = {comparison.title for comparison in summary.comparisons}
    limitations = [
        Finding(level="warning", title="Limitation", detail=check.message)
        for check in summary.checks
        if check.name not in titles
    ]
    return Findings(
        headline=_HEADLINES[summary.direction],
        findings=[*limitations, *map(_describe_comparison, [*originals, *worst_by_attack.values()])],
        next_steps=next_steps,
    )


def _describe_comparison(comparison: Comparison) -> Finding:
    detail = (
        f"Balanced accuracy on {comparison.n_fake + comparison.n_real:,} rows goes"
        f" {describe_change(comparison)}."
        f" {comparison.worse_count:,} predictions became wrong and {comparison.better_count:,} became right."
    )
    title = f"{comparison.direction.capitalize()} on {comparison.title}"
    return Finding(level=_SEVERITIES[comparison.direction], title=title, detail=detail)
