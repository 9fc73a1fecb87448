"""The per-row tables in the run directory of a stress test."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import pandas as pd

from unshortcut.core.dataset import Dataset
from unshortcut.core.hashing import hash_json
from unshortcut.core.types import LABEL_NAMES
from unshortcut.evaluation.trial_results import TrialResult, build_predictions_table
from unshortcut.experiments.stress_comparisons import ScoredAttack

HASH_CHARACTERS = 16


@dataclass(frozen=True, eq=False)
class StressTrial:
    """One block of `predictions.csv`: a `result` and the `texts` that it scored."""

    result: TrialResult
    texts: Sequence[str]


def build_hashed_predictions_table(trials: Sequence[StressTrial], dataset: Dataset) -> pd.DataFrame:
    """Return the predictions of `trials` with hashes of the original in `dataset` and of the scored text.

    `compare` pairs the rows of two runs by these hashes.
    """

    @cache
    def hash_text(text: str) -> str:
        return f"h{hash_json(text)[:HASH_CHARACTERS]}"  # the letter keeps it from being read as a number

    return build_predictions_table([trial.result for trial in trials], dataset).assign(
        text_hash=[hash_text(dataset.texts[row]) for trial in trials for row in trial.result.main.rows],
        variant_hash=[hash_text(text) for trial in trials for text in trial.texts],
    )


def build_variants_table(attacks: Sequence[ScoredAttack], dataset: Dataset) -> pd.DataFrame:
    """Return each text of `attacks` that differs from its original in `dataset`, with both scores."""
    tables = [
        pd.DataFrame(
            {
                "id": [dataset.ids[row] for row in attack.baseline.rows],
                "label": [LABEL_NAMES[label] for label in attack.baseline.labels],
                "attack": attack.name,
                "variant": variant.name,
                "preserves_claim": variant.preserves_claim,
                "p_fake_original": attack.baseline.p_fake,
                "p_fake": variant.outputs.p_fake,
                "flipped": attack.baseline.predicted_labels != variant.predictions.predicted_labels,
                "text": variant.texts,
            }
        )[attack.find_changed_rows(variant)]
        for attack in attacks
        for variant in attack.variants
    ]
    return pd.concat(tables, ignore_index=True)
