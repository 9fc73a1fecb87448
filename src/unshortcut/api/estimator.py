"""The hardened detector as a scikit-learn estimator."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from unshortcut.api.estimator_inputs import convert_to_texts
from unshortcut.api.model_scoring import TrainedModel, open_scorer, read_model
from unshortcut.api.options import Location, Names, Size, parse_config, start_session
from unshortcut.core.dataset import Dataset
from unshortcut.core.errors import InputError
from unshortcut.core.files import check_output_directory, write_directory_atomically
from unshortcut.core.labels import get_label_class, normalize_label
from unshortcut.core.types import Bools, Floats
from unshortcut.data.language import is_english
from unshortcut.experiments.harden import train_linear_model
from unshortcut.experiments.harden_plan import NO_ENCODER, build_harden_plan
from unshortcut.mitigations.saved import SavedModel, TextScores


class HardenedDetector(ClassifierMixin, BaseEstimator):
    """The model of `harden`, trained in memory. The columns of `predict_proba` follow `classes_`.

    Args:
        encoder: The frozen encoder, or "none" for a words-only model.
        llm: The model that writes the views, or "none".
        llm_url: The server that hosts `llm`.
        mitigations: "harden" (the default), an SMF rewrite, both, or "none".
        prompts: A TOML file with your own styles.
        sample: The number of rows that get rewrites.
        rows: The number of rows to train on.
        threshold: The P(fake) from which a text is predicted fake. Default: the fraction of fakes.
        seed: The seed for samples and folds.
        cache: The cache directory.
        progress: Whether to show progress bars.
        shortcuts: The natural cues to counter. Default: the strongest ones.
        lead: How many words of a long text are rewritten.
    """

    model_: TrainedModel

    def __init__(
        self,
        encoder: Location | None = None,
        llm: Location | None = None,
        llm_url: str | None = None,
        mitigations: Names | None = None,
        prompts: Location | None = None,
        sample: Size | None = None,
        rows: Size | None = None,
        threshold: float | None = None,
        seed: int = 0,
        cache: Location | None = None,
        progress: bool = False,
        shortcuts: Names | None = None,
        lead: Size | None = None,
    ) -> None:
        self.encoder = encoder
        self.llm = llm
        self.llm_url = llm_url
        self.mitigations = mitigations
        self.prompts = prompts
        self.sample = sample
        self.rows = rows
        self.threshold = threshold
        self.seed = seed
        self.cache = cache
        self.progress = progress
        self.shortcuts = shortcuts
        self.lead = lead

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train on the texts `X` and the labels `y`: 1 or "fake", 0 or "real". `groups` share a fold."""
        texts = convert_to_texts(X)
        classes, class_indices = np.unique(np.asarray(y), return_inverse=True)
        if len(classes) != 2 or len(class_indices) != len(texts):
            raise InputError(
                "fit needs one label per text, of two classes;"
                f" it got {len(class_indices)} labels of {len(classes)} classes for {len(texts)} texts."
            )
        class_labels = [_parse_label(name) for name in classes.tolist()]
        if set(class_labels) != {0, 1}:
            raise InputError(
                f'The labels are {classes.tolist()}. Use 1 for fake and 0 for real, or "fake" and "real".'
            )
        dataset = Dataset(
            name="the texts",
            ids=[""] * len(texts),
            texts=texts,
            labels=np.array(class_labels, dtype=np.int8)[class_indices],
            columns=pd.DataFrame(index=range(len(texts))),
            groups=None if groups is None else np.unique(groups, return_inverse=True)[1],
            english=is_english(texts),
        )
        with start_session(parse_config(self.get_params())) as session:
            self.model_ = train_linear_model(build_harden_plan(dataset, session), session).model
        self.classes_ = classes
        self.fake_column_ = class_labels.index(1)
        return self

    @property
    def threshold_(self) -> float:
        """The P(fake) from which `predict` returns the fake class."""
        return self.model_.threshold if self.threshold is None else self.threshold

    def _score_texts(self, texts: list[str]) -> TextScores:
        check_is_fitted(self, "model_")
        with open_scorer(self.model_, self.get_params()) as scorer:
            return scorer.score_texts(texts)

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability for the texts `X`. An empty text gets the training prevalence."""
        p_fake = self._score_texts(convert_to_texts(X)).p_fake
        return np.stack([1 - p_fake, p_fake] if self.fake_column_ else [p_fake, 1 - p_fake], axis=1)

    def predict(self, X: Any) -> Any:
        """Return the class of each of the texts `X` by `threshold_`. An empty text is never flagged."""
        texts = convert_to_texts(X)
        is_fake = (self._score_texts(texts).p_fake >= self.threshold_) & np.array(
            list(map(bool, texts)), bool
        )
        return self.classes_[np.where(is_fake, self.fake_column_, 1 - self.fake_column_)]

    def is_unlike_training(self, X: Any) -> Bools:
        """Return whether each of the texts `X` is so unlike the training data that its score means little."""
        is_unlike = self._score_texts(convert_to_texts(X)).is_unlike_training
        if is_unlike is None:
            raise InputError(
                "This model has no record of its training data. Only frozen models of format 4 do."
            )
        return is_unlike

    def save(self, folder: Location, force: bool = False) -> Path:
        """Write the model, without a card, to the directory `folder`. `force` replaces other content."""
        check_is_fitted(self, "model_")
        model = self.model_
        if isinstance(model, SavedModel):
            model = replace(model, threshold=self.threshold_)
        check_output_directory(Path(folder), "model", force)
        with write_directory_atomically(Path(folder), "model") as directory:
            model.write(directory)
        return Path(folder)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_class = False
        return tags


def load(folder: Location, llm_url: str | None = None, encoder: Location | None = None) -> HardenedDetector:
    """Open a model that `harden` saved. Its classes are 0 for real and 1 for fake.

    Args:
        folder: The model directory.
        llm_url: The server of the model's preprocessing rewrite, if it has one.
        encoder: The new directory of the model's local encoder, if that has moved.
    """
    model = read_model(Path(folder), None if encoder is None else str(encoder))
    detector = HardenedDetector(llm_url=llm_url)
    if isinstance(model, SavedModel):
        detector.encoder = model.extractor.checkpoint.name if model.extractor.encoder else NO_ENCODER
    detector.model_ = model
    detector.classes_ = np.array([0, 1])
    detector.fake_column_ = 1
    return detector


def _parse_label(value: Any) -> int | None:
    return get_label_class(normalize_label(value)) if isinstance(value, str) else {0: 0, 1: 1}.get(value)
