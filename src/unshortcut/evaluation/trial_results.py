"""The predictions of one detector in one condition, and the records that are derived from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from unshortcut.core.dataset import Dataset
from unshortcut.core.schema.base import Estimate, Example, Score, ScoredText
from unshortcut.core.split import Condition
from unshortcut.core.types import LABEL_NAMES
from unshortcut.evaluation.excerpts import excerpt_difference
from unshortcut.evaluation.metrics import Predictions, compute_score, create_unscored_metrics

#: The pairing of an attack's overall score.
MEAN_PAIRING = "mean"
MIN_ANSWERS_PER_CLASS = 5
PREDICTION_COLUMNS = "setting shortcut detector mitigation pairing test id group label p_fake".split()


@dataclass(frozen=True, eq=False)
class TrialResult:
    """One detector in one condition.

    Attributes:
        condition: The splits that were run.
        detector: The detector's name as the user gave it.
        status: "ok", or the reason that there are no predictions.
        tests: The predictions by test name, pooled over the splits. The first test is the scored one.
    """

    condition: Condition
    detector: str
    status: str = "ok"
    tests: dict[str, Predictions] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        """Whether the trial ran and has enough answers of each class for a score."""
        if self.status != "ok":
            return False
        return min(self.main.answered.count_rows(label) for label in (0, 1)) >= MIN_ANSWERS_PER_CLASS

    @property
    def main(self) -> Predictions:
        """The predictions on the scored test."""
        return next(iter(self.tests.values()))

    @property
    def key(self) -> dict[str, str | None]:
        """The fields that identify this trial in `summary.json` and `predictions.csv`."""
        return {
            "setting": self.condition.setting,
            "shortcut": self.condition.shortcut,
            "detector": self.detector,
            "mitigation": self.condition.mitigation,
            "pairing": self.condition.pairing,
        }

    def to_score(self, prevalence: float) -> Score:
        """Return the trial's metrics, with precision at `prevalence`, the fraction of fakes in the file."""
        splits = self.condition.splits
        if self.status != "ok":
            unscored = create_unscored_metrics(
                self.status, self._count_test_rows(1), self._count_test_rows(0)
            )
            return Score.model_validate(self.key | unscored.to_json())
        fields = self.key | compute_score(self.main, prevalence, MIN_ANSWERS_PER_CLASS).to_json()
        if splits:
            fields["n_train"] = round(np.mean([len(split.train.rows) for split in splits]))
            fields["n_validation"] = round(np.mean([len(split.validation.rows) for split in splits]))
        if self.ok and "unswapped" in self.tests:
            unswapped = compute_score(self.tests["unswapped"])
            fields["unswapped"] = Estimate(
                accuracy=unswapped.accuracy, low=unswapped.low, high=unswapped.high
            )
        return Score.model_validate(fields)

    def _count_test_rows(self, label: int) -> int:
        partitions = [next(iter(split.tests.values())) for split in self.condition.splits]
        return len({row for partition in partitions for row in partition.rows[partition.labels == label]})


def pool_pairings(results: Sequence[TrialResult]) -> TrialResult:
    """Pool the `results` of one attack's pairings. They test the same rows, so this gives their mean."""
    first = results[0].condition
    condition = Condition(first.setting, first.shortcut, first.splits, MEAN_PAIRING, first.mitigation)
    for result in results:
        if result.status != "ok":
            return TrialResult(condition, results[0].detector, result.status)
    tests = {
        name: Predictions.concatenate([result.tests[name] for result in results]) for name in results[0].tests
    }
    return TrialResult(condition, results[0].detector, tests=tests)


def filter_results(results: Iterable[TrialResult], **expected: str | None) -> list[TrialResult]:
    """Return the scored `results` whose `key` contains the items of `expected`."""
    return [result for result in results if result.ok and expected.items() <= result.key.items()]


def build_example(
    attack: str,
    detector: str,
    style: str,
    texts: tuple[str, str],
    predictions: tuple[Predictions, Predictions],
    index: int,
) -> Example:
    """Return one row before and after a perturbation.

    Args:
        attack: The attack's name.
        detector: The detector's name.
        style: The name of the style or edit.
        texts: The original text and its variant. Long ones are reduced to the part that differs.
        predictions: The predictions on the originals and on the variants.
        index: The row's index in each of `predictions`.
    """
    before, after = predictions
    original, variant = excerpt_difference(*texts)
    return Example(
        attack=attack,
        detector=detector,
        style=style,
        label=LABEL_NAMES[before.labels[index]],
        original=_build_scored_text(original, before, index),
        restyled=_build_scored_text(variant, after, index),
    )


def _build_scored_text(text: str, predictions: Predictions, index: int) -> ScoredText:
    if not predictions.is_answered[index]:
        return ScoredText(text=text, p_fake=None, prediction="no answer")
    prediction = LABEL_NAMES[int(predictions.predicted_labels[index])]
    return ScoredText(text=text, p_fake=predictions.p_fake[index], prediction=prediction)


def build_predictions_table(results: Iterable[TrialResult], dataset: Dataset) -> pd.DataFrame:
    """Return one row for each prediction in `results`, identified by its id in `dataset`."""
    ids = np.array(dataset.ids, dtype=object)
    tables = [
        pd.DataFrame(
            {
                **result.key,
                "test": name,
                "id": ids[test.rows],
                "group": test.groups,
                "label": np.where(test.labels, "fake", "real"),
                "p_fake": test.p_fake,
            }
        )
        for result in results
        if result.condition.pairing != MEAN_PAIRING
        for name, test in result.tests.items()
    ]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=PREDICTION_COLUMNS)
