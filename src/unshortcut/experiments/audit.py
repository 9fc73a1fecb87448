"""Executes an audit's plan: which cues are in the data, and what they do to a detector."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from unshortcut.core.schema.cues import DataCheckSummary
from unshortcut.core.split import Condition
from unshortcut.cues.association import AssociationTest
from unshortcut.cues.screening import CueTestResult, rank_cues, screen_cues
from unshortcut.detectors.llm_judge import LlmJudge
from unshortcut.evaluation import conditions
from unshortcut.evaluation.trial_results import TrialResult, pool_pairings
from unshortcut.experiments.audit_edits import CueEdit, add_edit_tests, build_cue_edits, separate_edit_tests
from unshortcut.experiments.audit_plan import AuditPlan, Trial
from unshortcut.experiments.audit_rewrites import AttackTexts, produce_attack_texts
from unshortcut.experiments.fitting import run_trials
from unshortcut.experiments.session import Session
from unshortcut.mitigations import smf

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class AuditInputs:
    """The cues, edits and attack texts from which the trials of `plan` build their conditions."""

    plan: AuditPlan
    #: By name, flagged and strongest first.
    cues: Mapping[str, CueTestResult]
    edits: Sequence[CueEdit]
    attacks: Mapping[str, AttackTexts]


@dataclass(frozen=True, eq=False)
class AuditResults:
    """The outputs of an audit. Every seed has the same trials in the same order."""

    inputs: AuditInputs
    data_checks: DataCheckSummary
    trials_by_seed: Mapping[int, list[TrialResult]]


def execute_plan(
    plan: AuditPlan, session: Session, on_data_checked: Callable[[DataCheckSummary], None] | None = None
) -> AuditResults:
    """Run `plan` on `session`. `on_data_checked` receives the cue results before any rewriting starts."""
    indicators = [session.indicators.measure_cue(name, plan.sample.dataset.texts) for name in plan.indicators]
    indicator_results = screen_cues(indicators, AssociationTest(plan.sample))
    data_checks = plan.checks.summarize(session.runner, session.config.examples, indicator_results)
    if on_data_checked:
        on_data_checked(data_checks)
    has_edits = bool(data_checks.flagged_cues and plan.detectors)
    inputs = AuditInputs(
        plan,
        cues={
            result.cue.name: result for result in rank_cues([*indicator_results, *plan.checks.cue_results])
        },
        edits=list(build_cue_edits(plan.sample, session.runner)) if has_edits else [],
        attacks=produce_attack_texts(plan, session),
    )
    trials_by_seed = {seed: list(_run_all_trials(inputs, seed, session)) for seed in plan.seeds}
    return AuditResults(inputs, data_checks, trials_by_seed)


def _run_all_trials(inputs: AuditInputs, seed: int, session: Session) -> Iterator[TrialResult]:
    detectors = inputs.plan.detectors

    def get_detector_key(trial: Trial) -> tuple[str, str]:
        key = (trial.detector, trial.mitigation)
        return key if key in detectors else (trial.detector, "none")

    for key, trials in groupby(inputs.plan.trials, get_detector_key):
        logger.debug("Running the trials of %s with mitigation %s and seed %d", *key, seed)
        batches = [_build_conditions(trial, inputs, seed) for trial in trials]
        all_conditions = [condition for batch in batches for condition in batch]
        results = iter(
            run_trials(
                all_conditions,
                key[0],
                detectors[key],
                session.runner,
                session.config.threshold,
                include_errors=session.config.examples,
            )
        )
        for batch in batches:
            batch_results = [next(results) for _ in batch]
            if batch[0].setting == "injected" and len(batch) > 1:
                yield pool_pairings(batch_results)
            for result in batch_results:
                yield from separate_edit_tests(result, inputs.edits)


def _build_conditions(trial: Trial, inputs: AuditInputs, seed: int) -> list[Condition]:
    if trial.setting == "intrinsic":
        sample = replace(inputs.plan.sample, seed=seed)
        sides, side_names = inputs.cues[trial.shortcut].get_sides(sample)
        built = list(conditions.build_intrinsic_conditions(sample, trial.shortcut, sides, side_names))
    elif trial.shortcut == "none":
        built = [_build_standard_condition(trial, inputs, seed)]
    elif trial.shortcut in inputs.attacks:
        built = _build_attack_conditions(trial, inputs.attacks[trial.shortcut], seed)
    else:  # a skipped attack has no rows
        built = [Condition("injected", trial.shortcut, [])]
    if trial.skip_reason:
        built = [replace(condition, skip_reason=f"skipped: {trial.skip_reason}") for condition in built]
    return [replace(condition, mitigation=trial.mitigation) for condition in built]


def _build_standard_condition(trial: Trial, inputs: AuditInputs, seed: int) -> Condition:
    condition = conditions.build_standard_condition(replace(inputs.plan.sample, seed=seed))
    is_trained = not isinstance(inputs.plan.detectors[trial.detector, "none"], LlmJudge)
    return add_edit_tests(condition, inputs.edits) if is_trained and trial.mitigation == "none" else condition


def _build_attack_conditions(trial: Trial, attack: AttackTexts, seed: int) -> list[Condition]:
    sample = replace(attack.sample, seed=seed)
    if trial.setting == "standard":
        return [
            conditions.build_baseline_condition(
                sample, attack.name, attack.kept, attack.originals, attack.variants
            )
        ]
    injected = conditions.build_injected_conditions(sample, attack.name, attack.kept, attack.variants)
    if trial.mitigation not in attack.mitigated:
        return list(injected)
    rewrites = attack.mitigated[trial.mitigation]
    return [smf.apply_to_condition(condition, trial.mitigation, rewrites) for condition in injected]
