"""Computes the columns that `clean` adds. Everything is fitted on the user's training rows only."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from unshortcut.core.dataset import TEST, TRAIN, Dataset
from unshortcut.core.errors import InputError
from unshortcut.core.schema.cues import CueResult
from unshortcut.core.types import Bools, Floats, Ints
from unshortcut.cues.artefacts import find_artefacts
from unshortcut.cues.cleaning import CleaningRules
from unshortcut.cues.cue import extract_cues
from unshortcut.cues.screening import CueTestResult, rank_cues
from unshortcut.cues.search import CueSearch
from unshortcut.cues.weighting import can_balance, compute_balancing_weights, compute_effective_sample_size
from unshortcut.data.limits import MIN_ROWS_PER_CLASS
from unshortcut.evaluation.folds import NO_FOLD, Sample
from unshortcut.evaluation.label_errors import find_label_errors
from unshortcut.evaluation.stories import NO_STORY
from unshortcut.experiments.data_checks import DataChecks, has_conflicting_label, select_cue_sample

Issue = Literal["duplicate", "conflicting_label", "test_overlap", "likely_label_error"]

#: Balancing weak cues at any cost lowers worst-group accuracy, so they may use less of the sample.
STRONG_CUE_ACCURACY = 0.65
#: The bar is higher for words, which are often part of the claim.
STRONG_WORD_ACCURACY = 0.7
#: The fraction of each class that must remain as effective sample size after balancing a cue.
STRONG_CUE_EFFECTIVE_FRACTION = 0.2
WEAK_CUE_EFFECTIVE_FRACTION = 0.6


@dataclass(frozen=True, eq=False)
class Weighting:
    """Sample weights, and what they do to each flagged cue.

    Attributes:
        weights: One for each training row.
        balanced: The cues that do not predict the label under `weights`.
        inseparable: The cues that no usable weights can balance, even alone.
        omitted: The cues that would cost too much effective sample size in addition to `balanced`.
        content_words: The weak words, which are left for a detector to learn.
    """

    weights: Floats
    balanced: list[CueResult]
    inseparable: list[CueResult]
    omitted: list[CueResult]
    content_words: list[CueResult]

    @property
    def effective_sample_size(self) -> float:
        """Kish's effective sample size of `weights`."""
        return compute_effective_sample_size(self.weights)


@dataclass(frozen=True)
class BaselineAccuracies:
    """The cue-only baseline on the original texts, on the cleaned texts, and on those with weights."""

    original: float
    cleaned: float
    weighted: float


@dataclass(frozen=True, eq=False)
class CleanedData:
    """The result of `clean_dataset`. Each array has one value per row of the dataset.

    Attributes:
        rules: The cleaning that produced `texts`.
        texts: The texts without their artefacts.
        changed_count: The number of `texts` that differ from the original.
        duplicate_groups: Equal for near-duplicates.
        folds: `NO_FOLD` for the user's validation and test rows.
        whole_story_count: The number of stories that lie within one fold.
        split_story_count: The number of other stories.
        sample_weights: 1 for the user's validation and test rows.
        weighting: How `sample_weights` were chosen.
        issues: A row mask for each check that could run.
        baseline: The accuracy of the cue-only baseline at each stage.
    """

    rules: CleaningRules
    texts: list[str]
    changed_count: int
    duplicate_groups: Ints
    folds: Ints
    whole_story_count: int
    split_story_count: int
    sample_weights: Floats
    weighting: Weighting
    issues: dict[Issue, Bools]
    baseline: BaselineAccuracies


def fit_cleaning_rules(sample: Sample) -> CleaningRules:
    """Return the rules that remove the artefacts that predict the label in `sample`."""
    return CleaningRules(artefacts=tuple(find_artefacts(select_cue_sample(sample))))


def clean_dataset(dataset: Dataset, seed: int) -> CleanedData:
    """Clean, group, weight and check the rows of `dataset`. `seed` decides the folds and samples."""
    checks = DataChecks(dataset, seed, skipped_columns=[dataset.id_column] if dataset.id_column else [])
    train_rows = np.flatnonzero(checks.story_folds != NO_FOLD)
    original_train = _select_training_rows(checks.full_sample)
    rules = fit_cleaning_rules(original_train)
    texts = rules.clean_texts(dataset.texts)
    changed_count = sum(text != original for text, original in zip(texts, dataset.texts, strict=True))
    cleaned = replace(checks.full_sample, dataset=replace(dataset, texts=texts))
    cleaned_train = _select_training_rows(cleaned)

    search = checks.create_cue_search(select_cue_sample(cleaned_train))
    weighting = _fit_weighting(search, cleaned_train.dataset)
    sample_weights = np.ones(len(dataset))
    sample_weights[train_rows] = weighting.weights
    cleaned_accuracy = _score_baseline(search)
    original_accuracy = cleaned_accuracy
    if changed_count:
        original_accuracy = _score_baseline(checks.create_cue_search(select_cue_sample(original_train)))
    weighted_accuracy = _score_baseline(search, sample_weights[search.association.sample.rows])

    story_fold_counts = _count_story_folds(checks.stories[train_rows], checks.story_folds[train_rows])
    return CleanedData(
        rules=rules,
        texts=texts,
        changed_count=changed_count,
        duplicate_groups=checks.duplicate_groups,
        folds=checks.story_folds,
        whole_story_count=int((story_fold_counts == 1).sum()),
        split_story_count=int((story_fold_counts > 1).sum()),
        sample_weights=sample_weights,
        weighting=weighting,
        issues=_find_issues(cleaned),
        baseline=BaselineAccuracies(original_accuracy, cleaned_accuracy, weighted_accuracy),
    )


