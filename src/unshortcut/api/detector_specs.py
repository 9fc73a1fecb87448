"""Resolves the value of `--detector` to a `FittedDetector`."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from unshortcut.api.model_scoring import ModelScorer, read_model
from unshortcut.core.errors import InputError
from unshortcut.data.tables import is_table_file
from unshortcut.detectors.adapters.decoding import Output
from unshortcut.detectors.adapters.fitted import FittedDetector
from unshortcut.detectors.adapters.http import adapt_endpoint
from unshortcut.detectors.adapters.huggingface import adapt_classifier
from unshortcut.detectors.adapters.outputs import OutputParser
from unshortcut.detectors.adapters.python_object import adapt_object
from unshortcut.detectors.adapters.score_file import load_score_file
from unshortcut.detectors.references import import_reference, is_reference
from unshortcut.experiments.session import Session
from unshortcut.mitigations.fine_tuning import is_fine_tuned_model
from unshortcut.mitigations.saved import SETTINGS_FILE, WEIGHTS_FILE

PICKLE_EXTENSIONS = (".pkl", ".pickle", ".joblib", ".pt", ".bin")


def resolve_detector(detector: Any, fake_labels: Sequence[str], session: Session) -> FittedDetector:
    """Return the trained detector that `detector` names.

    Args:
        detector: A function, a model object, a URL, a path, a Hugging Face name or `module:object`.
        fake_labels: The detector's fake classes. If empty, they are inferred from the class names.
        session: Provides the runner, and the server of a saved model that rewrites its inputs.
    """
    if not isinstance(detector, str | PathLike):
        name = getattr(detector, "__name__", type(detector).__name__)
        return adapt_object(name, detector, fake_labels, session.runner)
    spec = str(detector)
    path = Path(detector)
    if spec.startswith(("http://", "https://")):
        return adapt_endpoint(spec, fake_labels, session.runner)
    if (path / SETTINGS_FILE).exists() or (path / WEIGHTS_FILE).exists() or is_fine_tuned_model(path):
        if not {label.lower() for label in fake_labels} <= {"fake", "1"}:
            raise InputError(
                f"{spec} is a hardened model, whose fake class is known. Remove --detector-fake."
            )
        return _load_hardened_model(spec, session)
    if path.is_dir():
        return adapt_classifier(spec, fake_labels, session.runner)
    if is_reference(spec):
        return adapt_object(spec, import_reference(spec), fake_labels, session.runner)
    if path.suffix.lower() in PICKLE_EXTENSIONS:
        raise InputError(
            f"{spec} looks like a pickle, which unshortcut never opens."
            " Load it in your own module and pass module:object."
        )
    if path.suffix == ".py" and path.is_file():
        raise InputError(f"Name the function or estimator in {spec} too, as in --detector {spec}:score.")
    if is_table_file(path):
        return load_score_file(path, fake_labels)
    return adapt_classifier(spec, fake_labels, session.runner)


def _load_hardened_model(spec: str, session: Session) -> FittedDetector:
    model = read_model(Path(spec))

    def score_texts(texts: Sequence[str]) -> list[Output]:
        scores = ModelScorer(model, session).predict_proba(texts)
        return [Output(float(score), is_p_fake=True) for score in scores]

    return FittedDetector(
        spec,
        score_texts,
        OutputParser(threshold=model.threshold),
        max_words=model.max_words,
        training_fingerprint=model.training_fingerprint,
    )
