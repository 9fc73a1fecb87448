"""A zero-shot LLM as a detector."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unshortcut.core.errors import InputError
from unshortcut.core.split import Split
from unshortcut.core.step import Runner
from unshortcut.core.text import truncate_text
from unshortcut.detectors.base import DETECTORS, Detector, DetectorContext, EpochCallback, Examples, Predictor
from unshortcut.models.llm import Llm
from unshortcut.models.prompt import Completion, Prompt
from unshortcut.perturbations.rewriting.replies import strip_thinking

JUDGE_CHECKPOINTS = {
    "mistral": "mistralai/Mistral-7B-Instruct-v0.3",
    "llama": "meta-llama/Llama-3.1-8B-Instruct",
}
PROMPT = Prompt(
    "verdicts",
    instruction="Claim:",
    system="You judge whether claims are true. Answer with one word: True or False.",
    output_length_ratio=0,
    base_output_tokens=4,
    choices=("True", "False"),
)
# Small models follow an instruction best at the end of the input.
QUESTION = "\nAnswer True or False."
#: If True and False together are less likely than this, the probabilities belong to another token.
MIN_CHOICE_PROBABILITY = 0.2
_VERDICT = re.compile(r"\b(not )?(true|false|untrue)\b", re.IGNORECASE)


def parse_verdict(completion: Completion) -> float:
    """Return P(fake) from `completion`: 0 or 1 without token probabilities, and NaN without a verdict."""
    matches = _VERDICT.findall(strip_thinking(completion["text"]))
    verdicts = {(word.lower() == "true") == bool(negation) for negation, word in matches}
    if len(verdicts) != 1:
        return math.nan
    probabilities = completion["odds"]
    if probabilities and sum(probabilities) > MIN_CHOICE_PROBABILITY:
        return probabilities[1] / sum(probabilities)
    return float(verdicts.pop())


@dataclass(frozen=True)
class LlmJudge(Detector):
    """Asks `llm` whether the first `max_words` words of each text are true."""

    llm: Llm
    max_words: int

    fits_per_batch = 100

    def get_cache_config(self) -> None:
        """Disable caching of fits: there is no training, and the completions are cached."""

    def build_inputs(self, texts: Sequence[str]) -> list[str]:
        """Return what is sent to the LLM with `PROMPT` for each of `texts`."""
        return [truncate_text(text, self.max_words) + QUESTION for text in texts]

    def extract_features(self, texts: Sequence[str], runner: Runner) -> list[float]:
        completions = runner.run(self.llm.create_step(PROMPT), self.build_inputs(texts))
        return [parse_verdict(completion) for completion in completions]

    def build_examples(self, splits: Sequence[Split], runner: Runner) -> list[tuple[Examples, Examples]]:
        empty = Examples([], np.zeros(0, int))
        return [(empty, empty)] * len(splits)

    def fit(
        self, train: Examples, validation: Examples, seed: int, on_epoch_end: EpochCallback | None = None
    ) -> Predictor:
        return np.array  # the features are the predictions


@DETECTORS.register("llm", *JUDGE_CHECKPOINTS)
def create_judge(context: DetectorContext) -> LlmJudge:
    """Return the judge that `context` names: one of the paper's checkpoints, or the LLM of `--llm`."""
    llm = Llm(JUDGE_CHECKPOINTS[context.name]) if context.name in JUDGE_CHECKPOINTS else context.llm
    if llm is None:
        raise InputError("The detector llm needs an LLM. Remove --llm none.")
    return LlmJudge(llm, max_words=context.preset.max_tokens // 2)
