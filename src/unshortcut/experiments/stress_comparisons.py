"""Compares a detector's predictions on an attack's variants with those on the original texts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations

import numpy as np

from unshortcut.core.schema.base import Estimate
from unshortcut.core.schema.stress import Scope, StressAttackResult, VariantResult
from unshortcut.core.types import Bools
from unshortcut.evaluation.conditions import format_pairing
from unshortcut.evaluation.folds import Sample
from unshortcut.evaluation.metrics import (
    Predictions,
    compute_change,
    compute_flips,
    compute_p_value,
    compute_score,
)
from unshortcut.evaluation.verdict import MIN_ROWS_PER_CLASS
from unshortcut.experiments.stress_variants import AttackTexts, Variant
from unshortcut.perturbations.style_shift import StyleShift, detect_style_shift


@dataclass(frozen=True, eq=False)
class ScoredVariant(Variant):
    """A variant with the detector's outputs, which are NaN where it abstained."""

    outputs: Predictions

    @cached_property
    def predictions(self) -> Predictions:
        """The outputs with each abstention counted as an error."""
        return self.outputs.convert_abstentions_to_errors()


@dataclass(frozen=True, eq=False)
class ScoredAttack:
    """An attack on the rows that have every variant and whose originals the detector answered."""

    source: AttackTexts
    originals: list[str]
    baseline: Predictions
    variants: Sequence[ScoredVariant]
    #: For two or more styles, each combination of one style on the fake rows and another on the real rows.
    pairings: Sequence[ScoredVariant]

    @property
    def name(self) -> str:
        """The attack's name."""
        return self.source.name

    @property
    def has_enough_rows(self) -> bool:
        """Whether each class has the rows for a comparison."""
        return min(self.baseline.count_rows(label) for label in (0, 1)) >= MIN_ROWS_PER_CLASS

    @property
    def scopes(self) -> tuple[Scope, ...]:
        """The rows to apply a variant to. An edit's gain on one class must not hide its loss on the other."""
        return ("all",) if self.source.style_plan else ("all", "fake", "real")

    def find_changed_rows(self, variant: Variant) -> Bools:
        """Return where `variant` differs from the original text."""
        return np.array(
            [text != original for text, original in zip(variant.texts, self.originals, strict=True)], bool
        )

    def count_comparisons(self) -> int:
        """Return the number of significance tests that can make the verdict fragile."""
        deciding_count = sum(variant.preserves_claim for variant in [*self.variants, *self.pairings])
        return deciding_count * len(self.scopes) if self.has_enough_rows else 0


def look_up_predictions(sample: Sample, p_fake: Mapping[str, float], threshold: float) -> Predictions:
    """Return the predictions on the texts of `sample`, from `p_fake` by text and `threshold`."""
    outputs = np.array([p_fake[text] for text in sample.dataset.texts], dtype=float)
    return Predictions(sample.rows, sample.groups, sample.labels, outputs, threshold)


def score_attack(attack: AttackTexts, p_fake: Mapping[str, float], threshold: float) -> ScoredAttack:
    """Pair the texts of `attack` with the detector's outputs `p_fake`, to be decided at `threshold`."""
    indices = [
        index for index in attack.kept_indices if not np.isnan(p_fake[attack.sample.dataset.texts[index]])
    ]
    sample = attack.sample.select_rows(np.array(indices, dtype=int))
    baseline = look_up_predictions(sample, p_fake, threshold)

    def score_variant(name: str, description: str, texts: list[str], preserves_claim: bool) -> ScoredVariant:
        outputs = replace(baseline, p_fake=np.array([p_fake[text] for text in texts], dtype=float))
        return ScoredVariant(name, description, texts, preserves_claim, outputs)

    variants = [
        score_variant(
            variant.name,
            variant.description,
            [variant.texts[index] for index in indices],
            variant.preserves_claim,
        )
        for variant in attack.variants
    ]
    texts_by_style = {variant.name: variant.texts for variant in variants} if attack.style_plan else {}
    pairings = [
        score_variant(
            format_pairing(texts_by_style, fake_style, real_style),
            f"{fake_style} on fake rows, {real_style} on real rows",
            [
                texts_by_style[fake_style if label else real_style][index]
                for index, label in enumerate(sample.labels)
            ],
            preserves_claim=True,
        )
        for fake_style, real_style in permutations(texts_by_style, 2)
    ]
    return ScoredAttack(attack, sample.dataset.texts, baseline, variants, pairings)


