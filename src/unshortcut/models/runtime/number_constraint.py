"""Keeps a rewrite from altering the numbers of its source, a small model's most frequent error."""

import re
from collections.abc import Iterable

from unshortcut.core.text import NUMBER, extract_numbers, extract_stated_numbers
from unshortcut.models.runtime.token_selection import DecodeToken

_TRAILING_NUMBER = re.compile(NUMBER.pattern + r"[.,]?\Z")
_TRAILING_NAME = re.compile(r"[A-Za-z](?:-\d*)?\Z")


class NumberConstraint:
    """A TokenSelector that allows only the numbers that the text `source` states."""

    def __init__(self, source: str) -> None:
        self._allowed_numbers = extract_stated_numbers(source)
        #: The end of the output that the next token may extend into a number or a name.
        self._pending_text = ""

    def select_token(self, token_ids: list[int], logits: list[float], decode: DecodeToken) -> int:
        """Return the first allowed of `token_ids`, or else the first. `logits` is unused."""
        token_id = self.find_allowed_token(token_ids, decode)
        return token_ids[0] if token_id is None else token_id

    def find_allowed_token(self, token_ids: Iterable[int], decode: DecodeToken) -> int | None:
        """Accept and return the first of `token_ids` whose text, from `decode`, adds no new number."""
        for token_id in token_ids:
            text = self._pending_text + decode(token_id)
            match = _TRAILING_NUMBER.search(text)
            partial_number = match[0] if match else ""
            complete_numbers = extract_numbers(text.removesuffix(partial_number))
            if complete_numbers <= self._allowed_numbers and self._can_complete_number(partial_number):
                # The preceding characters distinguish the digits of a name from a number.
                self._pending_text = partial_number or "".join(_TRAILING_NAME.findall(text))
                return token_id
        self._pending_text = ""
        return None

    def _can_complete_number(self, partial_number: str) -> bool:
        digits = partial_number.replace(",", "")
        if not partial_number or digits.rstrip(".") in self._allowed_numbers:
            return True
        remainders = [number[len(digits) :] for number in self._allowed_numbers if number.startswith(digits)]
        if not partial_number.endswith(","):
            return bool(remainders)
        # A comma inside a number is followed by whole groups of three digits.
        return any(len(remainder.partition(".")[0]) % 3 == 0 for remainder in remainders)