def _select_training_rows(sample: Sample) -> Sample:
    if sample.dataset.parts is None:
        return sample
    train = sample.select_rows(np.flatnonzero(sample.dataset.parts == TRAIN))
    real_count, fake_count = np.bincount(train.labels, minlength=2)
    if min(real_count, fake_count) < MIN_ROWS_PER_CLASS:
        raise InputError(
            f"The training part of {sample.dataset.name} has too few rows: {fake_count} fake and"
            f" {real_count} real. At least {MIN_ROWS_PER_CLASS} of each are needed."
        )
    return train


def _count_story_folds(stories: Ints, folds: Ints) -> Ints:
    return np.array([len(np.unique(folds[stories == story])) for story in np.setdiff1d(stories, [NO_STORY])])


def _fit_weighting(search: CueSearch, train: Dataset) -> Weighting:
    """Choose the cues greedily on the sample of `search`, then fit their weights on all of `train`."""
    labels = search.association.sample.labels
    flagged = [result for result in rank_cues(search.test_cues()) if result.flagged]
    balanced: list[CueTestResult] = []
    inseparable = []
    omitted = []
    content_words = []
    for result in sorted(flagged, key=_get_balancing_priority):
        min_fraction = STRONG_CUE_EFFECTIVE_FRACTION if _is_strong(result) else WEAK_CUE_EFFECTIVE_FRACTION
        if _is_content_word(result):
            content_words.append(result)
        elif can_balance(labels, [selected.cue.codes for selected in (*balanced, result)], min_fraction):
            balanced.append(result)
        elif can_balance(labels, [result.cue.codes], STRONG_CUE_EFFECTIVE_FRACTION):
            omitted.append(result)
        else:
            inseparable.append(result)
    cue_codes = [result.cue.codes for result in balanced]
    if balanced and len(labels) < len(train):
        cue_codes = _measure_cues(balanced, train)
    records = [
        [result.to_record(include_examples=False) for result in results]
        for results in (balanced, inseparable, omitted, content_words)
    ]
    return Weighting(compute_balancing_weights(train.labels, cue_codes), *records)


def _get_balancing_priority(result: CueTestResult) -> tuple[bool, bool, bool]:
    """Strong cues first, and surface features before words. Columns, which a text model cannot see, last."""
    return not _is_strong(result), result.cue.kind == "column", result.cue.kind == "word"


def _is_strong(result: CueTestResult) -> bool:
    if result.cue.kind == "column":
        return False
    return result.accuracy >= (STRONG_WORD_ACCURACY if result.cue.kind == "word" else STRONG_CUE_ACCURACY)


def _is_content_word(result: CueTestResult) -> bool:
    is_word = result.cue.kind == "word" and any(map(str.isalnum, result.cue.example or ""))
    return is_word and result.story is None and not _is_strong(result)


def _measure_cues(results: Sequence[CueTestResult], dataset: Dataset) -> list[Ints]:
    """Return the codes of the cue of each of `results` on every row of `dataset`."""
    codes_by_name = {cue.name: cue.codes for cue in extract_cues(dataset)}
    for result in results:
        if result.cue.kind == "word" and (pattern := result.cue.pattern):
            is_present = [bool(pattern.search(text)) for text in dataset.texts]
            codes_by_name[result.cue.name] = np.array(is_present, dtype=np.int8)
    return [codes_by_name[result.cue.name] for result in results]


def _score_baseline(search: CueSearch, weights: Floats | None = None) -> float:
    """Return the cue-only baseline's balanced accuracy, trained and scored under `weights`, or NaN.

    Columns are left out, because cleaning the texts cannot change them.
    """
    from sklearn.metrics import balanced_accuracy_score

    text_cues = [cue for cue in search.cues if cue.kind != "column"]
    p_fake = replace(search, cues=text_cues).predict_from_cues(weights)
    is_scored = ~np.isnan(p_fake)
    labels = search.association.sample.labels[is_scored]
    if len(np.unique(labels)) < 2:
        return float("nan")
    scored_weights = None if weights is None else weights[is_scored]
    return float(balanced_accuracy_score(labels, p_fake[is_scored] >= 0.5, sample_weight=scored_weights))


def _find_issues(sample: Sample) -> dict[Issue, Bools]:
    issues: dict[Issue, Bools] = {
        "duplicate": np.bincount(sample.clusters)[sample.clusters] > 1,
        "conflicting_label": has_conflicting_label(sample.clusters, sample.labels),
    }
    if sample.dataset.parts is not None:
        is_test = sample.dataset.parts == TEST
        shared_groups = np.intersect1d(sample.groups[is_test], sample.groups[~is_test])
        issues["test_overlap"] = np.isin(sample.groups, shared_groups)
    is_label_error = find_label_errors(sample)
    if is_label_error is not None:
        issues["likely_label_error"] = is_label_error
    return issues
