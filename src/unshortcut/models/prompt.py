"""The request to an LLM and its completion, for every backend."""

from dataclasses import dataclass
from typing import Literal, NotRequired, Self, TypedDict

from unshortcut.core.types import Json

FinishReason = Literal["stop", "length", "refused", "too long"]


class Completion(TypedDict):
    """A backend's answer. The key names are stored in the cache and cannot change."""

    text: str
    finish: FinishReason
    #: The probability of each of `Prompt.choices`, if the backend reports it.
    odds: list[float] | None
    #: Present on a failure that a later run should retry. Such a completion is never stored.
    is_transient: NotRequired[bool]


def create_empty_completion(finish_reason: FinishReason) -> Completion:
    """Return a completion without text that ended for `finish_reason`."""
    return Completion(text="", finish=finish_reason, odds=None)


@dataclass(frozen=True)
class Prompt:
    """A task with few-shot examples. The text comes last, so that the prefix can be cached."""

    name: str
    instruction: str
    system: str = ""
    examples: tuple[tuple[str, str], ...] = ()
    #: The output limit is `base_output_tokens + output_length_ratio * input tokens`.
    output_length_ratio: float = 1.5
    base_output_tokens: int = 32
    #: The output may contain only numbers that the input contains.
    preserve_numbers: bool = False
    #: One-word answers whose probabilities are requested.
    choices: tuple[str, ...] = ()

    def get_token_limit(self, input_token_count: int) -> int:
        """Return the maximum number of output tokens for an input of `input_token_count` tokens."""
        return self.base_output_tokens + int(self.output_length_ratio * input_token_count)

    def build_messages(self, text: str, use_system_role: bool = True) -> list[dict[str, str]]:
        """Return the chat messages that apply this prompt to `text`.

        If `use_system_role` is False, the system text opens the first user message.
        """
        messages = []
        for example, answer in self.examples:
            messages.append({"role": "user", "content": f"{self.instruction}\n{example}"})
            messages.append({"role": "assistant", "content": answer})
        messages.append({"role": "user", "content": f"{self.instruction}\n{text}"})
        if self.system and use_system_role:
            messages.insert(0, {"role": "system", "content": self.system})
        elif self.system:
            messages[0]["content"] = f"{self.system}\n\n{messages[0]['content']}"
        return messages

    def to_json(self) -> Json:
        """Serialise for cache keys and `model.json`. Changing a key invalidates users' cached rewrites."""
        return {
            "name": self.name,
            "instruction": self.instruction,
            "system": self.system,
            "examples": self.examples,
            "growth": self.output_length_ratio,
            "spare": self.base_output_tokens,
            "keeps_numbers": self.preserve_numbers,
            "choices": self.choices,
        }

    @classmethod
    def from_json(cls, record: Json) -> Self:
        """Deserialise a `record` with the keys of `to_json`."""
        return cls(
            name=record["name"],
            instruction=record["instruction"],
            system=record["system"],
            examples=tuple(map(tuple, record["examples"])),
            output_length_ratio=record["growth"],
            base_output_tokens=record["spare"],
            preserve_numbers=record.get("keeps_numbers", False),
            choices=tuple(record.get("choices", ())),
        )
