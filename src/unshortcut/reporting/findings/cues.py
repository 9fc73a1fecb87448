"""The findings about cues, near-duplicates and stories, which `audit` includes."""

from collections.abc import Iterator

from unshortcut.core.schema.base import Finding
from unshortcut.core.schema.cues import CueResult, DataCheckSummary
from unshortcut.cues.cue import escape_invisible
from unshortcut.evaluation.cue_gate import MIN_GROUP_COUNT, explain_insufficient_power
from unshortcut.reporting.findings.common import MIN_REPORTED_POINTS, describe_change

NAMED_CUE_COUNT = 3
#: Conflicting labels on this fraction of the rows limit the accuracy that any detector can reach.
SEVERE_CONFLICT_FRACTION = 0.05


def format_cue_title(cue: CueResult) -> str:
    """Return the name of `cue` as it reads within a sentence."""
    if cue.kind == "column":
        return f"the column {cue.name.removeprefix('column:')}"
    if cue.kind != "word":
        return cue.name
    example = escape_invisible(cue.example or "")
    if example.startswith("U+") or not any(map(str.isalnum, example)):
        return f"the mark {example}"
    return f"the story around “{example}”" if cue.is_story else f"“{example}”"


def build_cue_headline(summary: DataCheckSummary) -> str:
    """Return the one-line conclusion of `summary`."""
    flagged_count = len(summary.flagged_cues)
    if flagged_count > 1:
        return f"{flagged_count} cues predict the label"
    if flagged_count == 1:
        return "One cue predicts the label"
    if explain_insufficient_power(summary):
        return "Inconclusive: too few rows to rule out a cue"
    return "No cue was found that predicts the label"


def build_cue_findings(summary: DataCheckSummary) -> list[Finding]:
    """Return the findings of `summary` about cues and the columns that were set aside."""
    findings = [_describe_flagged_cues(summary) if summary.flagged_cues else _describe_absence(summary)]
    for reason, title, advice in (
        ("label copy", "A column is a copy of the label", "Keep it out of a detector's inputs."),
        (
            "row counter in label order",
            "A row counter was not checked",
            "The file is sorted by label: keep it out of a detector's inputs, and shuffle the rows.",
        ),
    ):
        names = [name for name, column_reason in summary.excluded_columns.items() if column_reason == reason]
        if names:
            detail = f"Set aside and not tested as a cue: {', '.join(names)}. {advice}"
            findings.append(Finding(level="warning", title=title, detail=detail))
    return findings


def _describe_flagged_cues(summary: DataCheckSummary) -> Finding:
    cues = summary.flagged_cues[:NAMED_CUE_COUNT]
    strongest = ", ".join(f"{format_cue_title(cue)} ({cue.accuracy:.0%})" for cue in cues)
    detail = f"Accuracy from one cue alone: {strongest}; chance is 50%."
    baseline = summary.cue_only
    if baseline.low is not None and baseline.low > 0.5:
        interval = f"{baseline.low:.0%} to {baseline.high:.0%}"
        detail += f" The cue-only baseline scores {baseline.accuracy:.0%} ({interval})."
    return Finding(level="bad", title="Shortcuts are in the data", detail=detail)


def _describe_absence(summary: DataCheckSummary) -> Finding:
    if reason := explain_insufficient_power(summary):
        return Finding(
            level="warning", title="The cue check is inconclusive", detail=f"No cue was flagged. {reason}"
        )
    detail = f"None of {len(summary.cues)} cues, and no word, is strongly associated with the label."
    if power := summary.cue_power:
        detail += f" Power is at least {power.power:.0%} for a cue of {power.target_accuracy:.0%} accuracy."
    return Finding(level="good", title="No shortcut found in the data", detail=detail)


def build_leakage_findings(summary: DataCheckSummary) -> list[Finding]:
    """Return the findings of `summary` about stories, conflicting labels and train/test overlap."""
    return [*_describe_stories(summary), *_describe_conflicts(summary), *_describe_overlap(summary)]


def _describe_stories(summary: DataCheckSummary) -> Iterator[Finding]:
    stories = summary.stories
    if (
        stories
        and stories.unseen
        and stories.unseen.high < 0
        and stories.unseen.points <= -MIN_REPORTED_POINTS
    ):
        yield Finding(
            level="bad",
            title="Accuracy falls on unseen stories",
            detail=f"{stories.row_count:,} rows belong to {stories.story_count} stories, which a detector can"
            f" memorise. Holding out whole stories takes TF-IDF {describe_change(stories.unseen)}.",
        )


def _describe_conflicts(summary: DataCheckSummary) -> Iterator[Finding]:
    if conflict_count := summary.repeats.identical_conflicting:
        row_count = max(cue.n_fake + cue.n_real for cue in summary.cues)
        yield Finding(
            level="bad" if conflict_count >= SEVERE_CONFLICT_FRACTION * row_count else "warning",
            title="Identical texts have both labels",
            detail=f"{conflict_count:,} rows have an identical text under the other label, so no detector can"
            " classify them all correctly.",
        )


def _describe_overlap(summary: DataCheckSummary) -> Iterator[Finding]:
    duplicates = summary.repeats
    inflation = duplicates.inflation
    if inflation and inflation.low > 0 and inflation.points >= 1:
        yield Finding(
            level="warning",
            title="Near-duplicates would inflate a random split",
            detail=f"{duplicates.row_count:,} rows have a near-duplicate."
            f" Splitting them at random takes TF-IDF {describe_change(inflation)}.",
        )
    if duplicates.test_rows_seen_in_training:
        yield Finding(
            level="warning",
            title="Your test part overlaps your training part",
            detail=f"{duplicates.test_rows_seen_in_training:,} test rows share a group with a training row"
            " or are near-duplicates of one. They were not moved; `unshortcut clean` marks each of them.",
        )
    if duplicates.group_count < MIN_GROUP_COUNT:
        yield Finding(
            level="warning",
            title="These results are fragile",
            detail=f"The rows form only {duplicates.group_count} independent groups, so the intervals are"
            " approximate and a cue may be missed.",
        )


def build_cue_next_steps(summary: DataCheckSummary) -> list[str]:
    """Return the actions that address the cues and duplicates in `summary`."""
    steps = []
    if summary.flagged_cues or build_leakage_findings(summary):
        steps.append(
            "Get data to retrain on: `unshortcut clean DATA --out FILE` removes source tags, assigns folds"
            " that keep duplicates and stories together, and weights the rows against the remaining cues."
        )
    elif explain_insufficient_power(summary):
        steps.append("Audit more rows before concluding that the data has no shortcut.")
    if summary.repeats.conflicting:
        steps.append(
            f"Review the {summary.repeats.conflicting:,} rows that duplicate or nearly duplicate a row of the"
            " other label. `unshortcut clean` marks them in its `issues` column."
        )
    return steps
