"""The paper's four indicators: sentiment, style, topic and perplexity."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from unshortcut.core.errors import InputError
from unshortcut.core.resources import load_resource
from unshortcut.core.step import Runner
from unshortcut.core.text import remove_links
from unshortcut.core.types import Floats, Ints
from unshortcut.cues.cue import Cue, create_binned_cue
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.encoders import MINILM, Classify, Embed, InferenceStep, LogPerplexity, l2_normalize

INDICATOR_NAMES = ("sentiment", "style", "topic", "perplexity")
#: A two-class sentiment model's output counts as neutral below this confidence.
MIN_CONFIDENCE = 0.9
#: Real sentences are more often neutral than the evenly split examples are.
CLASS_WEIGHTS = {"neutral": 1.6}
MAX_LOG_PERPLEXITY = 20


@dataclass(frozen=True)
class Indicators:
    """Measures indicators with `runner`.

    Attributes:
        models: A checkpoint by indicator name. The others are learned from the bundled examples.
        max_tokens: The number of tokens that each indicator reads.
        runner: Runs and caches the models.
    """

    models: Mapping[str, str]
    max_tokens: Mapping[str, int]
    runner: Runner

    def __post_init__(self) -> None:
        for name in self.models.keys() - set(INDICATOR_NAMES):
            raise InputError(f"--indicator {name}: choose from {', '.join(INDICATOR_NAMES)}.")

    def create_step(self, name: str) -> InferenceStep:
        """Return the model step of the indicator `name`."""
        checkpoint = Checkpoint(self.models.get(name, MINILM))
        if name == "perplexity":
            return LogPerplexity(checkpoint, self.max_tokens[name])
        if name in self.models:
            return Classify(checkpoint, self.max_tokens[name])
        return Embed(checkpoint, self.max_tokens[name])

    def measure_cue(self, name: str, texts: Sequence[str]) -> Cue:
        """Return the indicator `name` of `texts` as a cue."""
        if name == "perplexity":
            log_perplexities = self._run_model(name, texts)[:, 0]
            return create_binned_cue(name, "indicator", np.exp(log_perplexities.clip(max=MAX_LOG_PERPLEXITY)))
        class_names, probabilities = self.predict_classes(name, texts)
        if name == "sentiment":
            return _create_sentiment_cue(class_names, probabilities)
        return _create_class_cue(name, class_names, probabilities)

    def predict_classes(self, name: str, texts: Sequence[str]) -> tuple[list[str], Floats]:
        """Return the classes of the indicator `name`, and probabilities for `texts` shaped (text, class)."""
        step = self.create_step(name)
        if not isinstance(step, Classify):
            return self._predict_from_examples(name, texts)
        if len(step.labels) < 2:
            raise InputError(
                f"{step.checkpoint.name} has one output. An indicator needs a classifier with two or more."
            )
        return step.labels, self._run_model(name, texts)

    def _predict_from_examples(self, name: str, texts: Sequence[str]) -> tuple[list[str], Floats]:
        from sklearn.linear_model import LogisticRegression

        examples: dict[str, list[str]] = load_resource("indicators")[name]
        sentences = [sentence for class_examples in examples.values() for sentence in class_examples]
        classes = np.repeat(
            range(len(examples)), [len(class_examples) for class_examples in examples.values()]
        )
        weights = {index: CLASS_WEIGHTS.get(class_name, 1.0) for index, class_name in enumerate(examples)}
        model = LogisticRegression(C=10, class_weight=weights)
        model.fit(l2_normalize(self._run_model(name, sentences)), classes)
        return list(examples), model.predict_proba(l2_normalize(self._run_model(name, texts)))

    def _run_model(self, name: str, texts: Sequence[str]) -> Floats:
        return np.stack(self.runner.run(self.create_step(name), [remove_links(text) for text in texts]))


def _create_sentiment_cue(class_names: Sequence[str], probabilities: Floats) -> Cue:
    polarities = _infer_polarities(class_names)[probabilities.argmax(axis=1)]
    if len(class_names) == 2:
        polarities[probabilities.max(axis=1) < MIN_CONFIDENCE] = 0
    return Cue(
        "sentiment",
        "indicator",
        ["negative", "neutral", "positive"],
        polarities + 1,
        is_ordered=True,
        sides=(0, -1, 1),
        side_names=("negative", "positive"),
    )


def _create_class_cue(name: str, class_names: Sequence[str], probabilities: Floats) -> Cue:
    """An intrinsic split sets the first half of `class_names` against the second."""
    half = len(class_names) // 2
    side_names = (class_names[0], class_names[1])
    if len(class_names) > 2:
        side_names = (
            f"{class_names[0]} to {class_names[half - 1]}",
            f"{class_names[half]} to {class_names[-1]}",
        )
    sides = [int(index >= half) for index in range(len(class_names))]
    return Cue(
        name, "indicator", class_names, probabilities.argmax(axis=1), sides=sides, side_names=side_names
    )


def _infer_polarities(class_names: Sequence[str]) -> Ints:
    """Return -1, 0 or 1 for each class: by name, or else in order from negative to positive, as stars are."""
    polarities: Ints = np.array([("pos" in name.lower()) - ("neg" in name.lower()) for name in class_names])
    if not polarities.any():
        polarities = np.sign(2 * np.arange(len(class_names)) - len(class_names) + 1)
    return polarities
