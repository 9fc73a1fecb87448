"""A hardened model and its directory of safetensors and JSON, which holds none of the user's texts."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import BaseModel, Field
from safetensors import SafetensorError
from safetensors.numpy import load, save
from scipy.special import expit, logit

from unshortcut.core.errors import InputError
from unshortcut.core.run import read_versioned_json, write_json
from unshortcut.core.step import Runner
from unshortcut.core.types import Bools, Floats, Json
from unshortcut.mitigations.features import FeatureExtractor
from unshortcut.mitigations.legacy import LegacyScorer
from unshortcut.mitigations.linear_scorer import LinearHead, LinearScorer
from unshortcut.mitigations.preprocessor import RewritePreprocessor
from unshortcut.models.backends.server import Server
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.encoders import Embed
from unshortcut.models.pooling import Pooling

logger = logging.getLogger(__name__)

MODEL_FORMAT = 4
LAST_LEGACY_FORMAT = 3
SETTINGS_FILE = "model.json"
WEIGHTS_FILE = "head.safetensors"
_HINT = "Name a directory that `unshortcut harden` wrote, restore it from a copy, or run harden again."


class _Settings(BaseModel):
    """The content of `SETTINGS_FILE`, in every format."""

    format: int
    encoder: str
    revision: str | None
    #: None in a words-only model.
    max_tokens: int | None
    prevalence: Annotated[float, Field(gt=0, lt=1)]
    threshold: Annotated[float, Field(ge=0, le=1)]
    front: Json | None
    weights_sha256: str
    lexicon_length: float | None = None
    pooling: Pooling = Pooling()
    #: Set if the encoder is a local directory.
    encoder_fingerprint: str | None = None
    training_fingerprint: str | None = None
    text_columns: tuple[str, ...] = ()


class TextScores(NamedTuple):
    """Each text's `p_fake`, and whether it `is_unlike_training`, which is None before format 4."""

    p_fake: Floats
    is_unlike_training: Bools | None


