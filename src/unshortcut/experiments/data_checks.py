"""The checks that need no pretrained model: cues, near-duplicates and stories."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from unshortcut.core.dataset import TEST, TRAIN, Dataset
from unshortcut.core.errors import InputError
from unshortcut.core.schema.base import Change, Metrics
from unshortcut.core.schema.cues import (
    DataCheckSummary,
    DuplicateSummary,
    ExclusionReason,
    LabelledText,
    StorySummary,
)
from unshortcut.core.step import Runner
from unshortcut.core.types import LABEL_NAMES, Bools, Ints
from unshortcut.cues.columns import find_excluded_columns
from unshortcut.cues.screening import EXCERPT_CHARACTERS, CueTestResult, rank_cues
from unshortcut.cues.search import CueSearch
from unshortcut.data.limits import MIN_ROWS_PER_CLASS
from unshortcut.detectors.tfidf import TfidfDetector
from unshortcut.evaluation.conditions import build_standard_condition
from unshortcut.evaluation.folds import FOLD_COUNT, NO_FOLD, Sample
from unshortcut.evaluation.metrics import Predictions, compute_change, compute_score
from unshortcut.evaluation.near_duplicates import find_near_duplicates
from unshortcut.evaluation.stories import NO_STORY, find_stories, merge_story_groups
from unshortcut.experiments.fitting import run_trials

MIN_SAMPLE_ROWS = 200
MAX_SAMPLE_ROWS = 50_000
MAX_SAMPLE_CHARACTERS = 20_000_000
MAX_TFIDF_ROWS = 10_000


def require_minimum_rows(dataset: Dataset) -> None:
    """Raise `InputError` if either class of `dataset` has fewer than `MIN_ROWS_PER_CLASS` rows."""
    real_count, fake_count = np.bincount(dataset.labels, minlength=2)
    if min(fake_count, real_count) < MIN_ROWS_PER_CLASS:
        raise InputError(
            f"{dataset.name} has too few rows: {fake_count} fake and {real_count} real."
            f" At least {MIN_ROWS_PER_CLASS} of each are needed."
        )


def select_cue_sample(sample: Sample) -> Sample:
    """Return as many rows of `sample` as the cue search reads, which bounds its time and memory."""
    mean_length = sum(map(len, sample.dataset.texts)) / len(sample)
    size = min(MAX_SAMPLE_ROWS, int(MAX_SAMPLE_CHARACTERS / mean_length))
    return sample.subsample(max(MIN_SAMPLE_ROWS, size))


def score_cue_baseline(search: CueSearch) -> Metrics:
    """Return the cross-validated metrics of a classifier that sees only the cues of `search`."""
    sample = search.association.sample
    return compute_score(Predictions(sample.rows, sample.groups, sample.labels, search.predict_from_cues()))


def has_conflicting_label(keys: Ints, labels: Ints) -> Bools:
    """Return, for each row, whether a row with the same one of `keys` has the other of the `labels`."""
    fake_counts = np.bincount(keys, labels)
    is_conflicting: Bools = (fake_counts > 0) & (fake_counts < np.bincount(keys))
    return is_conflicting[keys]


class DataChecks:
    """Groups the rows of `dataset` on creation, and runs each check on first use.

    Args:
        dataset: The labelled rows.
        seed: Decides the folds and samples.
        skipped_columns: Columns that are not cues, such as precomputed rewrites.
    """

    def __init__(self, dataset: Dataset, seed: int, skipped_columns: Collection[str] = ()) -> None:
        require_minimum_rows(dataset)
        self.dataset = dataset
        self.seed = seed
        self.skipped_columns = skipped_columns
        self.near_duplicates = find_near_duplicates(dataset.texts)
        self.full_sample = Sample.from_dataset(dataset, self.near_duplicates, seed)
        self.group_count = len(np.unique(self.full_sample.groups))
        if self.group_count < FOLD_COUNT and dataset.parts is None:
            raise InputError(
                f"The rows of {dataset.name} form only {self.group_count} group(s), counting"
                f" near-duplicates as one, and {FOLD_COUNT} folds need {FOLD_COUNT}."
                " Give more varied rows, or a finer --group."
            )

    @cached_property
    def sample(self) -> Sample:
        """The rows that the cue search reads."""
        return select_cue_sample(self.full_sample)

    @property
    def duplicate_groups(self) -> Ints:
        """A number for each row that near-duplicates have in common, in order of first appearance."""
        return pd.factorize(self.near_duplicates.clusters)[0]

    @cached_property
    def stories(self) -> Ints:
        """Each row's story or `NO_STORY`. The user's groups, if there are any, take the place of stories."""
        if self.dataset.groups is not None:
            return np.full(len(self.dataset), NO_STORY)
        return find_stories(self.full_sample)

    @cached_property
    def story_folds(self) -> Ints:
        """Each row's fold, or `NO_FOLD` for the user's validation and test rows.

        Near-duplicates and groups stay whole. So do stories, unless a fold would then lack a class.
        """
        sample = self.full_sample
        folds = sample.assign_training_folds(merge_story_groups(sample.groups, self.stories))
        fold_classes = np.unique((2 * folds + sample.labels)[folds != NO_FOLD])
        if len(fold_classes) == 2 * FOLD_COUNT:
            return folds
        return sample.assign_training_folds(sample.groups)

    @cached_property
    def excluded_columns(self) -> dict[str, ExclusionReason]:
        """The label copies and row counters, which are not tested as cues."""
        return find_excluded_columns(self.dataset)

    @cached_property
    def cue_search(self) -> CueSearch:
        """The cues of `sample`."""
        return self.create_cue_search(self.sample)

    def create_cue_search(self, sample: Sample) -> CueSearch:
        """Return the cues of `sample`, which has rows of `dataset`."""
        skipped_columns = [*self.skipped_columns, *self.excluded_columns]
        return CueSearch.from_sample(sample, skipped_columns, self.stories[sample.rows])

    @cached_property
    def cue_results(self) -> list[CueTestResult]:
        """The test results of the cues that need no model."""
        return self.cue_search.test_cues()

    def summarize(
        self, runner: Runner, include_examples: bool, indicator_results: Iterable[CueTestResult] = ()
    ) -> DataCheckSummary:
        """Run every check.

        Args:
            runner: Runs and caches the TF-IDF fits.
            include_examples: Whether the summary may quote the user's texts.
            indicator_results: Further results to rank with `cue_results`.
        """
        results = rank_cues([*indicator_results, *self.cue_results])
        return DataCheckSummary(
            cues=[result.to_record(include_examples) for result in results],
            cue_only=score_cue_baseline(self.cue_search),
            repeats=self._summarize_duplicates(runner, include_examples),
            stories=self._summarize_stories(runner),
            cue_power=self.cue_search.assess_power(),
            excluded_columns=self.excluded_columns,
        )

    def _summarize_duplicates(self, runner: Runner, include_examples: bool) -> DuplicateSummary:
        labels = self.dataset.labels
        parts = self.dataset.parts
        clusters = self.full_sample.clusters
        groups = self.full_sample.groups
        is_conflicting = has_conflicting_label(clusters, labels)
        text_keys = pd.factorize(np.array(self.dataset.texts, dtype=object))[0]
        overlap_count = None
        inflation = None
        if parts is not None:
            overlap_count = int(np.isin(groups[parts == TEST], groups[parts == TRAIN]).sum())
        elif self.group_count < len(self.dataset):
            inflation = self._measure_inflation(runner)
        return DuplicateSummary(
            group_count=self.group_count,
            similarity=self.near_duplicates.threshold,
            row_count=int((np.bincount(clusters)[clusters] > 1).sum()),
            conflicting=int(is_conflicting.sum()),
            identical_conflicting=int(has_conflicting_label(text_keys, labels).sum()),
            test_rows_seen_in_training=overlap_count,
            inflation=inflation,
            examples=self._select_duplicate_examples(is_conflicting) if include_examples else [],
        )

    def _select_duplicate_examples(self, is_conflicting: Bools) -> list[LabelledText]:
        """Two rows of the first cluster with conflicting labels, or else of the largest cluster."""
        labels = self.dataset.labels
        clusters = self.full_sample.clusters
        cluster = clusters[is_conflicting][0] if is_conflicting.any() else np.bincount(clusters).argmax()
        rows = sorted(np.flatnonzero(clusters == cluster).tolist(), key=lambda row: labels[row])
        if len(rows) < 2:
            return []
        return [
            LabelledText(text=self.dataset.texts[row][:EXCERPT_CHARACTERS], label=LABEL_NAMES[labels[row]])
            for row in (rows[0], rows[-1])
        ]

    def _summarize_stories(self, runner: Runner) -> StorySummary | None:
        if self.dataset.groups is not None:
            return None
        stories = self.stories[self.stories != NO_STORY]
        unseen = None
        if len(stories) and self.dataset.parts is None:
            story_groups = merge_story_groups(self.full_sample.groups, self.stories)
            unseen = self._compare_groupings(story_groups[self._tfidf_sample.rows], story_groups, runner)
        return StorySummary(story_count=len(np.unique(stories)), row_count=len(stories), unseen=unseen)

    def _measure_inflation(self, runner: Runner) -> Change | None:
        singleton_groups = np.random.default_rng(self.seed).permutation(len(self._tfidf_sample))
        return self._compare_groupings(singleton_groups, self.full_sample.groups, runner)

    @cached_property
    def _tfidf_sample(self) -> Sample:
        """Whole groups are sampled, because sampling rows would separate the near-duplicates."""
        sample = self.full_sample
        _, first_rows, group_indices = np.unique(sample.groups, return_index=True, return_inverse=True)
        return sample.subsample(
            min(MAX_TFIDF_ROWS, len(self.sample)), sample.priority[first_rows][group_indices]
        )

    def _compare_groupings(self, fold_groups: Ints, bootstrap_groups: Ints, runner: Runner) -> Change | None:
        """Return the change in TF-IDF accuracy when the folds keep `fold_groups` whole, not the usual groups.

        `fold_groups` is indexed by position in `_tfidf_sample`, and `bootstrap_groups` by dataset row.
        """
        samples = [self._tfidf_sample, replace(self._tfidf_sample, groups=fold_groups)]
        trials = run_trials(list(map(build_standard_condition, samples)), "tfidf", TfidfDetector(), runner)
        if not all(trial.ok for trial in trials):
            return None
        before, after = (replace(trial.main, groups=bootstrap_groups[trial.main.rows]) for trial in trials)
        return compute_change([before], [after])
