"""Counters natural cues: builds views that edit a cue, and upweights the rows that contradict a named one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from unshortcut.core.dataset import Dataset
from unshortcut.core.hashing import hash_json
from unshortcut.core.split import Partition
from unshortcut.core.step import Runner
from unshortcut.core.types import Floats, Ints
from unshortcut.cues.association import AssociationTest
from unshortcut.cues.cue import Cue
from unshortcut.cues.screening import CueTestResult, rank_cues, screen_cues
from unshortcut.cues.search import CueSearch
from unshortcut.cues.weighting import compute_balancing_weights
from unshortcut.evaluation.folds import Sample
from unshortcut.mitigations.tags import is_hashtag_or_mention, remove_tag
from unshortcut.mitigations.training_set import View
from unshortcut.mitigations.views import sample_rows
from unshortcut.perturbations.cue_edits import build_view_edits

MAX_DELETED_WORDS = 3
MIN_CUE_ACCURACY = 0.65
MIN_CONFLICTING_ROWS = 3
MAX_WEIGHT_RATIO = 20
VIEWS_PER_CUE = 64
MAX_EDIT_SEARCH_ROWS = 1000
#: Stands for a cue whose name would put the user's words in the model directory.
REDACTED_NAME = "a word or phrase"


class CueCorrection(NamedTuple):
    """The `row_weights` and `views` that counter the cues in `names`."""

    row_weights: Floats
    views: list[View]
    names: list[str]


@dataclass(frozen=True, eq=False)
class NamedCues:
    """The `cues` that the user chose, measured on every row of `sample` without reading labels."""

    sample: Sample
    cues: Sequence[Cue]

    def get_cache_config(self) -> str:
        """Return a digest of the cues' values."""
        return hash_json([self.sample.dataset.texts, [[cue.name, cue.codes.tolist()] for cue in self.cues]])

    def select_rows(self, rows: Ints) -> list[Cue]:
        """Return the cues on the dataset's `rows`."""
        indices = np.searchsorted(self.sample.rows, rows)
        return [replace(cue, codes=cue.codes[indices]) for cue in self.cues]


def correct_cues(
    partition: Partition, runner: Runner, named_cues: Sequence[Cue] | None = None, english: bool = True
) -> CueCorrection:
    """Counter `named_cues` in `partition`, or by default its flagged cues.

    Edits use `runner`, and add padding sentences only if the texts are `english`.
    """
    sample = _create_sample(partition, english)
    if named_cues is None:
        flagged = [
            result for result in rank_cues(CueSearch.from_sample(sample).test_cues()) if result.flagged
        ]
        strong = [result for result in flagged if result.accuracy >= MIN_CUE_ACCURACY]
    else:
        flagged = strong = screen_cues(named_cues, AssociationTest(sample))
    contradicted = [result for result in strong if _has_conflicting_rows(result, sample)]
    views = []
    for result in flagged:
        # Deleting a tag keeps the claim, so it needs no conflicting rows. A hashtag is more often a topic.
        if not is_hashtag_or_mention(result.cue) or (result in strong and result not in contradicted):
            views += _build_views(result.cue.name, remove_tag(result.cue, partition.texts), partition)
    if named_cues is None:
        views += _build_toggled_views(sample, _get_names(views), runner)
    words = [result for result in contradicted if result.cue.kind == "word"]
    for result in words[:MAX_DELETED_WORDS] if named_cues is None else words:
        if result.cue.name not in _get_names(views):
            views += _build_views(result.cue.name, _delete_terms(result, partition.texts), partition)
    # Weights also discard the signal that merely correlates with a cue, so they are used only on request.
    reweighted = [] if named_cues is None else contradicted
    weights = compute_balancing_weights(
        sample.labels, [result.predict_labels(sample) for result in reweighted]
    )
    edited_names = _get_names(views)
    names = [
        _get_public_name(result.cue)
        for result in flagged
        if result in reweighted or result.cue.name in edited_names
    ]
    return CueCorrection(weights.clip(weights.max() / MAX_WEIGHT_RATIO), views, names)


def _get_names(views: Sequence[View]) -> set[str]:
    return {view.name for view in views}


def _create_sample(partition: Partition, english: bool) -> Sample:
    row_count = len(partition.texts)
    columns = pd.DataFrame(index=range(row_count))
    dataset = Dataset(
        "training rows", [""] * row_count, partition.texts, partition.labels, columns, english=english
    )
    return Sample(dataset, np.arange(row_count), partition.groups, partition.groups, seed=0)


def _get_public_name(cue: Cue) -> str:
    return REDACTED_NAME if cue.kind == "word" else cue.name


def _has_conflicting_rows(result: CueTestResult, sample: Sample) -> bool:
    conflicting_labels = sample.labels[result.predict_labels(sample) != sample.labels]
    return bool(np.bincount(conflicting_labels, minlength=2).min() >= MIN_CONFLICTING_ROWS)


def _delete_terms(result: CueTestResult, texts: Sequence[str]) -> dict[str, str]:
    """Delete the cue and the words that mark the same rows, in each of `texts` that has the cue."""
    example = result.cue.example or ""
    words = sorted(set(re.findall(r"\w+", " ".join([example, *result.merged_terms]))))
    alternatives = [rf"\b{word}\b" for word in words]
    if result.cue.pattern:
        alternatives.append(result.cue.pattern.pattern)
    pattern = re.compile("|".join(alternatives), re.IGNORECASE)
    return {text: pattern.sub("", text) for text, code in zip(texts, result.cue.codes, strict=True) if code}


def _build_views(name: str, edited_texts: Mapping[str, str], partition: Partition) -> list[View]:
    rows = [row for row, text in enumerate(partition.texts) if text in edited_texts]
    texts = [partition.texts[row] for row in rows]
    return [
        View("cue", name, rows[index], texts[index], edited_texts[texts[index]])
        for index in sample_rows(texts, partition.labels[rows], VIEWS_PER_CUE)
    ]


def _build_toggled_views(sample: Sample, skipped_names: set[str], runner: Runner) -> list[View]:
    rows = sample_rows(sample.dataset.texts, sample.labels, VIEWS_PER_CUE)
    texts = [sample.dataset.texts[row] for row in rows]
    return [
        View("cue", edit.name, row, text, rewrite.text)
        for edit in build_view_edits(sample.subsample(MAX_EDIT_SEARCH_ROWS))
        if edit.name not in skipped_names
        for row, text, rewrite in zip(
            rows, texts, edit.apply(texts, sample.labels[rows], runner), strict=True
        )
        if rewrite.kept
    ]
