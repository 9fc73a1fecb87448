"""Trains the user's own Python object as a detector."""

import copy
import inspect
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from unshortcut.core.errors import InputError
from unshortcut.core.types import Ints
from unshortcut.detectors.adapters.python_object import create_parser, create_query
from unshortcut.detectors.base import Detector, EpochCallback, Examples, Predictor


class LabelledTexts(NamedTuple):
    """An argument of the user's `fit(train, validation, seed)`. Label 1 is fake."""

    texts: list[str]
    labels: Ints


@dataclass(frozen=True, eq=False)
class CustomDetector(Detector):
    """Wraps `model`: a scikit-learn text pipeline, or an object with `fit(train, validation, seed)`."""

    model: Any

    fits_per_batch = 1

    @classmethod
    def from_object(cls, source: Any) -> Self:
        """Wrap `source`, which is a model, its class, or a function without parameters that returns one."""
        is_factory = inspect.isfunction(source) and not inspect.signature(source).parameters
        model = source() if inspect.isclass(source) or is_factory else source
        if not hasattr(model, "fit"):
            raise InputError(
                f"{source!r:.60} has no fit method. To test a trained detector, use `unshortcut stress`."
            )
        return cls(model)

    def get_cache_config(self) -> None:
        """Disable caching, because the user's code can change without notice."""

    def fit(
        self, train: Examples, validation: Examples, seed: int, on_epoch_end: EpochCallback | None = None
    ) -> Predictor:
        rows = train.get_balanced_indices(np.random.default_rng(seed))
        balanced = LabelledTexts([train.features[row] for row in rows], train.labels[rows].astype(int))
        if self._is_scikit_learn_estimator():
            fitted = _fit_estimator(self.model, balanced, seed)
        else:
            model = copy.deepcopy(self.model)
            held_out = LabelledTexts(list(validation.features), validation.labels.astype(int))
            returned = model.fit(balanced, held_out, seed)
            fitted = model if returned is None else returned
        query = create_query(fitted)
        parser = create_parser(fitted)
        return lambda texts: parser.parse(query(texts)).p_fake

    def _is_scikit_learn_estimator(self) -> bool:
        parameters = inspect.signature(self.model.fit).parameters
        return hasattr(self.model, "get_params") and "validation" not in parameters


def _fit_estimator(estimator: Any, train: LabelledTexts, seed: int) -> Any:
    from sklearn.base import clone

    model = clone(estimator)
    parameters = model.get_params()
    unseeded = [name for name in parameters if name.endswith("random_state") and parameters[name] is None]
    model.set_params(**dict.fromkeys(unseeded, seed))
    model.fit(train.texts, train.labels)
    return model
