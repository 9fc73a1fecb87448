"""Fitting a detector on a split, as a `Step`, so that trials are cached, resumed and distributed."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

import numpy as np

from unshortcut.core.errors import UnshortcutError
from unshortcut.core.hashing import hash_json
from unshortcut.core.split import Split
from unshortcut.core.step import Runner, Step
from unshortcut.core.types import Json
from unshortcut.detectors.base import Detector, Examples, Predictor

logger = logging.getLogger(__name__)

#: Increment when a change to training invalidates cached trials.
TRIAL_VERSION = 2
MAX_ERROR_LENGTH = 200


class EpochRecord(TypedDict):
    """The mean training loss, and P(fake) on the first test set, after one epoch."""

    loss: float
    p_fake: list[float]


class TrialOutput(TypedDict):
    """The result of one fit. The key names are stored in the cache."""

    #: "ok", or "failed: " and the exception's type.
    status: str
    #: The exception's message. It may quote a text, so it must not be saved under `--no-examples`.
    error: NotRequired[str]
    p_fake: NotRequired[dict[str, list[float]]]
    epochs: NotRequired[list[EpochRecord]]


@dataclass(frozen=True, eq=False)
class _TrialInput:
    train: Examples
    validation: Examples
    #: The features of each test set. Test labels never reach a worker.
    tests: dict[str, list[Any]]
    seed: int


@dataclass(frozen=True)
class TrialStep(Step[Split, TrialOutput]):
    """Fits `detector`, called `name`, on each split. If `traced` is set, every epoch is recorded."""

    name: str
    detector: Detector
    traced: bool = False

    @property
    def title(self) -> str:
        return f"Fitting {self.name}"

    @property
    def batch_size(self) -> int:
        return self.detector.fits_per_batch

    def get_cache_config(self) -> Json | None:
        detector_config = self.detector.get_cache_config()
        return detector_config and {"trial": TRIAL_VERSION, "traced": self.traced, **detector_config}

    def get_item_key(self, item: Split) -> str:
        training_data = [
            (partition.texts, partition.labels.tolist(), partition.groups.tolist())
            for partition in (item.train, item.validation)
        ]
        test_texts = {name: partition.texts for name, partition in item.tests.items()}
        return hash_json([training_data, test_texts, item.seed])

    def estimate_cost(self, item: Split) -> int:
        return len(item.train.texts) + 200

    def is_cacheable(self, value: TrialOutput) -> bool:
        return value["status"] == "ok"

    def prepare_inputs(self, items: Sequence[Split], runner: Runner) -> list[_TrialInput]:
        examples = self.detector.build_examples(items, runner)
        test_texts = [text for split in items for test in split.tests.values() for text in test.texts]
        features = self.detector.map_features(test_texts, runner)
        inputs = []
        for split, (train, validation) in zip(items, examples, strict=True):
            tests = {name: [features[text] for text in test.texts] for name, test in split.tests.items()}
            inputs.append(_TrialInput(train, validation, tests, split.seed))
        return inputs

    def __call__(self, batch: Sequence[_TrialInput]) -> list[TrialOutput]:
        if not self.detector.is_thread_safe:
            return [self._run_trial(trial) for trial in batch]
        from unshortcut.models.runtime.threads import map_in_threads

        return map_in_threads(self._run_trial, batch, one_each=True)

    def _run_trial(self, trial: _TrialInput) -> TrialOutput:
        epochs: list[EpochRecord] = []

        def record_epoch(loss: float, predictor: Predictor) -> None:
            first_test = next(iter(trial.tests.values()))
            epochs.append(EpochRecord(loss=loss, p_fake=_predict_rounded(predictor, first_test)))

        on_epoch_end = record_epoch if self.traced else None
        try:
            predictor = self.detector.fit(trial.train, trial.validation, trial.seed, on_epoch_end)
            p_fake = {name: _predict_rounded(predictor, test) for name, test in trial.tests.items()}
        except UnshortcutError:
            raise
        except Exception as error:  # the other trials continue
            logger.debug("A fit of %s failed.", self.name, exc_info=True)
            message = " ".join(str(error).split())[:MAX_ERROR_LENGTH]
            return TrialOutput(status=f"failed: {type(error).__name__}", error=message)
        return TrialOutput(status="ok", p_fake=p_fake, epochs=epochs)


def format_status(output: TrialOutput, include_message: bool) -> str:
    """Return the status of `output`, followed by its error message if `include_message` is set."""
    if include_message and output.get("error"):
        return f"{output['status']}: {output['error']}"
    return output["status"]


def _predict_rounded(predictor: Predictor, features: list[Any]) -> list[float]:
    return np.asarray(predictor(features), dtype=float).round(6).tolist() if features else []
