"""The findings of `audit`."""

from collections.abc import Iterator

from unshortcut.core.schema.audit import AuditSummary
from unshortcut.core.schema.base import Effect, Finding, Findings
from unshortcut.reporting.blocks import filter_records
from unshortcut.reporting.findings.common import describe_change, is_significant_drop
from unshortcut.reporting.findings.cues import (
    build_cue_findings,
    build_cue_headline,
    build_cue_next_steps,
    build_leakage_findings,
    format_cue_title,
)

NEXT_STEPS = (
    "Test the detector that you deploy: `unshortcut stress DATA --detector SPEC --out DIR`.",
    "Train one that ignores style: `unshortcut harden DATA --out MODEL`.",
)


def build_findings(summary: AuditSummary) -> Findings:
    """Return the first screen of the report of `summary`."""
    findings = [
        *build_cue_findings(summary),
        *_describe_reliance(summary),
        *_describe_learnability(summary),
        *_describe_ineffective_attacks(summary),
        *_describe_best_mitigation(summary),
        *build_leakage_findings(summary),
    ]
    next_steps = [*build_cue_next_steps(summary), *NEXT_STEPS]
    return Findings(headline=build_cue_headline(summary), findings=findings, next_steps=next_steps)


def _find_largest_drop(summary: AuditSummary, kind: str) -> Effect | None:
    drops = filter(is_significant_drop, filter_records(summary.effects, kind=kind))
    return min(drops, key=lambda effect: effect.points, default=None)


def _describe_reliance(summary: AuditSummary) -> Iterator[Finding]:
    sentences = []
    if effect := _find_largest_drop(summary, "reliance"):
        (cue,) = filter_records(summary.cues, name=effect.shortcut)
        sentences.append(
            f"On rows where {format_cue_title(cue)} disagrees with the label, {effect.detector} goes"
            f" {describe_change(effect)}."
        )
    if drops := list(filter(is_significant_drop, summary.edit_effects)):
        edit = min(drops, key=lambda drop: drop.points)
        sentences.append(
            f"An edit that keeps the claim ({edit.description}) takes {edit.detector}"
            f" {describe_change(edit)}."
        )
    if sentences:
        yield Finding(
            level="bad", title="A normally trained detector relies on them", detail=" ".join(sentences)
        )


def _describe_learnability(summary: AuditSummary) -> Iterator[Finding]:
    effect = _find_largest_drop(summary, "injection") or _find_largest_drop(summary, "induction")
    if effect is None:
        return
    condition = "agreeing with the label in training only"
    if effect.kind == "injection":
        condition = "correlated with the label in training and swapped in the test"
    detail = (
        f"With {effect.shortcut} {condition}, {effect.detector} goes {describe_change(effect)}."
        " This also happens on clean data: it is a risk, and no evidence of a fault in yours."
    )
    yield Finding(level="warning", title="A detector can be taught a shortcut", detail=detail)


def _describe_ineffective_attacks(summary: AuditSummary) -> Iterator[Finding]:
    for attack in filter_records(summary.attacks, moved=False):
        yield Finding(
            level="warning",
            title=f"No style shift detected in the {attack.name} attack",
            detail=f"Its {attack.rows:,} rows show no consistent change of style, so its scores are no"
            " evidence of robustness.",
        )


def _describe_best_mitigation(summary: AuditSummary) -> Iterator[Finding]:
    effects = filter_records(summary.effects, kind="mitigation")
    if worst := _find_largest_drop(summary, "injection"):
        effects = filter_records(effects, shortcut=worst.shortcut, detector=worst.detector)
    if not effects:
        return
    best = max(effects, key=lambda effect: effect.after)
    detail = f"Under the {best.shortcut} attack it takes {best.detector} {describe_change(best)}."
    if best.low > 0:
        yield Finding(
            level="good", title=f"The {best.mitigation} mitigation recovers accuracy", detail=detail
        )
    else:
        yield Finding(
            level="warning",
            title=f"The {best.mitigation} mitigation shows no significant gain",
            detail=detail,
        )
