"""The interface of a trained detector that `stress` tests."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from unshortcut.core.errors import ModelError, UnshortcutError
from unshortcut.core.step import Runner, Step
from unshortcut.core.types import Floats
from unshortcut.detectors.adapters.decoding import Output
from unshortcut.detectors.adapters.outputs import OutputParser, Scores

BATCH_SIZE = 32
PROBE_TEXT_COUNT = 3
WORDS_PER_TOKEN = 0.75

#: Returns one decoded output for each text.
Query = Callable[[Sequence[str]], list[Output]]


@dataclass(frozen=True)
class FittedDetector:
    """A trained detector in any supported form.

    Args:
        name: The name in reports. It contains no credentials.
        query: Returns the detector's outputs for a list of texts.
        parser: Converts those outputs to P(fake).
        is_live: Whether it can score any text, unlike a score file.
        can_score: Returns whether it has a score for a text.
        max_words: The approximate number of words that it reads from a text, if known.
        training_fingerprint: The fingerprint of its training dataset, if `harden` trained it.
        destination: The URL that receives the texts, if any.
    """

    name: str
    query: Query
    parser: OutputParser
    is_live: bool = True
    can_score: Callable[[str], bool] = lambda _text: True
    max_words: int | None = None
    training_fingerprint: str | None = None
    destination: str | None = None

    def predict(self, texts: Sequence[str]) -> Scores:
        """Return P(fake) for `texts`, and the threshold at which the detector predicts fake."""
        return self.parser.parse(self.query(texts))

    def predict_proba(self, texts: Sequence[str]) -> Floats:
        """Return P(fake) for each of `texts`, and NaN where the detector abstains."""
        return self.predict(texts).p_fake

    def check_responds(self, texts: Sequence[str]) -> None:
        """Score the first of `texts`, so that a broken detector fails before any text is rewritten."""
        if self.is_live:
            self.parser.check_sample(self.query(texts[:PROBE_TEXT_COUNT]))


def estimate_word_limit(max_tokens: int) -> int:
    """Return about how many words of English news fit in `max_tokens` subword tokens."""
    return int(max_tokens * WORDS_PER_TOKEN)


@dataclass(frozen=True)
class QueryStep(Step[str, Output]):
    """Calls `query`, the user's detector called `name`, in batches."""

    name: str
    query: Query

    @property
    def title(self) -> str:
        return f"Scoring with {self.name}"

    @property
    def batch_size(self) -> int:
        return BATCH_SIZE

    def get_cache_config(self) -> None:
        """Disable caching, because a deployed detector can change without notice."""

    def __call__(self, batch: Sequence[str]) -> list[Output]:
        try:
            return self.query(batch)
        except UnshortcutError:
            raise
        except Exception as error:
            message = " ".join(str(error).split())
            raise ModelError(
                f"The detector {self.name} failed: {type(error).__name__}: {message:.300}\n"
                "It receives a list of texts, and must return a score for each."
            ) from error


def batch_queries(name: str, query: Query, runner: Runner) -> Query:
    """Return `query` with batching and progress from `runner`, and errors attributed to `name`."""
    return lambda texts: runner.run(QueryStep(name, query), texts)
