"""A Hugging Face chat model in this process."""

from collections.abc import Sequence
from dataclasses import dataclass

from unshortcut.core.step import Step
from unshortcut.core.types import Json
from unshortcut.models.backends.base import BACKENDS, GenerationBackend
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.precision import Precision, select_precision, uses_cuda
from unshortcut.models.prompt import Completion, Prompt


def get_generation_batch_size(precision: Precision) -> int:
    """Return how many texts to generate in `precision` between two commits to the cache."""
    return 4096 if uses_cuda(precision) else 64


@dataclass(frozen=True)
class LocalChatStep(Step[str, Completion]):
    """Applies `prompt` to each text with the chat model `checkpoint` in `precision`, by greedy decoding."""

    checkpoint: Checkpoint
    prompt: Prompt
    precision: Precision

    @property
    def title(self) -> str:
        return f"Writing {self.prompt.name} with {self.checkpoint.short_name}"

    @property
    def batch_size(self) -> int:
        return get_generation_batch_size(self.precision)

    def get_cache_config(self) -> Json:
        config = {"prompt": self.prompt.to_json(), "decoding": "greedy", "precision": self.precision}
        return config | self.checkpoint.get_cache_config()

    def __call__(self, batch: Sequence[str]) -> list[Completion]:
        from unshortcut.models.runtime.generation import generate

        return generate(self.checkpoint, self.precision, self.prompt, batch)


@BACKENDS.register("local")
class LocalBackend(GenerationBackend):
    """Runs the Hugging Face name or directory `model` in this process."""

    def create_step(self, prompt: Prompt) -> LocalChatStep:
        return LocalChatStep(Checkpoint(self.model), prompt, select_precision("generate"))

    def get_cache_config(self) -> dict[str, str]:
        return Checkpoint(self.model).get_cache_config()
