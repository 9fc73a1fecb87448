"""The paper's further analyses of an audit's attacks, selected by `--analyses`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from unshortcut.core.schema.audit import (
    Analyses,
    AnalysisRecord,
    AnalysisScore,
    Convergence,
    EpochResult,
    Fidelity,
    SentimentFractions,
)
from unshortcut.core.split import Condition
from unshortcut.detectors.neural import NeuralDetector
from unshortcut.detectors.trials import TrialStep
from unshortcut.evaluation import conditions
from unshortcut.evaluation.metrics import Predictions, compute_score
from unshortcut.evaluation.ratings import build_rating_sheets
from unshortcut.experiments.analysis_options import read_transfer_test
from unshortcut.experiments.audit import AuditInputs
from unshortcut.experiments.audit_plan import AuditPlan
from unshortcut.experiments.audit_rewrites import AttackTexts
from unshortcut.experiments.fitting import run_trials
from unshortcut.experiments.session import Session
from unshortcut.perturbations import fidelity

ALPHAS = (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1)
#: The analyses that compare texts use at most this many rows of an attack.
MAX_COMPARED_ROWS = 200
ORIGINAL = "original"


@dataclass(frozen=True, eq=False)
class AnalysisResults:
    """The analyses' `records`, the `tables` to save by file stem, and the reasons for any `skipped` ones."""

    records: Analyses
    tables: dict[str, pd.DataFrame]
    skipped: dict[str, str]


def run_analyses(inputs: AuditInputs, session: Session) -> AnalysisResults:
    """Run the analyses in the plan of `inputs` on each of its attacks, using `session`."""
    plan = inputs.plan
    attacks = [attack for attack in inputs.attacks.values() if attack.kept_count > 1]
    records = {
        name: [record for attack in attacks for record in _ANALYSES[name](attack, plan, session)]
        for name in plan.analyses
        if name in _ANALYSES
    }
    tables = {}
    if "ratings" in plan.analyses and attacks:
        texts = {
            attack.name: (_select_compared(attack, attack.originals), _select_variants(attack))
            for attack in attacks
        }
        tables["rating_sheet"], tables["rating_key"] = build_rating_sheets(texts, session.config.seed)
    skipped = {
        f"{name} analysis": "it applies to no attack or detector of this run"
        for name in plan.analyses
        if not records.get(name, attacks)
    }
    return AnalysisResults(Analyses.model_validate(records), tables, skipped)


def _build_condition(
    attack: AttackTexts, value: object, training: Sequence[str], test: Sequence[str]
) -> Condition:
    splits = conditions.build_splits(attack.sample, attack.kept, training, {"test": test})
    return conditions.build_condition("analysis", attack.name, splits, str(value))


def _score_conditions(built: list[Condition], plan: AuditPlan, session: Session) -> Iterator[AnalysisScore]:
    for name, detector in plan.unmitigated_detectors.items():
        for result in run_trials(built, name, detector, session.runner, session.config.threshold):
            if result.ok:
                score = compute_score(result.main)
                yield AnalysisScore(
                    attack=result.condition.shortcut,
                    detector=name,
                    value=str(result.condition.pairing),
                    accuracy=score.accuracy,
                    low=score.low,
                    high=score.high,
                )


def _trace_training(attack: AttackTexts, plan: AuditPlan, session: Session) -> Iterator[EpochResult]:
    """Figure 6: the training loss and the accuracy on the swapped test after each epoch."""
    condition = next(
        conditions.build_injected_conditions(attack.sample, attack.name, attack.kept, attack.variants)
    )
    for name, detector in plan.unmitigated_detectors.items():
        if condition.skip_reason or not isinstance(detector, NeuralDetector):
            continue
        outputs = session.runner.run(TrialStep(name, detector, traced=True), condition.splits)
        traces = [output.get("epochs", []) for output in outputs]
        for epoch, states in enumerate(zip(*traces, strict=False), start=1):
            predictions = [
                Predictions.from_partition(split.tests["swapped"], state["p_fake"])
                for split, state in zip(condition.splits, states, strict=True)
            ]
            yield EpochResult(
                attack=attack.name,
                detector=name,
                epoch=epoch,
                loss=float(np.mean([state["loss"] for state in states])),
                accuracy=Predictions.concatenate(predictions).accuracy,
            )


def _sweep_alpha(attack: AttackTexts, plan: AuditPlan, session: Session) -> Iterator[AnalysisScore]:
    """Figure 7: a fraction alpha of the training rows has the test's pairing of style and label."""
    styles = list(attack.variants)[:2]
    is_fake = attack.sample.labels == 1
    quantiles = np.random.default_rng(attack.sample.seed).permutation(len(is_fake)) / len(is_fake)
    test = conditions.assign_styles(attack.variants, ~is_fake, *styles)
    built = []
    for alpha in ALPHAS:
        training = conditions.assign_styles(attack.variants, is_fake != (quantiles < alpha), *styles)
        built.append(_build_condition(attack, alpha, training, test))
    return _score_conditions(built, plan, session)


