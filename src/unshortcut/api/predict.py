"""The `predict` command."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from unshortcut.api.model_scoring import ModelScorer, open_scorer, read_model
from unshortcut.api.options import Columns, Location, define_command, parse_config
from unshortcut.api.output_paths import prepare_output_file, write_or_collect
from unshortcut.core.config import DatasetConfig
from unshortcut.core.errors import InputError
from unshortcut.core.log import log_result
from unshortcut.core.types import LABEL_NAMES
from unshortcut.data.loader import Data
from unshortcut.data.stream import stream_rows
from unshortcut.mitigations.explanation import explain_score
from unshortcut.mitigations.linear_scorer import LinearScorer
from unshortcut.mitigations.saved import SavedModel

#: Optional columns precede these, by which an earlier result is recognised.
PREDICTION_COLUMNS = ("p_fake", "prediction")
UNLIKE_COLUMN = "unlike_training"
EXPLANATION_COLUMN = "explanation"


@define_command
def predict(
    model: Location,
    data: Data,
    out: Location | None = None,
    *,
    text: Columns | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    threshold: float | None = None,
    explain: bool = False,
    encoder: Location | None = None,
    llm_url: str | None = None,
    llm_key_env: str | None = None,
    concurrency: int | None = None,
    cache: Location | None = None,
    ray: str | None = None,
    force: bool = False,
    progress: bool = True,
) -> pd.DataFrame | Path:
    """Return the input's rows with `p_fake` and `prediction`, which are empty where a row has no text.

    A model of format 4 also adds `unlike_training`, which marks the texts whose score means little.
    """
    keywords = dict(locals())
    config = parse_config(keywords | {"llm_url": None})
    trained_model = read_model(Path(model), config.encoder)
    optional_columns = [EXPLANATION_COLUMN] if explain else []
    if isinstance(trained_model, SavedModel):
        if explain and trained_model.preprocessor:
            raise InputError("--explain would call this model's LLM once for every word. Remove --explain.")
        if isinstance(trained_model.scorer, LinearScorer):
            optional_columns.append(UNLIKE_COLUMN)
    output_file = prepare_output_file(out, PREDICTION_COLUMNS, data, config)
    added_columns = [*optional_columns, *PREDICTION_COLUMNS]
    decision_threshold = trained_model.threshold if config.threshold is None else config.threshold
    notes: list[str] = []
    chunks = stream_rows(
        data, config.select_group(DatasetConfig), added_columns, trained_model.text_columns, notes
    )

    def score_chunks(scorer: ModelScorer) -> Iterator[pd.DataFrame]:
        for rows, texts in chunks:
            while notes:
                log_result(notes.pop(0))
            columns = _compute_columns(texts, scorer, decision_threshold, explain)
            yield rows.assign(**{name: columns[name].array for name in added_columns})

    with open_scorer(trained_model, keywords) as scorer:
        return write_or_collect(score_chunks(scorer), output_file)


def _compute_columns(texts: list[str], scorer: ModelScorer, threshold: float, explain: bool) -> pd.DataFrame:
    indices = [index for index, text in enumerate(texts) if text]
    scores = scorer.score_texts([texts[index] for index in indices])
    is_fake = scores.p_fake >= threshold
    columns = pd.DataFrame({"p_fake": scores.p_fake, "prediction": np.take(LABEL_NAMES, is_fake)}, indices)
    if scores.is_unlike_training is not None:
        columns[UNLIKE_COLUMN] = pd.array(scores.is_unlike_training, "boolean")
    if explain:
        explanations = [
            explain_score(texts[index], p_fake, is_predicted_fake, scorer.predict_proba)
            for index, p_fake, is_predicted_fake in zip(indices, scores.p_fake, is_fake, strict=True)
        ]
        columns[EXPLANATION_COLUMN] = pd.array(explanations, "string")
    return columns.reindex(range(len(texts)))
