"""Steps that need one forward pass per text: embeddings, class probabilities and perplexity."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from unshortcut.core.step import Step
from unshortcut.core.types import Floats, Json
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.pooling import MEAN_POOLING, Pooling, read_pooling
from unshortcut.models.precision import Precision, select_precision, uses_cuda

if TYPE_CHECKING:
    from unshortcut.models.runtime.reducers import OutputReducer

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MPNET = "sentence-transformers/all-mpnet-base-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CHARACTERS_PER_TOKEN = 5

Activation = Literal["softmax", "sigmoid", "none"]


@dataclass(frozen=True)
class InferenceStep(Step[Any, Floats]):
    """Applies a frozen model to each text.

    Args:
        checkpoint: The model.
        max_tokens: The number of tokens to which a text is truncated, unless the model accepts fewer.
        precision: The dtype. Default: the fastest for the hardware.
    """

    checkpoint: Checkpoint
    max_tokens: int = 256
    precision: Precision = field(default_factory=lambda: select_precision("encode"))

    title_verb: ClassVar[str] = "Encoding"
    model_class_name: ClassVar[str] = "AutoModel"
    #: Identifies the output in cache keys, and cannot change.
    output_name: ClassVar[str]

    @property
    def title(self) -> str:
        return f"{self.title_verb} with {self.checkpoint.short_name}"

    @property
    def batch_size(self) -> int:
        if uses_cuda(self.precision):
            return 8192
        return 512 if self.max_tokens <= 128 else 256

    def get_cache_config(self) -> Json:
        config = {"read": self.output_name, "tokens": self.max_tokens, "precision": self.precision}
        return config | self.checkpoint.get_cache_config()

    def estimate_cost(self, item: Any) -> int:
        return min(super().estimate_cost(item), CHARACTERS_PER_TOKEN * self.max_tokens)

    def load_model(self) -> Any:
        """Return the transformers model, which is shared within the process and must not be modified."""
        from unshortcut.models.runtime import loading

        return loading.load_model(self.model_class_name, self.checkpoint, self.precision)

    def load_tokenizer(self) -> Any:
        """Return the model's tokenizer."""
        from unshortcut.models.runtime import loading

        return loading.load_tokenizer(self.checkpoint)

    def get_token_limit(self) -> int:
        """Return how many tokens of a text the model reads, including special tokens. Loads the model."""
        from unshortcut.models.runtime import loading

        return min(self.max_tokens, loading.get_max_input_tokens(self.load_model(), self.load_tokenizer()))

    def __call__(self, batch: Sequence[Any]) -> list[Floats]:
        from unshortcut.models.runtime import forward

        token_columns = forward.tokenize_items(self.load_tokenizer(), batch, self.get_token_limit())
        return forward.run_model(
            self.load_model(), self.load_tokenizer(), token_columns, self._create_reducer(), self.precision
        )

    @abstractmethod
    def _create_reducer(self) -> "OutputReducer": ...


@dataclass(frozen=True)
class Embed(InferenceStep):
    """One vector per text, from the last layer by `pooling`. See also `create_sentence_encoder`."""

    pooling: Pooling = MEAN_POOLING

    output_name = "mean_state"

    def get_cache_config(self) -> Json:
        config = super().get_cache_config()
        if self.pooling != MEAN_POOLING:
            config["pooling"] = self.pooling.model_dump()
        return config

    def __call__(self, batch: Sequence[str]) -> list[Floats]:
        return super().__call__([self.pooling.prompt + text for text in batch])

    def _create_reducer(self) -> "OutputReducer":
        from unshortcut.models.runtime import reducers

        skipped_count = 0
        if not self.pooling.include_prompt:
            skipped_count = reducers.count_prompt_tokens(self.load_tokenizer(), self.pooling.prompt)
        return partial(reducers.pool_token_states, modes=self.pooling.modes, skipped_count=skipped_count)


def create_sentence_encoder(checkpoint: Checkpoint, max_tokens: int = 256) -> Embed:
    """Return a step that embeds `max_tokens` of each text, with the pooling and prompt of `checkpoint`."""
    return Embed(checkpoint, max_tokens, pooling=read_pooling(checkpoint))


class EmbedFirst(InferenceStep):
    """The last layer's state of the first token."""

    output_name = "first_state"

    def _create_reducer(self) -> "OutputReducer":
        from unshortcut.models.runtime import reducers

        return partial(reducers.pool_token_states, modes=("cls",))


class EmbedTokens(InferenceStep):
    """The last layer's states as a float16 array of shape (token, hidden)."""

    output_name = "token_states"

    def _create_reducer(self) -> "OutputReducer":
        from unshortcut.models.runtime import reducers

        return reducers.compute_token_states


class Classify(InferenceStep):
    """The class scores of a text or a pair of texts, as transformers' pipeline computes them."""

    title_verb = "Classifying"
    model_class_name = "AutoModelForSequenceClassification"
    output_name = "class_probabilities"

    @property
    def labels(self) -> list[str]:
        """The class names, in the order of the scores."""
        config = self.checkpoint.config
        if names := config.get("id2label"):
            return [names[str(index)] for index in range(len(names))]
        return [f"LABEL_{index}" for index in range(config.get("num_labels", 2))]

    @property
    def activation(self) -> Activation:
        """The function applied to the logits. Only "softmax" gives scores that sum to 1."""
        problem_type = self.checkpoint.config.get("problem_type")
        if problem_type == "regression":
            return "none"
        if problem_type == "multi_label_classification" or len(self.labels) == 1:
            return "sigmoid"
        return "softmax"

    def get_cache_config(self) -> Json:
        config = super().get_cache_config()
        # Releases up to 0.4.2 stored softmax scores for every head.
        if self.activation != "softmax":
            config["activation"] = self.activation
        return config

    def _create_reducer(self) -> "OutputReducer":
        from unshortcut.models.runtime import reducers

        return partial(reducers.compute_class_scores, activation=self.activation)


class LogPerplexity(InferenceStep):
    """The mean negative log-likelihood of a text's tokens, as an array of shape (1,)."""

    title_verb = "Measuring perplexity"
    model_class_name = "AutoModelForCausalLM"
    output_name = "log_perplexity"

    def __call__(self, batch: Sequence[str]) -> list[Floats]:
        start_token = self.load_tokenizer().bos_token or ""
        return super().__call__([start_token + text for text in batch])

    def _create_reducer(self) -> "OutputReducer":
        from unshortcut.models.runtime import reducers

        return reducers.compute_log_perplexity


def l2_normalize(vectors: Sequence[Floats] | Floats) -> Floats:
    """Return `vectors` in float32, scaled to unit length along the last axis. Zero vectors stay zero."""
    matrix = np.asarray(vectors, dtype=np.float32)
    normalized: Floats = matrix / np.linalg.norm(matrix, axis=-1, keepdims=True).clip(1e-12)
    return normalized