@dataclass(frozen=True, eq=False)
class SavedModel:
    """A model that `harden` trained on frozen features.

    Attributes:
        scorer: Gives the log-odds under balanced classes.
        prevalence: The fraction of fakes in the training data, which the probabilities assume.
        threshold: The P(fake) from which a text is predicted fake.
        preprocessor: A rewrite that is applied first.
        training_fingerprint: Identifies the training data as a whole.
        text_columns: The columns that the training texts came from.
    """

    scorer: LinearScorer | LegacyScorer
    prevalence: float
    threshold: float
    preprocessor: RewritePreprocessor | None = None
    training_fingerprint: str | None = None
    text_columns: tuple[str, ...] = ()

    @property
    def extractor(self) -> FeatureExtractor:
        """The model's checkpoint and encoder."""
        if isinstance(self.scorer, LegacyScorer):
            return FeatureExtractor(self.scorer.encoder.checkpoint, self.scorer.encoder)
        return self.scorer.extractor

    @property
    def max_words(self) -> int | None:
        """An upper bound on the words that the model reads, or None if it reads whole texts."""
        if self.preprocessor:
            return self.preprocessor.prefix_words
        return self.scorer.encoder.max_tokens if isinstance(self.scorer, LegacyScorer) else None

    def predict_proba(self, texts: Sequence[str], runner: Runner, server: Server | None = None) -> Floats:
        """Return the P(fake) of `texts`, from `score_texts` with `runner` and `server`."""
        return self.score_texts(texts, runner, server).p_fake

    def score_texts(self, texts: Sequence[str], runner: Runner, server: Server | None = None) -> TextScores:
        """Score `texts`. `runner` runs the models, and `server` hosts the preprocessor's LLM."""
        if not texts:
            return TextScores(np.zeros(0), np.zeros(0, bool))
        is_blank = np.array([not text.strip() for text in texts])
        if self.preprocessor:
            texts = self.preprocessor.apply(texts, runner, server)
        is_unlike_training = None
        if isinstance(self.scorer, LegacyScorer):
            logits = self.scorer.compute_logits(texts, runner)
        else:
            logits, is_unlike_training = self.scorer.score_texts(texts, runner)
            logits[is_blank] = 0  # no evidence, so the probability is the prevalence
            is_unlike_training |= is_blank
        return TextScores(expit(logits + logit(self.prevalence)).round(6), is_unlike_training)

    def write(self, directory: Path) -> None:
        """Write the weights and the settings into `directory`."""
        checkpoint = self.extractor.checkpoint
        encoder = self.extractor.encoder
        if isinstance(self.scorer, LegacyScorer):
            tensors = self.scorer.tensors
            version_fields: Json = {"format": LAST_LEGACY_FORMAT, "lexicon_length": self.scorer.bag_norm}
        else:
            tensors = self.scorer.head.to_tensors()
            version_fields = {"format": MODEL_FORMAT} | ({"pooling": encoder.pooling} if encoder else {})
        weights = save(tensors)
        settings = _Settings(
            **version_fields,
            encoder=checkpoint.name,
            revision=checkpoint.revision,
            max_tokens=encoder.max_tokens if encoder else None,
            prevalence=self.prevalence,
            threshold=self.threshold,
            front=self.preprocessor.to_json() if self.preprocessor else None,
            weights_sha256=hashlib.sha256(weights).hexdigest(),
            encoder_fingerprint=checkpoint.fingerprint if checkpoint.is_directory else None,
            training_fingerprint=self.training_fingerprint,
            text_columns=self.text_columns,
        )
        (directory / WEIGHTS_FILE).write_bytes(weights)
        write_json(directory / SETTINGS_FILE, settings.model_dump(mode="json", exclude_unset=True))

    @classmethod
    def read(cls, directory: Path, encoder_directory: str | None = None) -> "SavedModel":
        """Open the model in `directory`. `encoder_directory` is the new location of its local encoder."""
        record = read_versioned_json(directory / SETTINGS_FILE, MODEL_FORMAT, _HINT)
        try:
            settings = _Settings.model_validate(record)
            weights = (directory / WEIGHTS_FILE).read_bytes()
            if hashlib.sha256(weights).hexdigest() != settings.weights_sha256:
                raise ValueError(f"{WEIGHTS_FILE} does not match its checksum")
            return cls(
                _create_scorer(settings, load(weights), _locate_encoder(settings, encoder_directory)),
                settings.prevalence,
                settings.threshold,
                RewritePreprocessor.from_json(settings.front) if settings.front else None,
                settings.training_fingerprint,
                settings.text_columns,
            )
        except InputError:
            raise
        except (OSError, KeyError, ValueError, TypeError, SafetensorError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"The model directory {directory} is damaged ({cause}).\n{_HINT}") from error


def _locate_encoder(settings: _Settings, encoder_directory: str | None) -> Checkpoint:
    # Local encoders are stored as absolute paths, possibly those of another operating system.
    is_local = settings.encoder.startswith("/") or "\\" in settings.encoder
    if not is_local:
        if encoder_directory:
            raise InputError(
                f"--encoder names a local encoder that has moved, but this model uses {settings.encoder}"
                " from the Hugging Face Hub. Remove --encoder."
            )
        return Checkpoint(settings.encoder, settings.revision)
    path = Path(encoder_directory or settings.encoder).resolve()
    if not path.is_dir():
        raise InputError(
            f"The model's encoder is not in {path}.\n"
            "If it has moved, restore it there, or give its new directory to predict with --encoder."
        )
    checkpoint = Checkpoint(str(path))
    if settings.encoder_fingerprint and settings.encoder_fingerprint != checkpoint.fingerprint:
        raise InputError(
            f"The encoder in {path} has changed since the model was trained, so its scores would be wrong.\n"
            "Restore it, give predict a copy of the original with --encoder, or run harden again."
        )
    if not settings.encoder_fingerprint and settings.revision != checkpoint.revision:
        logger.warning(
            "The files in %s have other sizes or times than in training. If their content changed, the scores"
            " are wrong: this model's format has no checksum of them.",
            path,
        )
    return checkpoint


def _create_scorer(
    settings: _Settings, tensors: dict[str, Floats], checkpoint: Checkpoint
) -> LinearScorer | LegacyScorer:
    encoder = (
        Embed(checkpoint, settings.max_tokens, pooling=settings.pooling) if settings.max_tokens else None
    )
    if encoder and settings.format <= LAST_LEGACY_FORMAT:
        return LegacyScorer(encoder, tensors, settings.lexicon_length)
    return LinearScorer(FeatureExtractor(checkpoint, encoder), LinearHead.from_tensors(tensors))
