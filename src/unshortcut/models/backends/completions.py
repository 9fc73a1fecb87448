"""Parses a chat server's successful response."""

import math
from collections.abc import Sequence

from unshortcut.core.retry import TransientError
from unshortcut.core.types import Json
from unshortcut.models.prompt import Completion, create_empty_completion

# Some proxies report a token or two as a placeholder; no real context is this small.
MIN_CONTEXT_TOKENS = 128
_FILTER_REASONS = ("content_filter", "safety", "refusal", "prohibited_content", "recitation")
_FAULT_REASONS = ("error", "abort", "insufficient_system_resource")


def parse_completion(response: Json, messages: Sequence[Json], choices: Sequence[str]) -> Completion:
    """Return the completion in `response` to `messages`, with the probability of each of `choices`.

    Raises:
        TransientError: The provider failed during generation, so the text is a fragment.
    """
    choice = response["choices"][0]
    finish_reason = (choice.get("finish_reason") or "").lower()
    if finish_reason.startswith(_FILTER_REASONS):
        return create_empty_completion("refused")
    if finish_reason in _FAULT_REASONS or choice.get("error"):
        raise TransientError("failed in the middle of a completion")
    if choice["message"].get("refusal"):
        return create_empty_completion("refused")
    if _is_prompt_truncated(response, messages):
        return create_empty_completion("too long")
    return Completion(
        text=choice["message"].get("content") or "",
        finish="length" if finish_reason == "length" else "stop",
        odds=_parse_choice_probabilities(choice, choices),
    )


def is_truncated_during_reasoning(response: Json) -> bool:
    """Return whether the model in `response` reached the token limit while it was reasoning."""
    choice = response["choices"][0]
    if choice.get("finish_reason") != "length":
        return False
    text = choice["message"].get("content") or ""
    return not text.strip() or "think>" in text or _has_separate_reasoning(choice)


def _has_separate_reasoning(choice: Json) -> bool:
    return bool(choice["message"].get("reasoning") or choice["message"].get("reasoning_content"))


def _is_prompt_truncated(response: Json, messages: Sequence[Json]) -> bool:
    """Ollama truncates a long prompt silently. No tokenizer produces many fewer tokens than words."""
    token_count = (response.get("usage") or {}).get("prompt_tokens") or 0
    word_count = sum(len(message["content"].split()) for message in messages)
    return bool(MIN_CONTEXT_TOKENS <= token_count < 0.9 * word_count)


def _parse_choice_probabilities(choice: Json, choices: Sequence[str]) -> list[float] | None:
    """Read the first token of the answer that is one of `choices`, summing over case and spacing."""
    words = [word.lower() for word in choices]
    tokens = (choice.get("logprobs") or {}).get("content") or []
    reasoning_ends = [index + 1 for index, token in enumerate(tokens) if "</think>" in token["token"]]
    matches = [
        token for token in tokens[max(reasoning_ends, default=0) :] if _normalize_token(token) in words
    ]
    if not matches:
        return None
    # Reasoning that the server removed from the text still precedes the answer among the tokens.
    answer_token = matches[-1] if _has_separate_reasoning(choice) else matches[0]
    candidates = answer_token.get("top_logprobs")
    if not candidates:
        return None
    return [
        sum(math.exp(candidate["logprob"]) for candidate in candidates if _normalize_token(candidate) == word)
        for word in words
    ]


def _normalize_token(token: Json) -> str:
    return str(token["token"]).strip().lower()
