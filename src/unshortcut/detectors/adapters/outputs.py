"""Computes P(fake) from a detector's decoded outputs, or refuses if they do not determine it."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np

from unshortcut.core.errors import InputError
from unshortcut.core.labels import get_label_class
from unshortcut.core.types import Bools, Floats
from unshortcut.detectors.adapters.decoding import SUM_TOLERANCE, Label, Output, parse_label

DEFAULT_THRESHOLD = 0.5
MAX_LISTED_CLASSES = 8
_RANGE_TOLERANCE = 1e-4  # fastText reports 1.00001 for a certain class
_ALL_SCORES_HINT = "Return every class's probability (top_k=None in a pipeline), or the label alone."


class Scores(NamedTuple):
    """P(fake) for each text, with NaN for an abstention, and the detector's decision threshold."""

    p_fake: Floats
    threshold: float


@dataclass(frozen=True)
class OutputParser:
    """Interprets all outputs of one detector together, since one batch may not show every class.

    Args:
        fake_labels: The values of `--detector-fake`: class names, or indices from 0.
        classes: The class names that the detector declares, in the order of its outputs.
        threshold: The decision threshold, unless the outputs' own decisions contradict it.
        is_multi_label: Whether the classes are known to overlap. Scores that sum above 1 imply it.
    """

    fake_labels: Sequence[str] = ()
    classes: Sequence[Any] = ()
    threshold: float = DEFAULT_THRESHOLD
    is_multi_label: bool = False

    def parse(self, outputs: Sequence[Output]) -> Scores:
        """Return the scores of `outputs`. Raises InputError if they do not determine P(fake)."""
        outputs = self._name_classes(outputs)
        _check_range(outputs)
        p_fake = np.array([math.nan if output.score is None else output.score for output in outputs])
        has_bare_score = any(output.score is not None and not output.is_p_fake for output in outputs)
        if has_bare_score and self._is_score_inverted():
            p_fake = 1 - p_fake
        rows = [index for index, output in enumerate(outputs) if output.class_scores]
        if rows:
            class_scores = [outputs[row].class_scores for row in rows]
            _check_scores_differ(class_scores)
            observed = list(dict.fromkeys(name for scores in class_scores for name in scores))
            fake_classes = self._select_fake_classes(observed, max(map(len, class_scores)) > 1)
            if _has_low_confidence(class_scores, observed):
                return self._parse_as_fake_probabilities(outputs, observed, fake_classes)
            classes = {*self._declared, *observed, *fake_classes}
            p_fake[rows] = _sum_fake_classes(class_scores, classes, fake_classes, self.is_multi_label)
            if len(classes) > 2:  # the likeliest class does not imply a threshold on the sum
                return Scores(p_fake.clip(0, 1), self.threshold)
        p_fake = p_fake.clip(0, 1)
        return Scores(p_fake, self._infer_threshold(p_fake, outputs))

    def check_sample(self, outputs: Sequence[Output]) -> None:
        """Raise InputError for a fault in `outputs` that the outputs for more texts could not resolve."""
        named = self._name_classes(outputs)
        _check_range(named)
        # A few top labels do not show which classes exist.
        self.parse([replace(output, vector=()) for output in named if len(output.class_scores) != 1])

    def check_classes(self) -> None:
        """Raise InputError if the declared classes do not say which of them are fake."""
        if len(self._declared) > 1:
            self._select_fake_classes([], is_complete=True)

    @property
    def _declared(self) -> list[Label]:
        return [self._name_boolean(parse_label(name)) for name in self.classes]

    @property
    def _requested(self) -> list[Label]:
        return [parse_label(label) for label in self.fake_labels]

    def _name_boolean(self, label: Label) -> str:
        """A boolean counts as 0 or 1, because the word "true" would mean real."""
        if isinstance(label, str):
            return label
        if {"true", "false"} & set(self._requested):
            return str(label).lower()
        return str(int(label))

    def _name_classes(self, outputs: Sequence[Output]) -> list[Output]:
        """Convert vectors to class scores, and replace class indices with the declared names."""
        declared = self._declared
        names: dict[Label, Label] = {str(index): name for index, name in enumerate(declared)}
        if names.keys() & set(declared):  # the classes are numbers themselves
            names = {}
        names |= {
            value: names.get(self._name_boolean(value), self._name_boolean(value)) for value in (False, True)
        }
        named = []
        for output in _expand_vectors(outputs, declared, self.is_multi_label):
            scores = {names.get(label, label): score for label, score in output.class_scores.items()}
            decision = None if output.decision is None else names.get(output.decision, output.decision)
            named.append(replace(output, class_scores=scores, decision=decision))
        return named

    def _is_score_inverted(self) -> bool:
        """Return whether a probability without a class is P(real)."""
        declared = self._declared
        if len(declared) == 1 and get_label_class(str(declared[0])) == 0:
            return declared[0] not in self._requested
        if self._requested == ["0"]:
            return True
        if len(declared) > 1 and self._select_fake_classes([], is_complete=True) != {declared[-1]}:
            raise InputError(
                f"The detector returns one score for the classes {_format_classes(declared)}, so its class"
                " is unknown.\nReturn every class's probability, or {'p_fake': score}."
            )
        return False

    def _select_fake_classes(self, observed: Sequence[Label], is_complete: bool) -> set[Label]:
        """`is_complete` says that `observed` comes from rows that list several classes."""
        classes = list(dict.fromkeys([*self._declared, *observed]))
        if not self.fake_labels:
            return _infer_fake_classes(classes)
        is_complete = is_complete or len(self._declared) > 1
        selected = {_match_class(label, classes, is_complete) for label in self._requested}
        if len(classes) > 1 and selected.isdisjoint(classes):
            raise _create_unknown_class_error(self.fake_labels[0], classes)
        if len(classes) > 1 and selected.issuperset(classes):
            raise InputError(f"--detector-fake names every class: {_format_classes(classes)}.")
        return selected

    def _parse_as_fake_probabilities(
        self, outputs: Sequence[Output], observed: Sequence[Label], fake_classes: set[Label]
    ) -> Scores:
        """Read the scores beside labels as P(fake), which requires a threshold that gives those labels."""
        entries = [next(iter(output.class_scores.items()), (None, math.nan)) for output in outputs]
        p_fake = np.array([score for _, score in entries]).clip(0, 1)
        is_fake = np.array([label in fake_classes for label, _ in entries])
        answered = ~np.isnan(p_fake)
        threshold = _find_separating_threshold(p_fake[answered], is_fake[answered], self.threshold)
        if threshold is None or len({*observed, *self._declared}) > 2:
            raise InputError(
                f"The detector gives a label the score {np.nanmin(p_fake):.3g}, so that is not the likelier"
                f" of two classes and P(fake) is unknown.\n{_ALL_SCORES_HINT} Name a P(fake) p_fake."
            )
        return Scores(p_fake, threshold)

    def _infer_threshold(self, p_fake: Floats, outputs: Sequence[Output]) -> float:
        decisions = {
            row: output.decision
            for row, output in enumerate(outputs)
            if output.decision is not None and not math.isnan(p_fake[row])
        }
        try:
            fake_classes = self._select_fake_classes(list(dict.fromkeys(decisions.values())), False)
        except InputError:  # the probabilities are valid without the decisions
            return self.threshold
        is_fake = np.array([decision in fake_classes for decision in decisions.values()], dtype=bool)
        threshold = _find_separating_threshold(p_fake[list(decisions)], is_fake, self.threshold)
        return self.threshold if threshold is None else threshold


