"""The body of an audit's report."""

from collections import defaultdict
from collections.abc import Iterator

from unshortcut.core.schema.audit import AuditSummary
from unshortcut.core.schema.base import Change, Score
from unshortcut.evaluation.trial_results import MEAN_PAIRING
from unshortcut.reporting.blocks import (
    MISSING,
    Bar,
    Charts,
    Examples,
    Intervals,
    Section,
    Table,
    filter_records,
    format_change,
    format_percent,
    format_score,
    get_unique_values,
)
from unshortcut.reporting.findings.cues import format_cue_title
from unshortcut.reporting.sections import common
from unshortcut.reporting.sections.analyses import build_analyses_section
from unshortcut.reporting.sections.cues import build_cue_key_table, build_cue_section, build_data_check_rows
from unshortcut.reporting.sections.methods import build_methods_paragraph

#: The charts of further detectors are collapsed.
EXPANDED_DETECTOR_COUNT = 2
#: The label and tone of each setting of an intrinsic shortcut.
INTRINSIC_BARS = {"control": ("random rows", "base"), "intrinsic": ("agreeing rows", "bad")}


def build_sections(summary: AuditSummary) -> list[Section]:
    """Return the sections of the report of `summary`."""
    method = common.build_method_section(summary)
    return [
        build_cue_section(summary),
        _build_reliance_section(summary),
        _build_injection_section(summary),
        _build_intrinsic_section(summary),
        build_analyses_section(summary.analyses),
        common.build_rewrites_section(summary),
        _build_checks_section(summary),
        Section(
            method.title, method.intro, [*method.blocks, build_methods_paragraph({summary.name: summary})]
        ),
    ]


def build_key_tables(summary: AuditSummary) -> list[Table]:
    """Return the flagged cues of `summary`, and each detector's accuracy."""
    detectors = get_unique_values(summary.scores, "detector")
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    for score in filter_records(summary.scores, shortcut="none"):
        cells[_append_mitigation("original data", score)][score.detector] = format_score(score)
    for detector in detectors:
        for bar in _build_attack_bars(summary, detector):
            if not bar.score.status.startswith("skipped"):
                cells[f"{bar.group}: {bar.label}"][detector] = format_score(bar.score)
    rows = [[label, *(row.get(detector, "") for detector in detectors)] for label, row in cells.items()]
    return [
        build_cue_key_table(summary),
        Table("Balanced accuracy, % (95% interval)", ["", *detectors], rows),
    ]


def select_worse_test(score: Score) -> Score:
    """Return `score` with the accuracy of its unswapped test, if that is lower than the swapped one's."""
    unswapped = score.unswapped
    if unswapped is None or unswapped.accuracy is None or score.accuracy is None:
        return score
    return score.model_copy(update=dict(unswapped)) if unswapped.accuracy < score.accuracy else score


def build_attack_calibration(summary: AuditSummary) -> Charts:
    """Return each detector's calibration in `summary`, on the original data and under each attack."""
    unmitigated = filter_records(summary.scores, mitigation="none")
    original = [(score.detector, "original", score) for score in filter_records(unmitigated, shortcut="none")]
    attacked = [
        (score.detector, score.shortcut, score) for score in filter_records(unmitigated, pairing=MEAN_PAIRING)
    ]
    return common.build_calibration_charts([*original, *attacked], file_stem="figure_09")


def _append_mitigation(label: str, score: Score) -> str:
    return label if score.mitigation == "none" else f"{label}, with {score.mitigation}"


def _format_change_cells(change: Change) -> list[str]:
    return [format_percent(change.before), format_percent(change.after), format_change(change)]


