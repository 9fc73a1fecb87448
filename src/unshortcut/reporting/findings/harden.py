"""The findings of `harden`."""

from unshortcut.core.schema.base import Finding, Findings
from unshortcut.core.schema.harden import RESTYLED, HardenSummary
from unshortcut.reporting.blocks import filter_records
from unshortcut.reporting.findings.common import describe_change

#: A larger loss of clean accuracy is pointed out.
NOTABLE_COST_POINTS = 2
NEXT_STEPS = [
    "Score new texts: `unshortcut predict MODEL DATA --out FILE`.",
    "Test it on rows that it has not seen: `unshortcut stress DATA --detector MODEL --out DIR`.",
]


def build_findings(summary: HardenSummary) -> Findings:
    """Return the headline, findings and next steps of `summary`."""
    model = summary.model
    findings = []
    for cost in filter_records(summary.effects, kind="cost"):
        detail = f"Compared with the same model without a defence, accuracy goes {describe_change(cost)}."
        is_notable = cost.points < -NOTABLE_COST_POINTS
        if is_notable:
            detail += " Accuracy that relied on style or on cues is given up by design."
        findings.append(
            Finding(level="warning" if is_notable else "good", title="On original text", detail=detail)
        )
    for gain in filter_records(summary.effects, kind="gain"):
        detail = (
            f"On rewrites of held-out rows, accuracy goes {describe_change(gain)}."
            " Other styles may do more harm."
        )
        findings.append(
            Finding(level="good" if gain.points >= 0 else "warning", title="On restyled text", detail=detail)
        )
    if model.unscored_reason:
        findings.append(Finding(level="warning", title="Not measured", detail=model.unscored_reason))
    if not model.rewritten_rows:
        detail = (
            f"Since {model.rewrite_skip_reason or 'no rewrite passed the checks'}, training saw no restyled"
            " version of your texts, and accuracy on restyled text was not measured."
        )
        findings.append(Finding(level="warning", title="No text was rewritten", detail=detail))
    if model.corrected_cues:
        detail = f"Training penalised reliance on: {', '.join(dict.fromkeys(model.corrected_cues))}."
        findings.append(Finding(level="good", title="Natural cues were countered", detail=detail))
    return Findings(headline=_build_headline(summary), findings=findings, next_steps=NEXT_STEPS)


def _build_headline(summary: HardenSummary) -> str:
    # The saved model's scores follow the baseline's.
    accuracies = {score.shortcut: score.accuracy for score in summary.scores}
    if accuracies.get("none") is None:
        return "A model was trained, " + (
            "and not measured" if summary.model.unscored_reason else "on too few rows to measure it"
        )
    headline = f"The model scores {accuracies['none']:.0%} on held-out rows"
    if accuracies.get(RESTYLED) is None:
        return headline
    return f"{headline}, and {accuracies[RESTYLED]:.0%} on their rewrites"