def _find_separating_threshold(p_fake: Floats, is_fake: Bools, preferred: float) -> float | None:
    """Return a threshold that reproduces `is_fake`: `preferred` if it does, and None if none does."""
    highest_real = p_fake[~is_fake].max(initial=-math.inf)
    lowest_fake = p_fake[is_fake].min(initial=math.inf)
    if highest_real < preferred <= lowest_fake:
        return preferred
    if highest_real >= lowest_fake:
        return None
    return float(max(highest_real, 0) + min(lowest_fake, 1)) / 2


def _expand_vectors(
    outputs: Sequence[Output], declared: Sequence[Label], is_multi_label: bool
) -> list[Output]:
    vectors = [output.vector for output in outputs if output.vector and not np.isnan(output.vector).any()]
    widths = {len(vector) for vector in vectors}
    if len(widths) > 1:
        raise InputError(
            f"The detector returns {min(widths)} scores for one text and {max(widths)} for another."
        )
    label_column = _find_label_column(np.array(vectors)) if vectors and not is_multi_label else None
    if vectors and label_column is None:
        _check_vectors(np.array(vectors), declared)
    expanded = []
    for output in outputs:
        vector = output.vector
        if not vector:
            expanded.append(output)
        elif np.isnan(vector).any():
            expanded.append(Output())
        elif label_column is None:
            names = declared or [str(index) for index in range(len(vector))]
            expanded.append(replace(output, class_scores=dict(zip(names, vector, strict=True))))
        else:
            expanded.append(Output(class_scores={str(int(vector[label_column])): vector[1 - label_column]}))
    return expanded


def _is_normalized(matrix: Floats) -> bool:
    return bool(np.allclose(matrix.sum(axis=1), 1, atol=SUM_TOLERANCE))


def _find_label_column(matrix: Floats) -> int | None:
    """Return the column of class indices if the rows of `matrix` are (index, confidence) pairs."""
    if matrix.shape[1] != 2 or _is_normalized(matrix):
        return None
    columns = np.flatnonzero((matrix == matrix.round()).all(axis=0))
    return int(columns[0]) if len(columns) else None


