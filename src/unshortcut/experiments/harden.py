"""Executes a `HardenPlan`: trains the model, and measures it on held-out rows for its card."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from unshortcut.core.errors import InputError
from unshortcut.core.run import Run, build_summary_header
from unshortcut.core.schema.base import Effect, RewriteCounts, Score
from unshortcut.core.schema.harden import RESTYLED, HardenSummary, ModelDescription
from unshortcut.core.split import Condition, Partition, Split
from unshortcut.cues.cue import require_cues
from unshortcut.cues.indicators import INDICATOR_NAMES
from unshortcut.cues.search import CueSearch
from unshortcut.evaluation.conditions import build_standard_condition
from unshortcut.evaluation.metrics import Predictions, compute_change
from unshortcut.evaluation.trial_results import TrialResult
from unshortcut.experiments.fitting import run_trials
from unshortcut.experiments.harden_plan import TEST_REWRITE_FRACTION, HardenPlan
from unshortcut.experiments.session import Session
from unshortcut.mitigations import smf
from unshortcut.mitigations.cue_balancing import MIN_CONFLICTING_ROWS, NamedCues, correct_cues
from unshortcut.mitigations.fine_tuning import FineTunedModel, fine_tune_classifier
from unshortcut.mitigations.fingerprint import compute_training_fingerprint
from unshortcut.mitigations.hardening import TRAINING_FRACTION, Hardening, LinearDetector, ViewBuilder
from unshortcut.mitigations.head_fitting import fit_head
from unshortcut.mitigations.linear_scorer import LinearScorer
from unshortcut.mitigations.saved import SavedModel
from unshortcut.mitigations.training_set import TrainingSet, View

MIN_RESTYLED_ROWS = 10
SEEN_ROWS_REASON = (
    "The classifier may have been trained on these rows already, so only --test rows can measure it."
)


@dataclass(frozen=True, eq=False)
class LinearFit:
    """A linear `model`, the `detector` that fitted it, and its `training_set`."""

    model: SavedModel
    detector: LinearDetector
    training_set: TrainingSet


def train_linear_model(plan: HardenPlan, session: Session) -> LinearFit:
    """Fit the model of `plan` on all of its training rows, in `session`."""
    detector = LinearDetector(plan.extractor)
    if plan.view_builder:
        detector = Hardening(
            plan.extractor, _add_named_cues(plan.view_builder, plan, session), plan.dataset.english
        )
    partition = plan.training_rows.replace_texts(_preprocess_texts(plan.training_rows.texts, plan, session))
    training_set = detector.build_training_set(partition, session.runner)
    threshold = session.config.threshold
    model = SavedModel(
        scorer=LinearScorer(plan.extractor, fit_head(training_set, session.config.seed)),
        prevalence=plan.prevalence,
        # Flagging from the prevalence weighs both kinds of error equally, however rare fakes are.
        threshold=plan.prevalence if threshold is None else threshold,
        preprocessor=plan.preprocessor,
        training_fingerprint=compute_training_fingerprint(plan.dataset),
        text_columns=tuple(plan.dataset.text_columns),
    )
    return LinearFit(model, detector, training_set)


def run_linear_plan(plan: HardenPlan, session: Session) -> tuple[Run, SavedModel]:
    """Train the linear model of `plan` in `session`, and compare it with the same head without a defence."""
    trained = train_linear_model(plan, session)
    model = trained.model
    rewrites = _list_rewrites(trained.training_set.views)
    rewrite_counts = session.get_provenance()["rewrites"]  # before the folds request the same rewrites again
    condition = build_standard_condition(plan.sample)
    detector = trained.detector
    if plan.test_rows:
        split = _add_restyled_test(condition.splits[0], _restyle_test_rows(plan, plan.test_rows))
        condition = replace(condition, splits=[replace(split, seed=session.config.seed)])
    else:
        restyled_rows = _select_view_rows(plan.training_rows, rewrites)
        condition = replace(
            condition, splits=[_add_restyled_test(split, restyled_rows) for split in condition.splits]
        )
        if isinstance(detector, Hardening):
            detector = replace(detector, view_builder=detector.view_builder.scale_rows(TRAINING_FRACTION))
    test_texts = [text for split in condition.splits for test in split.tests.values() for text in test.texts]
    preprocessed = _preprocess_texts(plan.sample.dataset.texts + test_texts, plan, session)
    # Trials give probabilities under balanced classes. This is the saved threshold on that scale.
    threshold = float(expit(logit(model.threshold) - logit(plan.prevalence)))
    (baseline,) = run_trials(
        [condition], plan.name, LinearDetector(plan.extractor), session.runner, threshold
    )
    mitigated_condition = smf.apply_to_condition(condition, plan.mitigation, preprocessed)
    (mitigated,) = run_trials([mitigated_condition], plan.name, detector, session.runner, threshold)
    encoder = plan.extractor.encoder
    description = _describe_model(
        plan, model.threshold, plan.prevalence, rewrites, trained.training_set.corrected_cues
    )
    description = description.model_copy(
        update={"max_tokens": encoder.get_token_limit() if encoder else None, "has_word_features": True}
    )
    return _build_run(plan, session, description, [baseline, mitigated], rewrite_counts), model


def run_fine_tuning_plan(
    plan: HardenPlan, session: Session, state_directory: Path
) -> tuple[Run, FineTunedModel]:
    """Fine-tune the checkpoint of `plan` in `session`, resuming from `state_directory`, and measure it."""
    partition = plan.training_rows
    views: list[View] = []
    if plan.view_builder:
        view_builder = _add_named_cues(plan.view_builder, plan, session)
        correction = view_builder.correct_cues(partition, session.runner, plan.dataset.english)
        views = view_builder.build_rewrites(partition) + correction.views
    rewrite_counts = session.get_provenance()["rewrites"]
    texts_by_row = defaultdict(list)
    for view in views:
        texts_by_row[view.row].append(view.text)
    model = fine_tune_classifier(
        plan.extractor.checkpoint,
        partition.texts,
        partition.labels,
        [texts_by_row[row] for row in range(len(partition.texts))],
        state_directory,
        epochs=session.config.epochs,
        seed=session.config.seed,
        progress=session.runner.progress,
        text_columns=plan.dataset.text_columns,
        training_fingerprint=compute_training_fingerprint(plan.dataset),
    )
    results = []
    if plan.test_rows:
        split = Split(partition, partition.select_rows([], []), {"test": plan.test_rows}, session.config.seed)
        split = _add_restyled_test(split, _restyle_test_rows(plan, plan.test_rows))
        tests = {
            name: Predictions.from_partition(
                test, model.predict_proba(test.texts, session.runner), model.threshold
            )
            for name, test in split.tests.items()
        }
        condition = Condition("standard", "none", [split], mitigation=plan.mitigation)
        results.append(TrialResult(condition, plan.name, tests=tests))
    # Training gives both classes the same weight, so the probabilities assume balanced classes.
    description = _describe_model(plan, model.threshold, 0.5, _list_rewrites(views), []).model_copy(
        update={
            "max_tokens": model.max_tokens,
            "is_fine_tuned": True,
            "unscored_reason": None if results else SEEN_ROWS_REASON,
        }
    )
    return _build_run(plan, session, description, results, rewrite_counts), model


def _add_named_cues(view_builder: ViewBuilder, plan: HardenPlan, session: Session) -> ViewBuilder:
    names = session.config.shortcuts
    if names is None:
        return view_builder
    found_cues = {
        result.cue.name: result.cue
        for result in (CueSearch.from_sample(plan.sample).test_cues() if names else [])
    }
    require_cues(names, [*(INDICATOR_NAMES if plan.dataset.english else ()), *found_cues])
    texts = plan.sample.dataset.texts
    named_cues = NamedCues(
        plan.sample, [found_cues.get(name) or session.indicators.measure_cue(name, texts) for name in names]
    )
    for name, cue in zip(names, named_cues.select_rows(plan.training_rows.rows), strict=True):
        if not correct_cues(plan.training_rows, session.runner, [cue]).names:
            raise InputError(
                f"{name} cannot be balanced: that needs {MIN_CONFLICTING_ROWS} training rows of each class"
                " that contradict it. Add such rows, or remove it from --shortcuts."
            )
    return replace(view_builder, named_cues=named_cues)


def _preprocess_texts(texts: list[str], plan: HardenPlan, session: Session) -> dict[str, str]:
    outputs = texts
    if plan.preprocessor:
        outputs = plan.preprocessor.apply(texts, session.runner, session.llm.server if session.llm else None)
    return dict(zip(texts, outputs, strict=True))


def _list_rewrites(views: Sequence[View]) -> list[View]:
    return [view for view in views if view.kind == "rewrite"]


def _select_view_rows(partition: Partition, views: Sequence[View]) -> Partition:
    return partition.select_rows([view.row or 0 for view in views], [view.text for view in views])


def _restyle_test_rows(plan: HardenPlan, test_rows: Partition) -> Partition:
    view_builder = (plan.view_builder or ViewBuilder()).scale_rows(TEST_REWRITE_FRACTION)
    return _select_view_rows(test_rows, view_builder.build_rewrites(test_rows))


def _add_restyled_test(split: Split, restyled_rows: Partition) -> Split:
    """Add those of `restyled_rows` that are test rows of `split` as a second test."""
    if len(np.unique(restyled_rows.rows)) < MIN_RESTYLED_ROWS:
        return split
    indices = np.flatnonzero(np.isin(restyled_rows.rows, split.tests["test"].rows)).tolist()
    test = restyled_rows.select_rows(indices, [restyled_rows.texts[index] for index in indices])
    return replace(split, tests=split.tests | {RESTYLED: test})


def _describe_model(
    plan: HardenPlan,
    threshold: float,
    prevalence: float,
    rewrites: Sequence[View],
    corrected_cues: Sequence[str],
) -> ModelDescription:
    return ModelDescription(
        encoder=plan.extractor.checkpoint.name,
        threshold=threshold,
        prevalence=prevalence,
        rows=len(plan.training_rows.texts),
        rewritten_rows=len({view.row for view in rewrites}),
        rewrite_skip_reason=plan.rewrite_skip_reason,
        corrected_cues=list(corrected_cues),
        preprocessor_styles=plan.preprocessor.styles if plan.preprocessor else None,
        subject_only=False,
        style_tie=None,
    )


def _build_scores(result: TrialResult, prevalence: float) -> list[Score]:
    scores = [result.to_score(prevalence)]
    if result.ok and RESTYLED in result.tests:
        condition = Condition("injected", RESTYLED, [], mitigation=result.condition.mitigation)
        restyled = TrialResult(condition, result.detector, tests={RESTYLED: result.tests[RESTYLED]})
        scores.append(restyled.to_score(prevalence))
    return scores


def _build_run(
    plan: HardenPlan,
    session: Session,
    description: ModelDescription,
    results: Sequence[TrialResult],
    rewrite_counts: list[RewriteCounts],
) -> Run:
    """`results` ends with the saved model's, after that of the baseline if there is one."""
    effects = []
    if len(results) == 2 and all(result.ok for result in results):
        baseline, mitigated = results
        for name, test in mitigated.tests.items():
            if len(np.unique(test.labels)) == 2:
                change = compute_change([baseline.tests[name]], [test])
                effects.append(Effect(kind="gain" if name == RESTYLED else "cost", **change.to_json()))
    summary = HardenSummary(
        **build_summary_header("harden", plan.dataset),
        scores=[score for result in results for score in _build_scores(result, plan.prevalence)],
        effects=effects,
        model=description,
        rewrites=rewrite_counts,
        settings=session.get_provenance()["settings"],
    )
    return Run(summary)