def _build_reliance_section(summary: AuditSummary) -> Section:
    bars = [
        Bar("", _append_mitigation(score.detector, score), score)
        for score in filter_records(summary.scores, setting="standard", shortcut="none")
    ]
    bars.append(Bar("", "cue-only baseline", summary.cue_only, "warning"))
    story_rows = []
    if summary.stories and summary.stories.unseen:
        story_rows.append(["tfidf", *_format_change_cells(summary.stories.unseen)])
    edit_rows = [
        [effect.description, effect.detector, effect.row_count, *_format_change_cells(effect)]
        for effect in summary.edit_effects
    ]
    cue_titles = {cue.name: format_cue_title(cue) for cue in summary.cues}
    reliance_rows = [
        [cue_titles[str(effect.shortcut)], effect.detector, *_format_change_cells(effect)]
        for effect in filter_records(summary.effects, kind="reliance")
    ]
    flip_rows = [
        [flips.style, flips.detector, format_percent(flips.to_real), format_percent(flips.to_fake)]
        for flips in summary.flips
    ]
    return Section(
        "What a normally trained detector relies on",
        "Trained and tested on the original data, with near-duplicates in the same part of every split.",
        [
            Intervals("Accuracy", bars, common.INTERVAL_NOTE),
            Table(
                "On unseen stories",
                ["Detector", "Usual folds, %", "Unseen stories, %", "Change, points"],
                story_rows,
            ),
            Table(
                "When a cue is moved to the other class",
                ["Edit", "Detector", "Test rows", "Original, %", "Edited, %", "Change, points"],
                edit_rows,
                "These edits, from the cues attack of unshortcut stress, leave the claim unchanged.",
            ),
            Table(
                "Where a cue disagrees with the label",
                ["Cue", "Detector", "Cue agrees, %", "Cue disagrees, %", "Change, points"],
                reliance_rows,
                collapsed=True,
            ),
            Table(
                "Predictions that change with the style alone",
                ["Style", "Detector", "Fake to real, %", "Real to fake, %"],
                flip_rows,
                "Percentages of the attack's rows.",
                collapsed=True,
            ),
        ],
    )


def _build_attack_bars(summary: AuditSummary, detector: str) -> Iterator[Bar]:
    for attack in get_unique_values(filter_records(summary.scores, setting="injected"), "shortcut"):
        for score in filter_records(summary.scores, detector=detector, shortcut=attack):
            if score.setting == "standard":
                yield Bar(attack, "original texts", score)
            elif score.setting != "injected" or score.pairing not in (MEAN_PAIRING, None):
                continue
            elif score.mitigation == "none":
                yield Bar(attack, "styles swapped", score, "bad")
            else:
                yield Bar(attack, f"with {score.mitigation}", select_worse_test(score), "good")


def _build_injection_section(summary: AuditSummary) -> Section:
    charts = [
        Intervals(
            detector,
            list(_build_attack_bars(summary, detector)),
            common.INTERVAL_NOTE,
            collapsed=index >= EXPANDED_DETECTOR_COUNT,
        )
        for index, detector in enumerate(get_unique_values(summary.scores, "detector"))
    ]
    pairing_rows = [
        [
            score.shortcut,
            score.pairing,
            score.detector,
            score.mitigation,
            format_score(score),
            format_score(score.unswapped) if score.unswapped else MISSING,
        ]
        for score in filter_records(summary.scores, setting="injected")
        if score.pairing not in (MEAN_PAIRING, None)
    ]
    return Section(
        "Injected shortcuts",
        "In training, fake texts have one style and real texts another. The test swaps them, so a detector"
        " that learned the style falls below chance.",
        [
            *charts,
            Examples(
                "Examples",
                summary.examples,
                "The original is scored by a detector trained on the originals, and the rewrite by one"
                " trained with the styles correlated with the labels.",
            ),
            Table(
                "Each pairing",
                ["Attack", "Fake in training", "Detector", "Mitigation", "Swapped, %", "Unswapped, %"],
                pairing_rows,
                collapsed=True,
            ),
            build_attack_calibration(summary),
        ],
    )


def _build_intrinsic_section(summary: AuditSummary) -> Section:
    charts = []
    for index, detector in enumerate(get_unique_values(summary.scores, "detector")):
        bars = []
        for score in filter_records(summary.scores, detector=detector):
            if score.setting in INTRINSIC_BARS:
                label, tone = INTRINSIC_BARS[score.setting]
                bars.append(Bar(f"{score.shortcut}: fake is {score.pairing}", label, score, tone))
        charts.append(Intervals(detector, bars, common.INTERVAL_NOTE, collapsed=index > 0))
    intro = (
        "One detector trains only on rows where cue and label agree, and a control on as many random rows."
        " Both are tested where cue and label disagree."
    )
    return Section("Intrinsic shortcuts", intro, charts)


def _build_checks_section(summary: AuditSummary) -> Section:
    rows = [[name, "skipped", reason] for name, reason in summary.skipped.items()]
    table = Table("", ["Check", "Result", "Detail"], rows + build_data_check_rows(summary))
    return Section("Other checks", blocks=[table])
