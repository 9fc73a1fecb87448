"""The paired differences between an audit's trials."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from unshortcut.core.schema.audit import EditEffect, StyleFlips
from unshortcut.core.schema.base import Effect
from unshortcut.evaluation.conditions import STYLE_TEST_PREFIX
from unshortcut.evaluation.metrics import Predictions, compute_change, compute_flips
from unshortcut.evaluation.trial_results import (
    MEAN_PAIRING,
    MIN_ANSWERS_PER_CLASS,
    TrialResult,
    filter_results,
)
from unshortcut.experiments.audit import AuditInputs

MAX_RELIANCE_CUES = 8


def compute_effects(results: Sequence[TrialResult], inputs: AuditInputs) -> list[Effect]:
    """Return every effect that `results` allow, for the cues in `inputs`."""
    return [
        *_compute_reliance(results, inputs),
        *_compute_induction(results),
        *_compute_injection(results),
        *_compute_clean_cost(results),
    ]


def _build_effect(
    kind: str, result: TrialResult, before: list[Predictions], after: list[Predictions], **overrides: Any
) -> Effect:
    key = {name: value for name, value in result.key.items() if name != "setting"}
    return Effect.model_validate({"kind": kind} | key | overrides | dict(compute_change(before, after)))


def _select_standard_results(results: Sequence[TrialResult]) -> list[TrialResult]:
    return filter_results(results, setting="standard", shortcut="none", mitigation="none")


def _compute_reliance(results: Sequence[TrialResult], inputs: AuditInputs) -> Iterator[Effect]:
    """From the rows where a flagged cue agrees with the label to those where it disagrees."""
    sample = inputs.plan.sample
    flagged_cues = [cue for cue in inputs.cues.values() if cue.flagged]
    for cue in flagged_cues[:MAX_RELIANCE_CUES]:
        cue_labels = cue.predict_labels(sample)
        for result in _select_standard_results(results):
            agrees = cue_labels[np.searchsorted(sample.rows, result.main.rows)] == result.main.labels
            agreeing = result.main.select(agrees)
            disagreeing = result.main.select(~agrees)
            row_counts = [
                side.answered.count_rows(label) for side in (agreeing, disagreeing) for label in (0, 1)
            ]
            if min(row_counts) >= MIN_ANSWERS_PER_CLASS:
                yield _build_effect("reliance", result, [agreeing], [disagreeing], shortcut=cue.cue.name)


def _compute_induction(results: Sequence[TrialResult]) -> Iterator[Effect]:
    for result in filter_results(results, setting="intrinsic"):
        for control in filter_results(results, **result.key | {"setting": "control"}):
            yield _build_effect("induction", result, [control.main], [result.main])


def _compute_injection(results: Sequence[TrialResult]) -> Iterator[Effect]:
    for result in filter_results(results, setting="injected", pairing=MEAN_PAIRING):
        if result.condition.mitigation == "none":
            for baseline in filter_results(results, **result.key | {"setting": "standard", "pairing": None}):
                yield _build_effect("injection", result, [baseline.main], [result.main])
            continue
        # An inverted shortcut passes the swapped test, so each side is the worse of its two tests.
        for baseline in filter_results(results, **result.key | {"mitigation": "none"}):
            yield _build_effect(
                "mitigation", result, list(baseline.tests.values()), list(result.tests.values())
            )


def _compute_clean_cost(results: Sequence[TrialResult]) -> Iterator[Effect]:
    for result in filter_results(results, setting="standard"):
        if result.condition.mitigation != "none":
            for baseline in filter_results(results, **result.key | {"mitigation": "none"}):
                yield _build_effect("cost", result, [baseline.main], [result.main])


def compute_edit_effects(results: Sequence[TrialResult], inputs: AuditInputs) -> Iterator[EditEffect]:
    """Yield the effect of each edit in `inputs` on each normally trained detector in `results`."""
    for edit in inputs.edits:
        for standard in _select_standard_results(results):
            for edited in filter_results(
                results, setting="analysis", shortcut=edit.name, detector=standard.detector
            ):
                original = standard.main.select(np.isin(standard.main.rows, edited.main.rows))
                yield EditEffect(
                    cue=edit.name,
                    description=edit.description,
                    detector=standard.detector,
                    row_count=len(edit.texts),
                    **dict(compute_change([original], [edited.main])),
                )


def compute_style_flips(results: Sequence[TrialResult]) -> Iterator[StyleFlips]:
    """Yield the flips under each style, for the baseline of each attack in `results`."""
    for result in filter_results(results, setting="standard"):
        for name, restyled in result.tests.items():
            if name.startswith(STYLE_TEST_PREFIX):
                yield StyleFlips(
                    attack=result.condition.shortcut,
                    style=name.removeprefix(STYLE_TEST_PREFIX),
                    detector=result.detector,
                    **dict(compute_flips(result.main, restyled)),
                )
