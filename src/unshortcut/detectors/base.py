"""The interface of a detector that `audit` trains, and the registry of such detectors."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unshortcut.core.presets import Preset
from unshortcut.core.registry import Registry
from unshortcut.core.split import Partition, Split
from unshortcut.core.step import Runner
from unshortcut.core.types import Floats, Ints, Json
from unshortcut.models.llm import Llm

#: Maps features to P(fake). NaN is an abstention.
Predictor = Callable[[Sequence[Any]], Floats]
#: Receives the mean training loss and the current predictor after each epoch.
EpochCallback = Callable[[float, Predictor], None]


@dataclass(frozen=True, eq=False)
class Examples:
    """The `features` of some texts and their `labels`, where 1 is fake."""

    features: Sequence[Any]
    labels: Ints

    def get_balanced_indices(self, rng: np.random.Generator) -> Ints:
        """Return every row index, shuffled by `rng`, with the minority class oversampled to equal size."""
        class_rows = [rng.permutation(np.flatnonzero(self.labels == label)) for label in (0, 1)]
        majority_count = max(map(len, class_rows))
        return rng.permutation(np.concatenate([np.resize(rows, majority_count) for rows in class_rows]))


class Detector(ABC):
    """A training method: frozen feature extraction, then a fit on each split."""

    #: Whether several fits may run concurrently in threads.
    is_thread_safe = False
    #: How many fits are committed to the cache, or sent to a worker, together.
    fits_per_batch = 5

    @abstractmethod
    def get_cache_config(self) -> Json | None:
        """Return every setting that determines the predictions, or None to disable caching of fits."""

    @abstractmethod
    def fit(
        self, train: Examples, validation: Examples, seed: int, on_epoch_end: EpochCallback | None = None
    ) -> Predictor:
        """Train on `train`, select a model on `validation`, and return its predictor.

        `seed` determines all randomness. A detector that trains in epochs calls `on_epoch_end`.
        """

    def extract_features(self, texts: Sequence[str], runner: Runner) -> Sequence[Any]:
        """Return label-independent features for each of `texts`. `runner` runs any frozen model."""
        return texts

    def map_features(self, texts: Sequence[str], runner: Runner) -> dict[str, Any]:
        """Return the features of each distinct text in `texts`, extracted once through `runner`."""
        unique_texts = list(dict.fromkeys(texts))
        return dict(zip(unique_texts, self.extract_features(unique_texts, runner), strict=True))

    def build_examples(self, splits: Sequence[Split], runner: Runner) -> list[tuple[Examples, Examples]]:
        """Return the training and validation examples of each of `splits`, extracted through `runner`."""
        texts = [text for split in splits for text in split.train.texts + split.validation.texts]
        features = self.map_features(texts, runner)

        def select_examples(partition: Partition) -> Examples:
            return Examples([features[text] for text in partition.texts], partition.labels)

        return [(select_examples(split.train), select_examples(split.validation)) for split in splits]


@dataclass(frozen=True)
class DetectorContext:
    """The argument of a detector factory: the requested `name`, the `preset`, and the `llm`, if any."""

    name: str
    preset: Preset
    llm: Llm | None


#: A factory returns a `Detector`, or any trainable object that `--detectors module:object` accepts.
DETECTORS: Registry[Callable[[DetectorContext], Any]] = Registry("detectors", "unshortcut.detectors")
