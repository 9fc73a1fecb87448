"""The interface and the registry of text generation backends."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from unshortcut.core.registry import Registry
from unshortcut.core.step import Step
from unshortcut.models.backends.server import Server
from unshortcut.models.prompt import Completion, Prompt


@dataclass(frozen=True)
class GenerationBackend(ABC):
    """Runs an LLM.

    Args:
        model: The name of the LLM.
        server: The server that --llm-url names, if any.
    """

    model: str
    server: Server | None = None

    @abstractmethod
    def create_step(self, prompt: Prompt) -> Step[str, Completion]:
        """Return the step that applies `prompt` to each text. Its cache config must cover `prompt`."""

    @abstractmethod
    def get_cache_config(self) -> dict[str, str]:
        """Return what identifies the LLM, with its name under the key "model"."""


BACKENDS: Registry[type[GenerationBackend]] = Registry("backends", "unshortcut.models.backends")
