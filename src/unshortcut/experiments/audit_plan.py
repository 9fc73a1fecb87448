"""The immutable plan of an audit, which `audit.execute_plan` runs and `count_work` prices."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import perm
from typing import Literal

import numpy as np

from unshortcut.core.dataset import Dataset
from unshortcut.core.errors import InputError
from unshortcut.cues.cue import require_cues
from unshortcut.cues.indicators import INDICATOR_NAMES
from unshortcut.cues.screening import rank_cues
from unshortcut.detectors import llm_judge
from unshortcut.detectors.base import Detector
from unshortcut.detectors.registry import create_detector
from unshortcut.evaluation.folds import FOLD_COUNT, Sample
from unshortcut.experiments.analysis_options import select_analyses
from unshortcut.experiments.attacks import AttackPlan, get_llm_skip_reason, plan_attacks
from unshortcut.experiments.audit_sampling import AttackSample, select_llm_sample, select_precomputed_sample
from unshortcut.experiments.cost import Workload, count_requests, count_rewrites
from unshortcut.experiments.data_checks import DataChecks
from unshortcut.experiments.session import Session
from unshortcut.mitigations import smf
from unshortcut.mitigations.base import MITIGATIONS, MitigationContext

#: Under a user's split, the multiples of `--rows` that train, validate and test.
PART_FRACTIONS = (1, 0.5, 5)
MULTILINGUAL_DETECTORS = ("multilingual", "tfidf")
#: A control and an intrinsic condition for each of the two pairings.
CONDITIONS_PER_CUE = 4


@dataclass(frozen=True, eq=False)
class InjectionPlan:
    """An attack with its rows, and the SMF mitigations that are applied to its texts."""

    attack: AttackPlan
    rows: AttackSample
    #: The mitigations that the LLM performs. The others are in columns of the dataset.
    generated_mitigations: tuple[str, ...]

    @property
    def uses_llm(self) -> bool:
        """Whether the attack or any of its mitigations calls the LLM."""
        return not self.attack.ready or bool(self.generated_mitigations)


@dataclass(frozen=True)
class Trial:
    """One detector in the conditions of one setting: every pairing of `shortcut`, under `mitigation`."""

    detector: str
    setting: Literal["standard", "intrinsic", "injected"]
    shortcut: str = "none"
    mitigation: str = "none"
    skip_reason: str | None = None


@dataclass(frozen=True, eq=False)
class AuditPlan:
    """Everything that an audit will do. Building it validates every option and runs no model.

    Attributes:
        checks: The checks that read only the data.
        sample: The rows that indicators and detectors read.
        indicators: The indicators to measure.
        injections: The attacks to run, by name.
        smf_mitigations: The rewrites to apply to each attack's texts.
        detectors: Each detector by its name and mitigation, where the mitigation changes training.
        trials: The fits, in the order of the report.
        analyses: The further analyses to run.
        seeds: The seeds of folds and training. Every trial is repeated for each.
        skipped: The reason for each check that will not run.
    """

    checks: DataChecks
    sample: Sample
    indicators: tuple[str, ...]
    injections: Mapping[str, InjectionPlan]
    smf_mitigations: tuple[str, ...]
    detectors: Mapping[tuple[str, str], Detector]
    trials: tuple[Trial, ...]
    analyses: tuple[str, ...]
    seeds: tuple[int, ...]
    skipped: Mapping[str, str]

    @property
    def dataset(self) -> Dataset:
        """The whole dataset."""
        return self.checks.dataset

    @property
    def unmitigated_detectors(self) -> dict[str, Detector]:
        """The detectors as the user named them."""
        return {
            name: detector for (name, mitigation), detector in self.detectors.items() if mitigation == "none"
        }

    @property
    def llm_rows(self) -> AttackSample | None:
        """The rows that the LLM rewrites, or None if no attack calls it."""
        return next((injection.rows for injection in self.injections.values() if injection.uses_llm), None)


def build_plan(dataset: Dataset, session: Session, seeds: Sequence[int] = ()) -> AuditPlan:
    """Plan the audit of `dataset` under the options of `session`. `seeds` defaults to its `--seed`."""
    analyses = select_analyses(session.config)
    attacks = plan_attacks(dataset, session)
    runnable_attacks = [attack for attack in attacks if not attack.skip_reason]
    mitigations = _select_mitigations(dataset, session, runnable_attacks)
    smf_mitigations = tuple(name for name in mitigations if name not in MITIGATIONS)
    detectors = _create_detectors(dataset, session)
    checks = DataChecks(dataset, session.config.seed, _list_rewrite_columns(dataset, attacks))
    sample = _select_model_sample(checks.sample, session)
    shortcuts = _select_shortcuts(checks, session)
    unreadable = [
        name
        for name in shortcuts
        if name in INDICATOR_NAMES and not dataset.english and name not in session.config.indicator
    ]
    shortcuts = [name for name in shortcuts if name not in unreadable]

    trials: list[Trial] = []
    fitted_detectors = {}
    for name, detector in detectors.items():
        fitted_detectors[name, "none"] = detector
        # The judge is not trained, so a mitigation cannot change what it learns.
        is_judge = isinstance(detector, llm_judge.LlmJudge)
        trials += _list_trials(name, shortcuts, attacks, () if is_judge else smf_mitigations)
        for mitigation_name in mitigations:
            if mitigation_name not in MITIGATIONS or session.config.encoder not in (None, name):
                continue
            mitigation = MITIGATIONS.get(mitigation_name)
            skip_reason = mitigation.get_skip_reason(detector)
            if not skip_reason:
                context = _create_mitigation_context(dataset, session)
                fitted_detectors[name, mitigation_name] = mitigation.wrap(detector, context)
            trials.append(Trial(name, "standard", "none", mitigation_name, skip_reason))
            trials += [
                Trial(name, "injected", attack.name, mitigation_name, skip_reason)
                for attack in runnable_attacks
            ]

    skipped = {f"{attack.name} attack": attack.skip_reason for attack in attacks if attack.skip_reason}
    skipped |= {
        f"{name} indicator": "the texts are not in English, as its model requires" for name in unreadable
    }
    if not runnable_attacks:
        skipped |= {f"{name} mitigation": "there is no attack to mitigate" for name in smf_mitigations}
    pool = _select_attack_pool(checks, sample, session)
    return AuditPlan(
        checks=checks,
        sample=sample,
        indicators=tuple(name for name in shortcuts if name in INDICATOR_NAMES),
        injections={
            attack.name: _plan_injection(attack, smf_mitigations, pool, session)
            for attack in runnable_attacks
        },
        smf_mitigations=smf_mitigations if detectors else (),
        detectors=fitted_detectors,
        trials=tuple(trials),
        analyses=tuple(analyses),
        seeds=tuple(seeds) or (session.config.seed,),
        skipped=skipped,
    )


def _is_precomputed(dataset: Dataset, attack: AttackPlan, mitigation: str) -> bool:
    return attack.ready and smf.is_precomputed(dataset.columns, attack.styles, mitigation)


def _select_mitigations(dataset: Dataset, session: Session, attacks: Sequence[AttackPlan]) -> tuple[str, ...]:
    def is_precomputed(mitigation: str) -> bool:
        return all(_is_precomputed(dataset, attack, mitigation) for attack in attacks)

    if session.config.mitigations is not None:
        for name in session.config.mitigations:
            if name not in MITIGATIONS:
                session.styles.require(smf.parse_chain(name))
                if not is_precomputed(name):
                    session.require_rewriter(f"The mitigation {name}")
        return session.config.mitigations
    if not attacks:
        return ()
    # A run with only `--ready` attacks calls no LLM unless one is named.
    is_llm_requested = bool(session.config.llm) or not all(attack.ready for attack in attacks)
    uses_llm = is_llm_requested and not get_llm_skip_reason(dataset, session)
    return tuple(name for name in session.preset.mitigations if uses_llm or is_precomputed(name))


def _create_detectors(dataset: Dataset, session: Session) -> dict[str, Detector]:
    names = session.config.detectors
    if names is None:
        names = session.preset.detectors if dataset.english else MULTILINGUAL_DETECTORS
    if session.config.encoder == "none":
        raise InputError("--encoder none applies only to the harden command. Name an encoder, or omit it.")
    if session.config.encoder:  # its unmitigated score is the baseline of the hardened one
        names = (*names, session.config.encoder)
    return {name: create_detector(name, session.preset, session.llm) for name in names}


def _create_mitigation_context(dataset: Dataset, session: Session) -> MitigationContext:
    rewriter = None if get_llm_skip_reason(dataset, session) else session.rewriter
    return MitigationContext(session.config, rewriter, dataset.english)


def _list_rewrite_columns(dataset: Dataset, attacks: Sequence[AttackPlan]) -> list[str]:
    styles = {style for attack in attacks if attack.ready for style in attack.styles}
    return [name for name in dataset.columns if name.partition("_then_")[0] in styles]


def _select_shortcuts(checks: DataChecks, session: Session) -> list[str]:
    names = INDICATOR_NAMES if session.config.shortcuts is None else session.config.shortcuts
    if not set(names) <= set(INDICATOR_NAMES):
        require_cues(
            names, [*INDICATOR_NAMES, *(result.cue.name for result in rank_cues(checks.cue_results))]
        )
    return list(names)


def _select_model_sample(pool: Sample, session: Session) -> Sample:
    size = session.config.rows or session.preset.rows
    if size == "all":
        return pool
    if session.preset.balanced:
        size = min(size, 2 * int(np.bincount(pool.labels).min()))
    return pool.subsample(size, None, PART_FRACTIONS)


def _select_attack_pool(checks: DataChecks, model_sample: Sample, session: Session) -> Sample:
    size = session.config.sample
    if size == "all" and not session.preset.balanced:
        return checks.full_sample
    return checks.sample if isinstance(size, int) and size > len(model_sample) else model_sample


def _plan_injection(
    attack: AttackPlan, smf_mitigations: Sequence[str], pool: Sample, session: Session
) -> InjectionPlan:
    generated = tuple(name for name in smf_mitigations if not _is_precomputed(pool.dataset, attack, name))
    select_rows = select_precomputed_sample if attack.ready and not generated else select_llm_sample
    return InjectionPlan(attack, select_rows(pool, session), generated)


def _list_trials(
    detector: str, shortcuts: Sequence[str], attacks: Sequence[AttackPlan], smf_mitigations: Sequence[str]
) -> Iterator[Trial]:
    yield Trial(detector, "standard")
    yield from (Trial(detector, "intrinsic", shortcut) for shortcut in shortcuts)
    for attack in attacks:
        if not attack.skip_reason:
            yield Trial(detector, "standard", attack.name)
            yield from (Trial(detector, "injected", attack.name, name) for name in ("none", *smf_mitigations))
    for attack in attacks:
        if attack.skip_reason:
            yield Trial(detector, "injected", attack.name, skip_reason=attack.skip_reason)


def count_work(plan: AuditPlan, session: Session) -> Workload:
    """Return the rewrites and trials of `plan` under `session`, if every attack takes its reserve rows."""
    workload = Workload(encoded_count=len(plan.sample))
    texts_by_shortcut = {}
    for name, injection in plan.injections.items():
        styles = injection.attack.styles
        prefixes = texts_by_shortcut[name] = injection.rows.list_prefixes(injection.rows.extend())
        if not injection.attack.ready:
            workload += count_rewrites(session, styles, prefixes, injection.rows.window.chunk_words)
        for mitigation in plan.smf_mitigations:
            if mitigation in injection.generated_mitigations:
                workload += count_rewrites(session, smf.parse_chain(mitigation), prefixes * len(styles))
        workload += Workload(
            encoded_count=len(prefixes) * (1 + len(styles) * (1 + len(plan.smf_mitigations)))
        )
    for trial in plan.trials:
        if not trial.skip_reason:
            texts = texts_by_shortcut.get(trial.shortcut, plan.sample.dataset.texts)
            workload += _count_trial_work(trial, texts, plan, session)
    return workload


def _count_trial_work(trial: Trial, texts: list[str], plan: AuditPlan, session: Session) -> Workload:
    style_count = len(plan.injections[trial.shortcut].attack.styles) if trial.setting == "injected" else 1
    detector = plan.detectors[trial.detector, "none"]
    if isinstance(detector, llm_judge.LlmJudge):
        # Its intrinsic trials reuse the cached answers of the standard one.
        inputs = [] if trial.setting == "intrinsic" else texts * style_count
        return count_requests(llm_judge.PROMPT, detector.build_inputs(inputs))
    condition_counts = {"standard": 1, "intrinsic": CONDITIONS_PER_CUE, "injected": perm(style_count, 2)}
    condition_count = condition_counts[trial.setting]
    workload = Workload(fit_count=condition_count * FOLD_COUNT * len(plan.seeds))
    if trial.mitigation in MITIGATIONS:
        context = _create_mitigation_context(plan.dataset, session)
        for style, inputs in MITIGATIONS.get(trial.mitigation).list_rewrites(texts, context).items():
            workload += count_rewrites(session, [style], inputs * condition_count)
    return workload
