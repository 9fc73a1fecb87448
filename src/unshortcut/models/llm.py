"""The LLM that the user named."""

from dataclasses import dataclass
from typing import Self

from unshortcut.core.errors import InputError
from unshortcut.core.step import Step
from unshortcut.models.backends.base import BACKENDS, GenerationBackend
from unshortcut.models.backends.server import Server
from unshortcut.models.prompt import Completion, Prompt


@dataclass(frozen=True)
class Llm:
    """An LLM and the backend that runs it.

    Args:
        name: A model name, or BACKEND:MODEL for a registered backend.
        server: The server that hosts the model. Without one, the default backend is "local".
    """

    name: str
    server: Server | None = None

    @classmethod
    def from_spec(
        cls, name: str | None, default: str, url: str | None = None, key_variable: str | None = None
    ) -> Self | None:
        """Return the LLM `name`, or `default` if `name` is None, or None if `name` is "none".

        `url` and `key_variable` configure its `Server`.
        """
        if url and name in (None, "none"):
            raise InputError("--llm-url needs the server's model too. Add --llm NAME.")
        if name == "none":
            return None
        return cls(name or default, Server(url, key_variable) if url else None)

    @property
    def backend(self) -> GenerationBackend:
        """The backend that `name` and `server` select."""
        # A server's model names may contain colons, and are passed through unchanged.
        if self.server:
            return BACKENDS.get("openai")(self.name, self.server)
        backend_name, _, model = self.name.partition(":")
        if model and backend_name in BACKENDS:
            return BACKENDS.get(backend_name)(model)
        return BACKENDS.get("local")(self.name)

    def create_step(self, prompt: Prompt) -> Step[str, Completion]:
        """Return the step that applies `prompt` to each text."""
        return self.backend.create_step(prompt)

    def get_cache_config(self) -> dict[str, str]:
        """Return what identifies this LLM in a cache key."""
        return self.backend.get_cache_config()
