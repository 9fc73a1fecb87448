"""The findings of `stress`: its verdict, the most damaging variants, and the next steps."""

from collections.abc import Iterator

from unshortcut.core.schema.base import Finding, Findings, Severity
from unshortcut.core.schema.stress import StressSummary, VariantResult
from unshortcut.evaluation.verdict import FRAGILE_DROP, ROBUST_DROP, is_fragile_drop
from unshortcut.reporting.blocks import format_change

MAX_NAMED_VARIANTS = 3
#: Two classes, and a margin for the rows that failed rewrites exclude.
SAMPLE_ROWS_PER_NEEDED_ROW = 3
_SEVERITIES: dict[str, Severity] = {"robust": "good", "inconclusive": "warning"}
_SCOPE_PHRASES = {"all": "", "fake": ", in fake texts only", "real": ", in real texts only"}


def build_findings(summary: StressSummary) -> Findings:
    """Return the first screen of the report on `summary`."""
    verdict = summary.verdict
    findings = [
        Finding(
            level=_SEVERITIES.get(verdict, "bad"),
            title=f"Verdict: {verdict}",
            detail=_to_sentence(summary.reason),
        )
    ]
    if verdict not in ("inverted", "uninformative"):
        findings += _describe_variants(summary)
    findings += [
        Finding(level="warning", title="Limitation", detail=_to_sentence(limitation))
        for limitation in summary.limitations
        if limitation != summary.reason
    ]
    findings += _describe_abstentions(summary)
    headline = "The test is inconclusive" if verdict == "inconclusive" else f"The detector is {verdict}"
    return Findings(headline=headline, findings=findings, next_steps=list(_suggest_next_steps(summary)))


def _to_sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def _find_damaging_variants(summary: StressSummary) -> list[VariantResult]:
    return [variant for variant in summary.variants if variant.preserves_claim and is_fragile_drop(variant)]


def _describe_variants(summary: StressSummary) -> Iterator[Finding]:
    damaging = _find_damaging_variants(summary)
    for variant in damaging[:MAX_NAMED_VARIANTS]:
        yield Finding(
            level="bad", title=f"{variant.attack}: {variant.name}", detail=_describe_variant(variant)
        )
    deciding = [variant for variant in summary.variants if variant.preserves_claim]
    if not deciding:
        return
    level: Severity = "good" if summary.verdict == "robust" else "warning"
    if not damaging and deciding[0].change.points < 0:
        title = f"Largest drop, {deciding[0].attack}: {deciding[0].name}"
        yield Finding(level=level, title=title, detail=_describe_variant(deciding[0]))
    total = summary.subgroups[0]
    detail = (
        f"{total.flipped:,} of the {total.correct:,} correctly predicted rows"
        f" ({total.flipped / max(1, total.correct):.0%}) become wrong under at least one edit or style."
    )
    yield Finding(level="bad" if damaging else level, title="Any variant", detail=detail)


def _describe_variant(variant: VariantResult) -> str:
    action = (
        f"{_to_sentence(variant.description + _SCOPE_PHRASES[variant.scope])} " if variant.description else ""
    )
    row_count = variant.n_fake + variant.n_real
    change = variant.change
    return (
        f"{action}Accuracy on {row_count:,} rows goes from {change.before:.1%} to {change.after:.1%}."
        f" Change in points, with its 95% interval: {format_change(change)}."
    )


def _describe_abstentions(summary: StressSummary) -> Iterator[Finding]:
    sentences = []
    if (original := summary.scores[0]).abstained:
        row_count = original.n_fake + original.n_real + original.abstained
        sentences.append(
            f"The detector gave no answer for {original.abstained:,} of {row_count:,} original texts."
        )
    style = max(summary.styles, key=lambda style: style.abstained, default=None)
    if style and style.abstained:
        sentences.append(
            f"Under {style.style} there is no answer for {style.abstained:,} of"
            f" {style.n_fake + style.n_real:,} rows whose originals were answered. These count as errors."
        )
    if sentences:
        yield Finding(level="warning", title="Unanswered texts", detail=" ".join(sentences))


def _suggest_next_steps(summary: StressSummary) -> Iterator[str]:
    data = summary.data_arguments
    if summary.verdict == "inverted":
        yield "Check which class is fake, in the detector (`--detector-fake`) and in the data (`--fake`)."
    elif summary.verdict == "uninformative":
        yield "Check `--threshold`, and that the detector was trained on texts like these."
    elif summary.verdict == "robust":
        limit = _select_drop_limit(summary)
        yield f"Gate releases on this result by adding `--fail-drop {limit}` to the same command."
        yield "Test the other styles by adding `--attacks all`."
        if summary.settings.get("llm") in (None, "none") and summary.settings.get("preset") == "default":
            yield (
                "The built-in edits and rewriter change texts lightly. Test heavier rewriting with"
                " `--llm NAME`, or with your own rewrites in `--ready` columns."
            )
    elif summary.verdict == "fragile":
        cue_names = [variant.name for variant in _find_damaging_variants(summary) if variant.attack == "cues"]
        if cue_names:
            yield (
                f"The detector relies on {', '.join(cue_names[:MAX_NAMED_VARIANTS])}. Retrain it on"
                f" cleaned data: `unshortcut clean {data} --out clean.csv`."
            )
        yield f"Add variants to your training data: `unshortcut augment {data} --out augmented.csv`."
        yield (
            f"Or train a style-invariant detector, `unshortcut harden {data} --out model`, and stress it on"
            " other rows with `--detector model`."
        )
    else:
        yield from _suggest_conclusive_test(summary)


def _select_drop_limit(summary: StressSummary) -> int:
    """Return a `--fail-drop` that the robust `summary` passes."""
    lower_bounds = [variant.change.low for variant in summary.variants if variant.preserves_claim]
    return FRAGILE_DROP if min(lower_bounds, default=0) >= -FRAGILE_DROP else ROBUST_DROP


def _suggest_conclusive_test(summary: StressSummary) -> Iterator[str]:
    if any(attack.cut for attack in summary.attacks):
        yield "Remove `--lead`, so that the LLM restyles all that the detector reads."
    elif any(attack.restyles and not attack.ready for attack in summary.attacks) and summary.limitations:
        yield "Resolve the limitation above. A stronger `--llm` loses fewer rows and changes the style more."
    elif summary.rows_needed is None:
        yield "Resolve the limitation above, and run the same command again."
    elif summary.rows_needed <= min(summary.data.fake, summary.data.real):
        sample_size = SAMPLE_ROWS_PER_NEEDED_ROW * summary.rows_needed
        yield f"Test more rows by adding `--sample {sample_size}` to the same command."
    else:
        yield (
            f"Label more rows: about {summary.rows_needed:,} of each class are needed, and the data has"
            f" {summary.data.fake:,} fake and {summary.data.real:,} real. Near-duplicates, and the rows of"
            " one `--group`, count as one."
        )
