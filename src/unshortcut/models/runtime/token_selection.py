"""The interface for constraining greedy decoding."""

from collections.abc import Callable
from typing import Protocol

#: Returns the text of a token id.
DecodeToken = Callable[[int], str]
CANDIDATE_COUNT = 40


class TokenSelector(Protocol):
    """Selects the output tokens of one text. It is called once per token, in order, and may keep state."""

    def select_token(self, token_ids: list[int], logits: list[float], decode: DecodeToken) -> int:
        """Return the next token, given the best `token_ids` and their `logits` in descending order."""
