"""Scores a trained detector on the texts of a stress test, and summarises the results."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from unshortcut.core.dataset import Dataset
from unshortcut.core.run import build_summary_header
from unshortcut.core.schema.base import Example, LlmSampling, Sampling, Score
from unshortcut.core.schema.stress import (
    ORIGINAL,
    StressAttackResult,
    StressSummary,
    StyleResult,
    VariantResult,
)
from unshortcut.core.split import Condition
from unshortcut.core.types import LABEL_NAMES
from unshortcut.detectors.adapters.fitted import FittedDetector
from unshortcut.evaluation.metrics import Predictions, compute_flips, compute_score
from unshortcut.evaluation.trial_results import TrialResult, build_example
from unshortcut.evaluation.verdict import MAX_UNANSWERED_FRACTION, decide_verdict, find_attack_limitation
from unshortcut.experiments.session import Session
from unshortcut.experiments.stress_comparisons import (
    ScoredAttack,
    ScoredVariant,
    compare_variants,
    look_up_predictions,
    score_attack,
    summarize_attack,
)
from unshortcut.experiments.stress_plan import StressPlan
from unshortcut.experiments.stress_subgroups import build_subgroups, find_worst_group
from unshortcut.experiments.stress_tables import (
    StressTrial,
    build_hashed_predictions_table,
    build_variants_table,
)
from unshortcut.experiments.stress_variants import AttackTexts, collect_texts
from unshortcut.mitigations.fingerprint import compute_fingerprint, is_training_data

EXAMPLES_PER_VARIANT = 2
MAX_VARIANTS_WITH_EXAMPLES = 5

logger = logging.getLogger(__name__)


def run_stress(
    plan: StressPlan,
    attack_texts: Sequence[AttackTexts],
    detector: FittedDetector,
    session: Session,
    input_dataset: Dataset,
) -> tuple[StressSummary, dict[str, pd.DataFrame]]:
    """Return the summary and tables of `detector` on `attack_texts`, generated from `plan` in `session`.

    `input_dataset` has every labelled row, before `--exclude` and the choice of the test part.
    """
    skipped = {
        f"{attack.name} attack": reason
        for attack in attack_texts
        if (reason := _get_skip_reason(attack, detector, session))
    }
    attack_texts = [attack for attack in attack_texts if f"{attack.name} attack" not in skipped]
    texts = collect_texts(plan, attack_texts)
    logger.debug("Scoring %d texts of %d rows", len(texts), len(plan.sample))
    outputs = detector.predict(texts)
    p_fake = dict(zip(texts, outputs.p_fake, strict=True))
    threshold = outputs.threshold if session.config.threshold is None else session.config.threshold
    original = look_up_predictions(plan.sample, p_fake, threshold)
    attacks = [score_attack(attack, p_fake, threshold) for attack in attack_texts]

    prevalence = float(plan.dataset.labels.mean())
    trials = list(_iterate_trials(plan, original, attacks, detector.name))
    scores = [_score_trial(trial.result, prevalence) for trial in trials]
    variants = _rank_variants(attacks)
    attack_results = [summarize_attack(attack) for attack in attacks]
    is_seen = _is_trained_on_tested_rows(detector, plan, input_dataset)
    limitations = [
        *_find_detector_limitations(original, is_seen),
        *_find_attack_limitations(attacks, attack_results),
    ]
    decision = decide_verdict(scores[0], variants, limitations)
    styles = [style for attack in attacks for style in _score_styles(attack, plan, session, prevalence)]
    summary = StressSummary(
        **build_summary_header("stress", plan.dataset),
        **session.get_provenance(),
        verdict=decision.verdict,
        reason=decision.reason,
        checks=decision.checks,
        rows_needed=decision.rows_needed,
        limitations=limitations,
        is_training_data=is_seen,
        detector=detector.name,
        threshold=threshold,
        unanswered_fraction=max(_compute_unanswered_fraction(original, label) for label in (0, 1)),
        scores=scores,
        attacks=attack_results,
        styles=styles,
        variants=variants,
        subgroups=build_subgroups(plan, original, attacks, session.config.examples),
        examples=_select_examples(attacks, variants, detector.name) if session.config.examples else [],
        sampling=_describe_sampling(plan),
        skipped=plan.skipped | skipped,
    )
    tables = {"predictions": build_hashed_predictions_table(trials, plan.dataset)}
    if session.config.examples and attacks:
        tables["variants"] = build_variants_table(attacks, plan.dataset)
    return summary, tables


def _get_skip_reason(attack: AttackTexts, detector: FittedDetector, session: Session) -> str | None:
    if not attack.variants:
        return "none of its edits applies to this data"
    if attack.style_plan or session.config.attacks is not None or detector.is_live:
        return None
    edited_texts = attack.collect_texts() - set(attack.sample.dataset.texts)
    # An edit can coincide with another text of the file, so a few scores do not show that it was exported.
    if sum(map(detector.can_score, edited_texts)) < len(edited_texts) / 2:
        return "the score file lacks its texts, which --export writes"
    return None


def _iterate_trials(
    plan: StressPlan, original: Predictions, attacks: Sequence[ScoredAttack], detector_name: str
) -> Iterator[StressTrial]:
    def create_trial(
        shortcut: str, pairing: str | None, outputs: Predictions, texts: list[str]
    ) -> StressTrial:
        condition = Condition("standard" if pairing is None else "injected", shortcut, [], pairing)
        return StressTrial(TrialResult(condition, detector_name, tests={"test": outputs}), texts)

    yield create_trial("none", None, original, plan.sample.dataset.texts)
    for attack in attacks:
        yield create_trial(attack.name, None, attack.baseline, attack.originals)
        for variant in attack.pairings or attack.variants:
            if variant.preserves_claim:
                yield create_trial(attack.name, variant.name, variant.outputs, variant.texts)


def _score_trial(result: TrialResult, prevalence: float) -> Score:
    if result.condition.setting == "standard":
        return result.to_score(prevalence)
    counted = TrialResult(
        result.condition, result.detector, tests={"test": result.main.convert_abstentions_to_errors()}
    )
    return counted.to_score(prevalence).model_copy(update={"abstained": result.main.abstention_count})


def _rank_variants(attacks: Sequence[ScoredAttack]) -> list[VariantResult]:
    comparison_count = sum(attack.count_comparisons() for attack in attacks)
    variants = [variant for attack in attacks for variant in compare_variants(attack, comparison_count)]
    return sorted(variants, key=lambda variant: round(variant.change.points, 6))


def _compute_unanswered_fraction(original: Predictions, label: int) -> float:
    return 1 - original.answered.count_rows(label) / max(1, original.count_rows(label))


def _is_trained_on_tested_rows(detector: FittedDetector, plan: StressPlan, input_dataset: Dataset) -> bool:
    fingerprint = detector.training_fingerprint
    # The two are equal only if the model was trained on the input without a split, so no part is unseen.
    is_trained_on_input = fingerprint is not None and fingerprint == compute_fingerprint(input_dataset.texts)
    return is_trained_on_input or is_training_data(fingerprint, plan.dataset)


def _find_detector_limitations(original: Predictions, is_seen: bool) -> Iterator[str]:
    if is_seen:
        yield "the detector was trained on these very texts; test it on rows that it has not seen"
    for label, name in enumerate(LABEL_NAMES):
        if _compute_unanswered_fraction(original, label) > MAX_UNANSWERED_FRACTION:
            row_count = original.count_rows(label)
            unanswered_count = row_count - original.answered.count_rows(label)
            yield f"there is no answer for {unanswered_count:,} of {row_count:,} original {name} texts"


def _find_attack_limitations(
    attacks: Sequence[ScoredAttack], results: Sequence[StressAttackResult]
) -> Iterator[str]:
    deciding = [
        (attack, result)
        for attack, result in zip(attacks, results, strict=True)
        if any(variant.preserves_claim for variant in attack.variants)
    ]
    if not deciding:
        yield "no attack had an edit that applies to this data and preserves the claim"
    for attack, result in deciding:
        row_counts = np.bincount(attack.source.sample.labels, minlength=2).tolist()
        if limitation := find_attack_limitation(result, row_counts):
            yield limitation


def _score_styles(
    attack: ScoredAttack, plan: StressPlan, session: Session, prevalence: float
) -> Iterator[StyleResult]:
    indicator_names = plan.indicator_names if attack.has_enough_rows else ()
    cues = [session.indicators.measure_cue(name, attack.originals) for name in indicator_names]
    baseline = ScoredVariant(ORIGINAL, "", attack.originals, True, attack.baseline)
    for variant in [baseline, *attack.variants]:
        metrics = compute_score(variant.predictions, prevalence)
        yield StyleResult(
            **metrics.model_copy(update={"abstained": variant.outputs.abstention_count}).to_json(),
            **compute_flips(attack.baseline, variant.predictions).to_json(),
            attack=attack.name,
            style=variant.name,
            missed=None if metrics.recall is None else 1 - metrics.recall,
            worst_groups=[group for cue in cues if (group := find_worst_group(cue, variant.predictions))],
        )


def _select_examples(
    attacks: Sequence[ScoredAttack], ranking: Sequence[VariantResult], detector_name: str
) -> list[Example]:
    """Return the largest changes of score among the new errors of the variants that rank highest."""
    examples = {
        (attack.name, variant.name): _build_examples(attack, variant, detector_name)
        for attack in attacks
        for variant in attack.variants
        if variant.preserves_claim
    }
    ranked = [found for result in ranking if (found := examples.get((result.attack, result.name)))]
    return [example for found in ranked[:MAX_VARIANTS_WITH_EXAMPLES] for example in found]


def _build_examples(attack: ScoredAttack, variant: ScoredVariant, detector_name: str) -> list[Example]:
    new_errors = np.flatnonzero(attack.baseline.is_correct & ~variant.predictions.is_correct)
    score_changes = np.abs(variant.predictions.p_fake - attack.baseline.p_fake)[new_errors]
    return [
        build_example(
            attack.name,
            detector_name,
            variant.name,
            (attack.originals[index], variant.texts[index]),
            (attack.baseline, variant.outputs),
            index,
        )
        for index in new_errors[np.argsort(-score_changes, kind="stable")[:EXAMPLES_PER_VARIANT]]
    ]


def _describe_sampling(plan: StressPlan) -> Sampling:
    cut_count = sum(rewrite_input.is_cut for rewrite_input in plan.rewrite_inputs)
    llm = LlmSampling(rows=len(plan.llm_sample), lead_words=plan.lead_words, cut=cut_count)
    return Sampling(model_rows=len(plan.sample), llm=llm if plan.llm_styles else None)
