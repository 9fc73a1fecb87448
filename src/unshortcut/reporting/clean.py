"""The lines in which `clean` says what it changed."""

import math
from collections.abc import Iterator, Sequence

from unshortcut.core.schema.cues import CueResult
from unshortcut.evaluation.folds import FOLD_COUNT, NO_FOLD
from unshortcut.experiments.clean import CleanedData, Weighting
from unshortcut.reporting.findings.cues import format_cue_title


def describe_cleaning(cleaned: CleanedData) -> Iterator[str]:
    """Yield a line or more for each column of `cleaned`, then one for the cue-only baseline."""
    if cleaned.rules.artefacts:
        names = ", ".join(artefact.name for artefact in cleaned.rules.artefacts)
        counts = f"{cleaned.changed_count:,} of {len(cleaned.texts):,}"
        yield f"clean_text: changed {counts} texts. Removed: {names}."
    else:
        yield "clean_text: unchanged. No tag, dateline, byline, credit or boilerplate was flagged."
    yield _describe_folds(cleaned)
    yield from _describe_weighting(cleaned.weighting)
    counts = ", ".join(f"{int(mask.sum()):,} {issue}" for issue, mask in cleaned.issues.items())
    yield f"issues: {counts}."
    if "likely_label_error" not in cleaned.issues:
        yield "  Label errors were not checked: TF-IDF is too inaccurate on these rows to identify them."
    baseline = cleaned.baseline
    if not math.isnan(baseline.original + baseline.weighted):
        yield (
            f"Cue-only baseline on the texts: {baseline.original:.0%} before,"
            f" {baseline.cleaned:.0%} on clean_text, {baseline.weighted:.0%} after weighting; chance is 50%."
        )


def _describe_folds(cleaned: CleanedData) -> str:
    line = f"fold: {FOLD_COUNT} stratified folds that keep near-duplicates and groups together."
    if cleaned.split_story_count:
        line += f" {cleaned.split_story_count} stories are split, or some fold would lack a class."
    elif cleaned.whole_story_count:
        line += f" Stories found, each within one fold: {cleaned.whole_story_count}."
    if NO_FOLD in cleaned.folds:
        line += " Your validation and test rows have no fold."
    return line


def _describe_weighting(weighting: Weighting) -> Iterator[str]:
    size = f"Effective sample size: {weighting.effective_sample_size:,.0f} of {len(weighting.weights):,}."
    if weighting.balanced:
        yield f"sample_weight: balances {_format_cues(weighting.balanced)}. {size}"
    elif weighting.inseparable or weighting.omitted or weighting.content_words:
        yield f"sample_weight: all 1. {size}"
    else:
        yield f"sample_weight: all 1, since no cue is flagged in clean_text. {size}"
    if weighting.inseparable:
        yield (
            f"  No weights can balance {_format_cues(weighting.inseparable)}: the classes overlap too little."
            " Collect both classes in the same way, or keep the cue out of the model's inputs."
        )
    if weighting.omitted:
        yield f"  Not balanced, to preserve effective sample size: {_format_cues(weighting.omitted)}."
    if weighting.content_words:
        yield f"  Not balanced, as weak words that may be content: {_format_cues(weighting.content_words)}."


def _format_cues(cues: Sequence[CueResult]) -> str:
    return ", ".join(map(format_cue_title, cues))