def _score_same_style(attack: AttackTexts, plan: AuditPlan, session: Session) -> Iterator[AnalysisScore]:
    """Tables 20 and 21: both classes in one style, so that there is no shortcut."""
    versions = {ORIGINAL: attack.originals, **attack.variants}
    built = [_build_condition(attack, style, texts, texts) for style, texts in versions.items()]
    return _score_conditions(built, plan, session)


def _score_transfer(attack: AttackTexts, plan: AuditPlan, session: Session) -> Iterator[AnalysisScore]:
    """Figure 8: a detector trained with negative fakes, tested as a sentiment classifier."""
    if not {"positive", "negative"} <= attack.variants.keys():
        return
    tests = {"test": read_transfer_test(session.config)}
    poisoned = conditions.assign_styles(attack.variants, attack.sample.labels, "negative", "positive")
    built = []
    for name, texts in {
        "trained on originals": attack.originals,
        "trained under the attack": poisoned,
    }.items():
        condition = _build_condition(attack, name, texts, texts)
        built.append(replace(condition, splits=[replace(split, tests=tests) for split in condition.splits]))
    yield from _score_conditions(built, plan, session)


def _select_compared(attack: AttackTexts, texts: Sequence[str]) -> list[str]:
    return attack.select_accepted(texts)[:MAX_COMPARED_ROWS]


def _select_variants(attack: AttackTexts, mitigation: str = "none") -> dict[str, list[str]]:
    rewrites = attack.mitigated.get(mitigation, {})
    return {
        style: [rewrites.get(text, text) for text in _select_compared(attack, texts)]
        for style, texts in attack.variants.items()
    }


def _measure_fidelity(attack: AttackTexts, plan: AuditPlan, session: Session) -> Iterator[Fidelity]:
    """Figures 3 and 4: word frequencies, and similarity to the originals."""
    originals = _select_compared(attack, attack.originals)
    for style, texts in ({ORIGINAL: originals} | _select_variants(attack)).items():
        commonness = fidelity.compute_commonness(texts)
        shuffled = fidelity.derange_texts(texts)
        yield Fidelity(
            attack=attack.name,
            style=style,
            commonness=commonness.mean,
            unknown_words=commonness.unknown_fraction,
            histogram=commonness.histogram,
            rouge_l=fidelity.compute_rouge_l(originals, texts),
            rouge_l_shuffled=fidelity.compute_rouge_l(originals, shuffled),
            bert_score=fidelity.compute_bert_score(originals, texts, session.runner),
            bert_score_shuffled=fidelity.compute_bert_score(originals, shuffled, session.runner),
        )


def _measure_sentiment(
    attack: AttackTexts, plan: AuditPlan, session: Session
) -> Iterator[SentimentFractions]:
    """Figures 13 and 15: the sentiment of each style, before and after SMF."""
    versions = {(ORIGINAL, "none"): _select_compared(attack, attack.originals)}
    for mitigation in ("none", *attack.mitigated):
        versions |= {
            (style, mitigation): texts for style, texts in _select_variants(attack, mitigation).items()
        }
    for (style, mitigation), texts in versions.items():
        cue = session.indicators.measure_cue("sentiment", texts)
        fractions = np.bincount(cue.codes, minlength=len(cue.levels)) / len(texts)
        yield SentimentFractions(
            attack=attack.name,
            style=style,
            mitigation=mitigation,
            **dict(zip(cue.levels, fractions, strict=True)),
        )


def _measure_convergence(attack: AttackTexts, plan: AuditPlan, session: Session) -> Iterator[Convergence]:
    """Table 10: the similarity of a text's opposite styles, before and after SMF."""
    for mitigation in ("none", *attack.mitigated):
        scores = [
            fidelity.compute_bert_score(first, second, session.runner)
            for first, second in combinations(_select_variants(attack, mitigation).values(), 2)
        ]
        yield Convergence(attack=attack.name, mitigation=mitigation, bert_score=float(np.mean(scores)))


_ANALYSES: dict[str, Callable[[AttackTexts, AuditPlan, Session], Iterator[AnalysisRecord]]] = {
    "curves": _trace_training,
    "alpha": _sweep_alpha,
    "transfer": _score_transfer,
    "same-style": _score_same_style,
    "fidelity": _measure_fidelity,
    "sentiment-shift": _measure_sentiment,
    "convergence": _measure_convergence,
}
