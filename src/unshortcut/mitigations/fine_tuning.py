"""`harden --fine-tune`: trains a Hugging Face model end to end and stores it as a standard classifier."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from unshortcut.core.config import FrozenModel
from unshortcut.core.errors import InputError
from unshortcut.core.files import create_temporary_path
from unshortcut.core.hashing import hash_json
from unshortcut.core.step import Runner
from unshortcut.core.types import Floats, Ints
from unshortcut.detectors.adapters.fitted import estimate_word_limit
from unshortcut.execution.runner import Progress, ignore_progress
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.encoders import Classify

FORMAT = 1
#: The key in `config.json` under which `FineTuningRecord` is stored. transformers ignores it.
CONFIG_KEY = "unshortcut"
DEFAULT_EPOCHS = 3


class FineTuningConfig(FrozenModel):
    """The hyperparameters of fine-tuning."""

    epochs: int = DEFAULT_EPOCHS
    seed: int = 0
    batch_size: int = 16
    max_tokens: int = 512
    #: The peak rate at a hidden size of 768. It is scaled by the inverse of the hidden size.
    learning_rate: float = 2e-5
    warmup_fraction: float = 0.1
    weight_decay: float = 0.01
    max_gradient_norm: float = 1.0
    consistency_weight: float = 1.0


class FineTuningRecord(FrozenModel):
    """What a fine-tuned model's `config.json` records about its training."""

    format: int = FORMAT
    max_tokens: int
    training_fingerprint: str | None = None
    text_columns: tuple[str, ...] = ()


class _UncachedClassify(Classify):
    def get_cache_config(self) -> None:  # type: ignore[override]
        """Disable caching, because each prediction is read once."""


@dataclass(frozen=True)
class FineTunedModel:
    """The classifier in `directory`, whose class 1 is fake, and the `record` of its training."""

    directory: Path
    record: FineTuningRecord

    #: Both classes have equal weight in training, so the likelier class is the prediction.
    threshold = 0.5

    @classmethod
    def read(cls, directory: Path) -> Self:
        """Open the model in `directory`, without loading its weights."""
        directory = directory.resolve()
        record = Checkpoint(str(directory)).config[CONFIG_KEY]
        if record["format"] > FORMAT:
            raise InputError(
                f"{directory} has format {record['format']}, from a newer unshortcut. Upgrade to open it."
            )
        return cls(directory, FineTuningRecord.model_validate(record))

    @property
    def max_tokens(self) -> int:
        """The number of tokens that the model reads from a text."""
        return self.record.max_tokens

    @property
    def max_words(self) -> int:
        """The approximate number of words in `max_tokens`."""
        return estimate_word_limit(self.max_tokens)

    @property
    def training_fingerprint(self) -> str | None:
        """The fingerprint of the training dataset."""
        return self.record.training_fingerprint

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The columns that the training texts came from."""
        return self.record.text_columns

    def create_step(self) -> Classify:
        """Return the step that computes class probabilities, in float32 as transformers' pipeline does."""
        return _UncachedClassify(Checkpoint(str(self.directory)), self.max_tokens, "float32")

    def predict_proba(self, texts: Sequence[str], runner: Runner) -> Floats:
        """Return P(fake) for each of `texts`, computed through `runner`."""
        probabilities = runner.run(self.create_step(), texts)
        return np.array([p_fake for _, p_fake in probabilities], dtype=float).round(6)

    def write(self, directory: Path) -> None:
        """Copy the configuration, weights and tokenizer into `directory`."""
        shutil.copytree(self.directory, directory, dirs_exist_ok=True)


def is_fine_tuned_model(directory: Path) -> bool:
    """Return whether `directory` holds a model from `harden --fine-tune`."""
    if not (directory / "config.json").is_file():
        return False
    config = Checkpoint(str(directory)).config
    # A model that was trained further inherits the record, but may have other classes.
    return CONFIG_KEY in config and config.get("id2label") == {"0": "real", "1": "fake"}


def has_trained_head(checkpoint: Checkpoint) -> bool:
    """Return whether `checkpoint` is a classifier, which may have been trained on the user's rows."""
    architectures = checkpoint.config.get("architectures") or []
    return any(name.endswith("ForSequenceClassification") for name in architectures)


def fine_tune_classifier(
    checkpoint: Checkpoint,
    texts: Sequence[str],
    labels: Ints,
    views: Sequence[Sequence[str]],
    state_directory: Path,
    *,
    epochs: int | None = None,
    seed: int = 0,
    progress: Progress = ignore_progress,
    training_fingerprint: str | None = None,
    text_columns: Sequence[str] = (),
) -> FineTunedModel:
    """Train every weight of a model, with a consistency loss between each text and its views.

    Args:
        checkpoint: An encoder or a sequence classifier.
        texts: The training texts.
        labels: The label of each text, where 1 is fake.
        views: For each text, any number of restyled versions.
        state_directory: Holds the training state and the result. A call with the same arguments resumes.
        epochs: The number of passes over `texts`. Default: 3.
        seed: Determines the head's initial weights, the batches, the choice of views and dropout.
        progress: Reports the completed steps.
        training_fingerprint: Stored in the model, so that `stress` recognises the training dataset.
        text_columns: Stored in the model, so that `predict` scores the same columns.
    """
    from unshortcut.mitigations.fine_tuning_loop import FineTuner, TrainingRows

    config = FineTuningConfig(epochs=epochs or DEFAULT_EPOCHS, seed=seed)
    rows = TrainingRows(list(texts), [int(label) for label in labels], [list(row) for row in views])
    settings = [
        FORMAT,
        checkpoint.get_cache_config(),
        config.model_dump(),
        training_fingerprint,
        list(text_columns),
    ]
    model_directory = state_directory / hash_json([settings, rows.texts, rows.labels, rows.views])
    if not model_directory.is_dir():
        state_path = model_directory.with_suffix(".safetensors")
        tuner = FineTuner(checkpoint, rows, config)
        tuner.train(state_path, progress)
        record = FineTuningRecord(
            max_tokens=tuner.max_tokens,
            training_fingerprint=training_fingerprint,
            text_columns=tuple(text_columns),
        )
        tuner.model.config.update({CONFIG_KEY: record.model_dump()})
        with create_temporary_path(model_directory) as temporary_directory:
            tuner.model.save_pretrained(temporary_directory)
            tuner.tokenizer.save_pretrained(temporary_directory)
            temporary_directory.rename(model_directory)
        state_path.unlink(missing_ok=True)
    return FineTunedModel.read(model_directory)
