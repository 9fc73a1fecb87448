"""The body of a stress test's report."""

from unshortcut.core.schema.stress import ORIGINAL, StressSummary, VariantResult
from unshortcut.reporting.blocks import (
    MISSING,
    Bar,
    Block,
    Examples,
    Intervals,
    Section,
    Table,
    filter_records,
    format_change,
    format_percent,
    format_score,
)
from unshortcut.reporting.sections import common

MAX_KEY_VARIANTS = 8
MAX_CALIBRATION_SERIES = 4


def build_key_tables(summary: StressSummary) -> list[Table]:
    """Return the tables of `summary` that a terminal shows."""
    variants = filter_records(summary.variants, preserves_claim=True)
    if not variants:
        return [_build_style_table(summary)]
    shown = variants[:MAX_KEY_VARIANTS]
    return [
        _build_variant_table(f"Largest drops in accuracy ({len(shown)} of {len(variants)} variants)", shown)
    ]


def build_sections(summary: StressSummary) -> list[Section]:
    """Return the sections of the report on `summary`."""
    ranking = _build_variant_table(
        "Edits and styles, largest drop first",
        filter_records(summary.variants, preserves_claim=True),
        "Balanced accuracy on the fake and real rows shown, with 95% intervals. An edit is applied to all"
        " rows or to one class, whichever is worse. P-values are adjusted for the number of comparisons.",
    )
    sensitivity = _build_variant_table(
        "Sensitivity to content words",
        filter_records(summary.variants, preserves_claim=False),
        "These edits may change the claim, so they decide no verdict and no gate.",
    )
    details: list[Block] = [
        Intervals("Accuracy", _build_bars(summary), common.INTERVAL_NOTE),
        _build_style_table(summary),
        _build_worst_group_table(summary),
        common.build_calibration_charts(
            [
                (attack.name, style.style, style)
                for attack in summary.attacks
                for style in filter_records(summary.styles, attack=attack.name)[:MAX_CALIBRATION_SERIES]
            ]
        ),
    ]
    style_attacks = filter_records(summary.attacks, restyles=True)
    return [
        Section("What changes the predictions", f"Detector: {summary.detector}", [ranking, sensitivity]),
        Section("Examples", blocks=[Examples("Correct predictions that became wrong", summary.examples)]),
        Section("Which rows are affected", blocks=[_build_subgroup_table(summary)]),
        Section("Each edit and style on all rows", blocks=details),
        common.build_rewrites_section(summary.model_copy(update={"attacks": style_attacks})),
        Section(
            "Not tested", blocks=[Table("Skipped attacks", ["Attack", "Reason"], [*summary.skipped.items()])]
        ),
        common.build_method_section(summary),
    ]


def _build_variant_table(title: str, variants: list[VariantResult], note: str = "") -> Table:
    header = [
        "Variant",
        "Change, points",
        "Accuracy, %",
        "Attack",
        "Applied to",
        "Fake / real rows",
        "Adjusted p",
    ]
    rows = [
        [
            variant.name,
            format_change(variant.change),
            f"{format_percent(variant.change.before)} to {format_percent(variant.change.after)}",
            variant.attack,
            f"{variant.scope} rows",
            f"{variant.n_fake:,} / {variant.n_real:,}",
            "< 0.001" if variant.p_adjusted < 0.001 else f"{variant.p_adjusted:.3f}",
        ]
        for variant in variants
    ]
    return Table(title, header, rows, note)


def _build_subgroup_table(summary: StressSummary) -> Table:
    rows = [
        [
            subgroup.column,
            subgroup.value,
            f"{subgroup.rows:,}",
            _format_count(subgroup.correct, subgroup.rows),
            _format_count(subgroup.flipped, subgroup.correct),
        ]
        for subgroup in summary.subgroups
    ]
    header = ["By", "Value", "Rows", "Correct (% of rows)", "Flipped by any variant (% of correct)"]
    note = "A row is flipped if its original is predicted correctly and at least one of its variants is not."
    return Table("Rows that any variant flips", header, rows, note)


def _format_count(count: int, total: int) -> str:
    return f"{count:,} ({count / total:.0%})" if total else MISSING


def _build_bars(summary: StressSummary) -> list[Bar]:
    bars = []
    for attack in summary.attacks:
        for style in filter_records(summary.styles, attack=attack.name):
            bars.append(
                Bar(attack.name, style.style, style, "base" if style.style == ORIGINAL else "warning")
            )
        if attack.restyles and len(attack.styles) > 1:
            for score in filter_records(summary.scores, setting="injected", shortcut=attack.name):
                bars.append(Bar(attack.name, f"swapped, fake rows {score.pairing}", score, "bad"))
    return bars


def _build_style_table(summary: StressSummary) -> Table:
    header = [
        "Attack",
        "Variant",
        "Accuracy, %",
        "Missed, % of fake",
        "Flagged, % of real",
        "Flips to real, % of rows",
        "Flips to fake, % of rows",
        "Rows",
        "Abstentions",
    ]
    rows = [
        [
            style.attack,
            style.style,
            format_score(style),
            *map(format_percent, (style.missed, style.false_positive_rate, style.to_real, style.to_fake)),
            f"{style.n_fake + style.n_real:,}",
            f"{style.abstained:,}",
        ]
        for style in summary.styles
    ]
    return Table("Errors and flips", header, rows, f"At a threshold of {summary.threshold:.3g}.")


def _build_worst_group_table(summary: StressSummary) -> Table:
    rows = [
        [
            style.attack,
            style.style,
            group.indicator,
            f"{group.label} and {group.level}",
            group.rows,
            format_percent(group.accuracy),
        ]
        for style in summary.styles
        for group in style.worst_groups
    ]
    header = ["Attack", "Variant", "Indicator", "Group", "Rows", "Correct, % of rows"]
    note = "The groups are formed from the original texts."
    return Table("The worst group of each indicator", header, rows, note, collapsed=True)
