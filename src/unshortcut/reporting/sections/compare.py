"""The report sections of `compare`."""

from unshortcut.core.schema.compare import CompareSummary, Comparison
from unshortcut.reporting.blocks import Section, Table, format_change, format_percent


def build_key_tables(summary: CompareSummary) -> list[Table]:
    """Return the comparisons of `summary` on the original texts and on each attack."""
    comparisons = [comparison for comparison in summary.comparisons if comparison.variant is None]
    return [_build_comparison_table("Balanced accuracy", comparisons)]


def build_sections(summary: CompareSummary) -> list[Section]:
    """Return the sections of the report on `summary`."""
    variants = [comparison for comparison in summary.comparisons if comparison.variant is not None]
    variants.sort(key=lambda comparison: comparison.points)
    runs = [
        [role, run.path, run.detector, f"{run.threshold:g}", f"{run.rows:,}"]
        for role, run in (("Baseline", summary.baseline), ("Candidate", summary.candidate))
    ]
    return [
        Section(
            "Differences",
            "Both detectors are scored on the same texts, and an abstention counts as an error. An attack's"
            " score is the mean over its variants. The result is corrected for the number of comparisons;"
            " the intervals are not.",
            [*build_key_tables(summary), _build_comparison_table("Each edit and style", variants)],
        ),
        Section(
            "Rows that got worse",
            "The baseline was right and the candidate is wrong. worse_rows.csv lists them all.",
            [_build_worse_rows_table(summary)],
        ),
        Section("Runs", "", [Table("", ["Role", "Run", "Detector", "Threshold", "Rows scored"], runs)]),
    ]


def _build_comparison_table(title: str, comparisons: list[Comparison]) -> Table:
    header = ["Texts", "Rows", "Baseline, %", "Candidate, %", "Change, points", "Result"]
    rows = [
        [
            ": ".join(filter(None, [comparison.attack, comparison.variant])) or "original",
            f"{comparison.n_fake + comparison.n_real:,}",
            format_percent(comparison.before),
            format_percent(comparison.after),
            format_change(comparison),
            comparison.direction,
        ]
        for comparison in comparisons
    ]
    return Table(title, header, rows)


def _build_worse_rows_table(summary: CompareSummary) -> Table:
    header = ["Id", "Label", "Text", "Baseline P(fake), %", "Candidate P(fake), %"]
    rows = [
        [
            row.id,
            row.label,
            f"{row.attack}: {row.variant}" if row.attack else "original",
            format_percent(row.baseline_p_fake),
            format_percent(row.candidate_p_fake),
        ]
        for row in summary.worse_rows
    ]
    return Table("", header, rows)
