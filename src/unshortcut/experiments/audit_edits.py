"""Confirms that a detector relies on a cue, by testing it with the edits of the `cues` attack of `stress`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from unshortcut.core.split import Condition, Partition
from unshortcut.core.step import Runner
from unshortcut.evaluation.folds import Sample
from unshortcut.evaluation.trial_results import TrialResult
from unshortcut.perturbations.base import PERTURBATIONS

# Every edited text is encoded again, so these limits bound the cost.
MAX_EDITS = 3
MAX_EDITED_ROWS = 200
TEST_PART_ONLY = (0, 0, 1)


@dataclass(frozen=True, eq=False)
class CueEdit:
    """The edit of the cue `name`, with the edited text of some rows by dataset row."""

    name: str
    description: str
    texts: dict[int, str]

    @property
    def test_name(self) -> str:
        """The name of its test in the standard condition."""
        return f"edit:{self.name}"

    def apply(self, partition: Partition) -> Partition:
        """Return the rows of `partition` that have an edited text, with that text."""
        indices = np.flatnonzero(np.isin(partition.rows, list(self.texts))).tolist()
        return partition.select_rows(indices, [self.texts[partition.rows[index]] for index in indices])


def build_cue_edits(sample: Sample, runner: Runner) -> Iterator[CueEdit]:
    """Yield the first MAX_EDITS claim-preserving edits of the cues of `sample`, applied through `runner`."""
    perturbations = [edit for edit in PERTURBATIONS.get("cues")(sample) if edit.preserves_claim]
    edited = sample.subsample(MAX_EDITED_ROWS, None, TEST_PART_ONLY)
    for perturbation in perturbations[:MAX_EDITS]:
        rewrites = perturbation.apply(edited.dataset.texts, edited.labels, runner)
        texts = {row: rewrite.text for row, rewrite in zip(edited.rows.tolist(), rewrites, strict=True)}
        yield CueEdit(perturbation.name, perturbation.description, texts)


def add_edit_tests(condition: Condition, edits: Sequence[CueEdit]) -> Condition:
    """Return the standard `condition` with a test for each of `edits`, so that they need no further fit."""
    splits = [
        replace(
            split, tests=split.tests | {edit.test_name: edit.apply(split.tests["test"]) for edit in edits}
        )
        for split in condition.splits
    ]
    return replace(condition, splits=splits)


def separate_edit_tests(result: TrialResult, edits: Sequence[CueEdit]) -> Iterator[TrialResult]:
    """Yield `result` without the tests of `edits`, then each of those in the setting "analysis"."""
    planned_tests = {name for split in result.condition.splits for name in split.tests}
    edit_names = {edit.test_name: edit.name for edit in edits if edit.test_name in planned_tests}
    yield replace(result, tests={name: test for name, test in result.tests.items() if name not in edit_names})
    for test_name, cue_name in edit_names.items():
        condition = replace(result.condition, setting="analysis", shortcut=cue_name)
        tests = {"edited": result.tests[test_name]} if result.tests else {}
        yield replace(result, condition=condition, tests=tests)
