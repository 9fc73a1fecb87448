"""Converts an audit's results to its summary and tables."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from unshortcut.core.run import Run, build_summary_header
from unshortcut.core.schema.audit import AuditSummary, EditEffect, TextLengths
from unshortcut.core.schema.base import Change, Effect, Estimate, Example, Sampling, Score
from unshortcut.evaluation.cue_gate import list_cue_checks
from unshortcut.evaluation.seeds import add_seed_variance, pool_seeds
from unshortcut.evaluation.trial_results import (
    MEAN_PAIRING,
    TrialResult,
    build_example,
    build_predictions_table,
    filter_results,
)
from unshortcut.experiments.analyses import run_analyses
from unshortcut.experiments.audit import AuditResults
from unshortcut.experiments.audit_effects import compute_edit_effects, compute_effects, compute_style_flips
from unshortcut.experiments.audit_rewrites import AttackTexts
from unshortcut.experiments.session import Session

#: The number of examples of each attack, by label.
EXAMPLE_COUNTS = {1: 2, 0: 1}

AnyEstimate = TypeVar("AnyEstimate", bound=Estimate)
AnyChange = TypeVar("AnyChange", Effect, EditEffect)


def summarize_audit(results: AuditResults, session: Session, accepted_cues: Collection[str] = ()) -> Run:
    """Run the planned analyses on `session`, and return them with the summary of `results`.

    The checks of `accepted_cues` pass even if those cues are flagged.
    """
    inputs = results.inputs
    plan = inputs.plan
    seed_trials = list(results.trials_by_seed.values())
    repetitions = list(zip(*seed_trials, strict=True))
    pooled = [pool_seeds(trials) for trials in repetitions]
    effects = compute_effects(pooled, inputs)
    edit_effects = list(compute_edit_effects(pooled, inputs))
    if len(seed_trials) > 1:
        effects = _widen_changes(effects, [compute_effects(trials, inputs) for trials in seed_trials])
        edit_effects = _widen_changes(
            edit_effects, [list(compute_edit_effects(trials, inputs)) for trials in seed_trials]
        )
    prevalence = float(plan.dataset.labels.mean())
    attacks = inputs.attacks.values()
    example_attacks = attacks if session.config.examples else []
    texts = plan.checks.sample.dataset.texts
    analyses = run_analyses(inputs, session)
    summary = AuditSummary(
        **build_summary_header("audit", plan.dataset),
        **dict(results.data_checks),
        **session.get_provenance(),
        scores=[
            _compute_score(trials, prevalence)
            for trials in repetitions
            if trials[0].condition.setting != "analysis"
        ],
        effects=effects,
        edit_effects=edit_effects,
        attacks=[attack.summarize() for attack in attacks],
        flips=list(compute_style_flips(pooled)),
        examples=[
            example for attack in example_attacks for example in _select_examples(attack, seed_trials[0])
        ],
        analyses=analyses.records,
        texts=TextLengths(
            characters=float(np.mean([len(text) for text in texts])),
            words=float(np.mean([len(text.split()) for text in texts])),
        ),
        sampling=Sampling(
            leak_rows=len(plan.checks.sample),
            model_rows=len(plan.sample),
            llm=plan.llm_rows.summarize() if plan.llm_rows else None,
        ),
        checks=list_cue_checks(results.data_checks, accepted_cues),
        seeds=list(plan.seeds),
        skipped={**plan.skipped, **analyses.skipped},
    )
    return Run(summary, {"predictions": _build_predictions(results), **analyses.tables})


def _compute_score(repetitions: Sequence[TrialResult], prevalence: float) -> Score:
    score = pool_seeds(repetitions).to_score(prevalence)
    if len(repetitions) == 1 or not all(trial.ok for trial in repetitions):
        return score
    accuracies = [trial.main.accuracy for trial in repetitions]
    score = _widen_estimate(score, accuracies).model_copy(update={"seed_accuracies": accuracies})
    if score.unswapped is None:
        return score
    unswapped = _widen_estimate(score.unswapped, [trial.tests["unswapped"].accuracy for trial in repetitions])
    return score.model_copy(update={"unswapped": unswapped})


def _widen_estimate(estimate: AnyEstimate, accuracies: Sequence[float]) -> AnyEstimate:
    if estimate.accuracy is None or estimate.low is None or estimate.high is None:
        return estimate
    low, high = add_seed_variance(estimate.accuracy, estimate.low, estimate.high, accuracies)
    return estimate.model_copy(update={"low": max(low, 0), "high": min(high, 1)})


def _widen_changes(pooled: list[AnyChange], seed_changes: Sequence[list[AnyChange]]) -> list[AnyChange]:
    def get_key(change: AnyChange) -> str:
        return change.model_dump_json(exclude=set(Change.model_fields))

    points_by_key = defaultdict(list)
    for changes in seed_changes:
        for change in changes:
            points_by_key[get_key(change)].append(change.points)
    widened = []
    for change in pooled:
        low, high = add_seed_variance(change.points, change.low, change.high, points_by_key[get_key(change)])
        widened.append(change.model_copy(update={"low": max(low, -100), "high": min(high, 100)}))
    return widened


def _build_predictions(results: AuditResults) -> pd.DataFrame:
    dataset = results.inputs.plan.dataset
    tables = {
        seed: build_predictions_table(trials, dataset) for seed, trials in results.trials_by_seed.items()
    }
    if len(tables) == 1:
        return tables.popitem()[1]
    return pd.concat([table.assign(seed=seed) for seed, table in tables.items()], ignore_index=True)


def _select_examples(attack: AttackTexts, results: Sequence[TrialResult]) -> Iterator[Example]:
    """Prefer rows that a detector predicts correctly when trained normally and wrongly when poisoned."""
    pairs = [
        (baseline, poisoned)
        for baseline in filter_results(results, setting="standard", shortcut=attack.name)
        for poisoned in filter_results(
            results, setting="injected", shortcut=attack.name, mitigation="none", detector=baseline.detector
        )
        if poisoned.condition.pairing != MEAN_PAIRING
    ]
    if not pairs:
        return
    baseline, poisoned = pairs[0]
    before = baseline.main
    after = poisoned.main
    swapped_texts = [text for split in poisoned.condition.splits for text in split.tests["swapped"].texts]
    is_flipped = before.is_correct & ~after.is_correct
    answered = np.flatnonzero(~np.isnan(before.p_fake + after.p_fake))
    candidates = answered[np.argsort(~is_flipped[answered], kind="stable")]
    # A user's test rows recur once per fold assignment.
    indices_by_row = {
        before.rows[index]: int(index)
        for label, count in EXAMPLE_COUNTS.items()
        for index in candidates[before.labels[candidates] == label][:count]
    }
    styles_by_label = list(attack.variants)  # in the swapped test of the first pairing
    for row, index in indices_by_row.items():
        original = attack.originals[int(np.searchsorted(attack.sample.rows, row))]
        style = styles_by_label[before.labels[index]]
        yield build_example(
            attack.name, baseline.detector, style, (original, swapped_texts[index]), (before, after), index
        )
