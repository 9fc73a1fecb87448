"""Adapts a Python function or a model object from a common library."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

from unshortcut.core.errors import InputError
from unshortcut.core.step import Runner
from unshortcut.detectors.adapters.decoding import Output, decode_batch, parse_label
from unshortcut.detectors.adapters.fitted import FittedDetector, Query, batch_queries
from unshortcut.detectors.adapters.outputs import DEFAULT_THRESHOLD, OutputParser

logger = logging.getLogger(__name__)

CLASS_ATTRIBUTES = ("classes_", "id2label", "labels", "classes", "class_names")
THRESHOLD_ATTRIBUTES = ("threshold_", "best_threshold_", "threshold", "decision_threshold")


def adapt_object(name: str, model: Any, fake_labels: Sequence[str], runner: Runner) -> FittedDetector:
    """Return `model` as a detector called `name`, whose classes `fake_labels` are fake, run by `runner`."""
    query = create_query(model)
    if hasattr(model, "predict_proba") and hasattr(model, "predict"):
        query = _add_decisions(query, model)
    hardened_model = getattr(model, "model_", None)  # set in a fitted HardenedDetector
    return FittedDetector(
        name,
        batch_queries(name, query, runner),
        create_parser(model, fake_labels),
        max_words=getattr(hardened_model, "max_words", None),
        training_fingerprint=getattr(hardened_model, "training_fingerprint", None),
    )


def create_parser(model: Any, fake_labels: Sequence[str] = ()) -> OutputParser:
    """Return a parser with the classes and threshold of `model`. `fake_labels` names the fake classes."""
    return OutputParser(fake_labels, _get_classes(model), _get_threshold(model))


def create_query(model: Any) -> Query:
    """Return a function that calls `model` on a list of texts and decodes its outputs."""
    predict = _select_prediction_method(model)
    return lambda texts: decode_batch(predict(list(texts)), len(texts))


def _select_prediction_method(model: Any) -> Callable[[list[str]], Any]:
    method: Callable[[list[str]], Any] | None
    if hasattr(model, "predict_proba"):
        method = model.predict_proba
    elif getattr(model, "task", None) in ("text-classification", "sentiment-analysis"):  # transformers
        return lambda texts: model(texts, top_k=None, truncation=True)
    elif hasattr(model, "pipe_names"):  # spaCy
        return lambda texts: list(model.pipe(texts))
    elif hasattr(model, "get_labels") and hasattr(model, "get_word_vector"):  # fastText
        return lambda texts: [_predict_with_fasttext(model, text) for text in texts]
    else:
        method = model if callable(model) else getattr(model, "predict", None)
    if method is None:
        raise InputError(
            "A detector must be a function of a list of texts, or have predict_proba or predict;"
            f" this is a {type(model).__name__}."
        )
    return method


def _predict_with_fasttext(model: Any, text: str) -> Any:
    """Return a (probability, label) pair for every class.

    With NumPy 2, `model.predict` raises for one text, and repeats the top probability for a list of texts.
    """
    line = text.replace("\n", " ") + "\n"
    return model.f.predict(line, -1, 0.0, "strict")


def _add_decisions(query: Query, model: Any) -> Query:
    """Attach the labels of `model.predict`, which reveal its threshold however that is stored."""

    def query_with_decisions(texts: Sequence[str]) -> list[Output]:
        outputs = query(texts)
        try:
            labels = [parse_label(label) for label in model.predict(list(texts))]
            return [replace(output, decision=label) for output, label in zip(outputs, labels, strict=True)]
        except Exception as error:  # `predict` is optional, and may have another signature
            logger.debug("Ignoring the detector's predict method: %s", type(error).__name__)
            return outputs

    return query_with_decisions


def _get_classes(model: Any) -> list[Any]:
    owners = [model, getattr(model, "config", None)]
    for attribute in CLASS_ATTRIBUTES:
        for owner in owners:
            classes = getattr(owner, attribute, None)
            if isinstance(classes, Mapping) and attribute == "id2label":
                classes = [classes[index] for index in sorted(classes, key=int)]
            if hasattr(classes, "tolist"):
                classes = classes.tolist()  # type: ignore[union-attr]
            # `labels` may hold the training labels instead, in which case values repeat.
            if isinstance(classes, list | tuple) and classes and len(set(map(str, classes))) == len(classes):
                return list(classes)
    return []


def _get_threshold(model: Any) -> float:
    for attribute in THRESHOLD_ATTRIBUTES:
        threshold = getattr(model, attribute, None)
        if isinstance(threshold, Real) and 0 < float(threshold) < 1:
            return float(threshold)
    return DEFAULT_THRESHOLD