def _check_vectors(matrix: Floats, declared: Sequence[Label]) -> None:
    if declared and len(declared) != matrix.shape[1]:
        raise InputError(
            f"The detector returns {matrix.shape[1]} scores for each text, but names {len(declared)} classes."
        )
    if not declared and not _is_normalized(matrix):
        raise InputError(
            "The detector's unnamed scores do not sum to 1 for each text.\n"
            "Return class probabilities (apply softmax to logits), or a {label: probability} dict."
        )


def _check_range(outputs: Sequence[Output]) -> None:
    scores = [output.score for output in outputs if output.score is not None]
    scores += [score for output in outputs for score in output.class_scores.values()]
    if scores and (min(scores) < -_RANGE_TOLERANCE or max(scores) > 1 + _RANGE_TOLERANCE):
        raise InputError(
            f"The detector's scores range from {min(scores):.3g} to {max(scores):.3g}."
            " Return probabilities, from 0 to 1."
        )


def _check_scores_differ(class_scores: Sequence[dict[Label, float]]) -> None:
    """fastText's batch prediction with NumPy 2 repeats the top probability for every class."""
    is_repeated = all(len(set(scores.values())) == 1 for scores in class_scores)
    if is_repeated and any(sum(scores.values()) > 1 + SUM_TOLERANCE for scores in class_scores):
        raise InputError(
            "The detector gives every class of a text the same score, so P(fake) is unknown.\n"
            "If it uses fastText, pass the model object itself, or predict with k=1."
        )


def _has_low_confidence(class_scores: Sequence[dict[Label, float]], observed: Sequence[Label]) -> bool:
    """Return whether each row has one label, and some score is too low for the likelier of two classes."""
    if len(observed) < 2 or any(len(scores) > 1 for scores in class_scores):
        return False
    return any(score < 0.5 for scores in class_scores for score in scores.values())


def _sum_fake_classes(
    class_scores: Sequence[dict[Label, float]],
    classes: set[Label],
    fake_classes: set[Label],
    is_multi_label: bool,
) -> list[float]:
    # The probabilities of a multi-label detector overlap, so their sum is not a probability.
    is_multi_label |= any(sum(scores.values()) > 1 + SUM_TOLERANCE for scores in class_scores)
    p_fake = []
    for scores in class_scores:
        listed = [score for name, score in scores.items() if name in fake_classes]
        is_exhaustive = not is_multi_label and sum(scores.values()) >= 1 - SUM_TOLERANCE
        if fake_classes and fake_classes <= scores.keys():
            p_fake.append(max(listed) if is_multi_label else sum(listed))
        elif not is_multi_label and classes - fake_classes <= scores.keys():
            p_fake.append(1 - sum(scores.values()) + sum(listed))
        elif is_exhaustive:
            p_fake.append(sum(listed))
        else:
            raise InputError(
                f"The detector scores only {len(scores)} of its classes ({_format_classes(classes)}) for a"
                f" text, which does not determine P(fake).\n{_ALL_SCORES_HINT}"
            )
    return p_fake


def _infer_fake_classes(classes: Sequence[Label]) -> set[Label]:
    meanings = [{"0": 0, "1": 1}.get(str(name), get_label_class(str(name))) for name in classes]
    is_binary_with_fake_word = len(classes) == 2 and meanings.count(1) == 1 and "1" not in classes
    if None in meanings and not is_binary_with_fake_word:
        raise InputError(
            f"The detector's classes are {_format_classes(classes)}."
            " Name each fake class with --detector-fake."
        )
    return {name for name, meaning in zip(classes, meanings, strict=True) if meaning == 1}


def _match_class(label: Label, classes: Sequence[Label], is_complete: bool) -> Label:
    """Return the class that `label` names. Unless `classes` is complete, it may be one not yet predicted."""
    if label in classes:
        return label
    if f"label_{label}" in classes:
        return f"label_{label}"
    if is_complete and str(label).isdecimal() and int(label) < len(classes):
        return classes[int(label)]
    is_numbered = str(label)[-1:].isdecimal()  # label_2 is no misspelling of label_1
    is_misspelt = not is_numbered and get_close_matches(str(label), map(str, classes), n=1, cutoff=0.8)
    if is_complete or (is_misspelt and len(classes) > 1):
        raise _create_unknown_class_error(label, classes)
    return label


def _create_unknown_class_error(label: Label, classes: Sequence[Label]) -> InputError:
    return InputError(
        f"--detector-fake {label} is not one of the detector's classes: {_format_classes(classes)}."
    )


def _format_classes(classes: Collection[Label]) -> str:
    ordered = sorted(classes, key=str) if isinstance(classes, set) else list(classes)
    names = [f"{name!s:.40}" for name in ordered[:MAX_LISTED_CLASSES]]
    return ", ".join(names if len(ordered) <= MAX_LISTED_CLASSES else [*names, "…"])