def compare_variants(attack: ScoredAttack, comparison_count: int) -> list[VariantResult]:
    """Return a result per variant and pairing of `attack`, with p-values adjusted for `comparison_count`."""
    if not attack.has_enough_rows:
        return []
    results = [_compare_variant(attack, variant, comparison_count) for variant in attack.variants]
    for pairing in attack.pairings:
        # A pairing's stored name is only the style of its fake rows.
        update = {"name": pairing.description, "description": "", "flipped": None}
        results.append(_compare_variant(attack, pairing, comparison_count).model_copy(update=update))
    return results


def _compare_variant(attack: ScoredAttack, variant: ScoredVariant, comparison_count: int) -> VariantResult:
    baseline = attack.baseline
    masks = {"all": baseline.labels >= 0, "fake": baseline.labels == 1, "real": baseline.labels == 0}
    tests = {
        scope: replace(baseline, p_fake=np.where(masks[scope], variant.predictions.p_fake, baseline.p_fake))
        for scope in attack.scopes
    }
    worst_scope = min(tests, key=lambda scope: tests[scope].accuracy)
    score = compute_score(tests[worst_scope])
    return VariantResult(
        attack=attack.name,
        name=variant.name,
        description=variant.description,
        preserves_claim=variant.preserves_claim,
        n_fake=score.n_fake,
        n_real=score.n_real,
        group_count=min(len(np.unique(baseline.groups[baseline.labels == label])) for label in (0, 1)),
        changed=int(attack.find_changed_rows(variant).sum()),
        unanswered=variant.outputs.abstention_count,
        flipped=compute_flips(baseline, variant.predictions).flipped,
        scope=worst_scope,
        score=Estimate(accuracy=score.accuracy, low=score.low, high=score.high),
        change=compute_change([baseline], list(tests.values())),
        p_adjusted=min(1, compute_p_value(baseline, tests[worst_scope]) * max(1, comparison_count)),
    )


def summarize_attack(attack: ScoredAttack) -> StressAttackResult:
    """Return the row counts of `attack`, its style shift and its worst case."""
    style_plan = attack.source.style_plan
    variants = [variant for variant in attack.variants if variant.preserves_claim]
    shift = StyleShift(separation=1, detected=True)  # an edit that changes no text is never run
    if style_plan:
        shift = detect_style_shift(attack.originals, {variant.name: variant.texts for variant in variants})
    result = StressAttackResult(
        name=attack.name,
        styles=[variant.name for variant in attack.variants],
        ready=bool(style_plan and style_plan.ready),
        restyles=bool(style_plan),
        rows=len(attack.originals),
        lost=attack.source.count_failures(),
        cut=attack.source.cut_count,
        separation=shift.separation,
        moved=shift.detected,
        drop=None,
        worst=None,
        flipped=None,
    )
    if not (attack.has_enough_rows and variants):
        return result
    tests = [variant.predictions for variant in [*variants, *attack.pairings]]
    worst_case = {
        "drop": compute_change([attack.baseline], tests),
        "informative": (compute_score(attack.baseline).low or 0) > 0.5,
        "worst": min(attack.pairings or variants, key=lambda variant: variant.predictions.accuracy).name,
        "flipped": max(compute_flips(attack.baseline, variant.predictions).flipped for variant in variants),
    }
    return result.model_copy(update=worst_case)
