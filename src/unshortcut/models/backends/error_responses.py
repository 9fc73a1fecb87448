"""Classifies a chat server's error response. Providers use the same status for unrelated causes."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

from unshortcut.core.types import Json


class ErrorKind(Enum):
    """The cause of an error response."""

    MODERATED = auto()
    QUOTA_EXHAUSTED = auto()
    #: The prompt alone exceeds the context.
    PROMPT_TOO_LONG = auto()
    #: The prompt plus the requested token limit exceeds the context.
    LIMIT_TOO_HIGH = auto()
    #: The model used the whole token limit for reasoning.
    LIMIT_TOO_LOW = auto()
    OTHER = auto()


_MODERATED = re.compile(r"content[ _](filter|policy)|invalid_prompt|moderation|was flagged", re.I)
_QUOTA_EXHAUSTED = re.compile(r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_exceeded")
_CONTEXT_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|maximum model length|prompt is too long", re.I
)
_OUTPUT_TOKENS = re.compile(r"max_(completion_|new_)?tokens|(in|for) the completion|output tokens", re.I)
_PARAMETER_PATTERNS = {
    "max_tokens": re.compile(r"max_tokens"),
    "temperature": re.compile(r"temperature", re.I),
    "logprobs": re.compile(r"log.?prob", re.I),
}
_SYSTEM_ROLE = re.compile(
    r"system.{0,3}(role|message|prompt|instruction)|role.{0,40}system|roles must alternate"
    r"|only user and assistant|developer instruction",
    re.I,
)
#: Keys under which servers echo the request, which could match any pattern above.
_ECHO_KEYS = {"input", "flagged_input", "body"}


@dataclass(frozen=True)
class ErrorResponse:
    """The HTTP `status`, the `body` as JSON or text, and the `headers` of a failed request."""

    status: int
    body: Any
    headers: Any = field(default_factory=dict)

    @property
    def message(self) -> str:
        """The text of the body, without echoed input."""
        return _join_strings(self.body)

    def classify_cause(self) -> ErrorKind:
        """Return the cause that the status and the message identify."""
        message = self.message
        is_client_error = self.status < 500 and self.status != 429
        if self.status == 402 or _QUOTA_EXHAUSTED.search(message):
            return ErrorKind.QUOTA_EXHAUSTED
        if is_client_error and _MODERATED.search(message):
            return ErrorKind.MODERATED
        # llama.cpp also answers 500 when other requests have filled its context, which is transient.
        if self.status == 413 or "exceed_context_size" in message:
            return ErrorKind.PROMPT_TOO_LONG
        if is_client_error and _CONTEXT_OVERFLOW.search(message):
            return ErrorKind.LIMIT_TOO_HIGH if _OUTPUT_TOKENS.search(message) else ErrorKind.PROMPT_TOO_LONG
        if is_client_error and "output limit was reached" in message:
            return ErrorKind.LIMIT_TOO_LOW
        return ErrorKind.OTHER

    def find_rejected_parameters(self, request: Json) -> set[str]:
        """Return the fields of `request` that the server rejected, with "system" for the system role."""
        message = self.message
        rejected = set()
        # Some servers report a chat template's exception as 500.
        if self.status in (400, 422, 500) and _SYSTEM_ROLE.search(message):
            rejected |= {"system"} & {request["messages"][0]["role"]}
        if self.status in (400, 422):
            rejected |= {name for name, pattern in _PARAMETER_PATTERNS.items() if pattern.search(message)} & (
                request.keys()
            )
        if self.status == 403 and "logprobs" in request:
            rejected.add("logprobs")
        return rejected


def _join_strings(value: Any) -> str:
    if isinstance(value, dict):
        value = [item for key, item in value.items() if key not in _ECHO_KEYS]
    if isinstance(value, list):
        return " ".join(filter(None, map(_join_strings, value)))
    return value if isinstance(value, str) else ""
