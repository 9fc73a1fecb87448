"""Opens either kind of model that `harden` saves, for `predict` and `HardenedDetector`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unshortcut.api.options import parse_config, start_session
from unshortcut.core.errors import InputError
from unshortcut.core.types import Floats
from unshortcut.experiments.session import Session
from unshortcut.mitigations.fine_tuning import FineTunedModel, is_fine_tuned_model
from unshortcut.mitigations.saved import SavedModel, TextScores

TrainedModel = SavedModel | FineTunedModel


def read_model(directory: Path, encoder_directory: str | None = None) -> TrainedModel:
    """Open the model in `directory`. `encoder_directory` is the new location of its local encoder."""
    if not is_fine_tuned_model(directory):
        return SavedModel.read(directory, encoder_directory)
    if encoder_directory:
        raise InputError(f"{directory} is fine-tuned and contains its encoder. Remove --encoder.")
    return FineTunedModel.read(directory)


@dataclass(frozen=True)
class ModelScorer:
    """Runs `model` in `session`."""

    model: TrainedModel
    session: Session

    def score_texts(self, texts: Sequence[str]) -> TextScores:
        """Return the scores of `texts`."""
        if isinstance(self.model, FineTunedModel):
            return TextScores(self.model.predict_proba(texts, self.session.runner), None)
        server = self.session.llm.server if self.session.llm else None
        return self.model.score_texts(texts, self.session.runner, server)

    def predict_proba(self, texts: Sequence[str]) -> Floats:
        """Return the P(fake) of `texts`."""
        return self.score_texts(texts).p_fake


@contextmanager
def open_scorer(model: TrainedModel, keywords: Mapping[str, Any]) -> Iterator[ModelScorer]:
    """Yield a scorer for `model` under the options in `keywords`. Only the model's own LLM is used."""
    llm_options: dict[str, str | None] = {"llm": None, "llm_url": None}
    if isinstance(model, SavedModel) and model.preprocessor:
        llm_options = {"llm": model.preprocessor.llm}
    with start_session(parse_config({**keywords, **llm_options})) as session:
        yield ModelScorer(model, session)
