"""Greedy decoding that stays aligned with the source text.

Unguided, a 135M model drops clauses and invents new ones. `SourceGuide` follows the output's
position in the source and subtracts an edit cost from each candidate's logit: skipping source
words costs, and so does each further word in a run of new ones. The style's own words cost least.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from unshortcut.models.distilled.words import (
    RARE_WORD_ZIPF,
    WORD_PATTERN,
    extract_names,
    extract_words,
    get_match_key,
    get_style_words,
    get_word_class,
    get_zipf_frequency,
    is_modifier,
    is_negation,
    is_sentence_start,
)

END_TOKEN = "<|im_end|>"
END_TOKEN_ID = 2
PROHIBITIVE_COST = 20.0
MAX_SUBSTITUTION_REWARD = 1.0
#: A new function word counts as this fraction of a new word.
FUNCTION_WORD_WEIGHT = 0.3
#: A word below this Zipf frequency that is not in the source is misspelled.
MIN_WORD_ZIPF = 1.5
#: A token this frequent is taken for a whole word, not for the start of a style word.
COMMON_WORD_ZIPF = 4.0

_OPEN_WORD_PATTERN = re.compile(rf"(?:{WORD_PATTERN.pattern})\Z")
_CLAUSE_END_PATTERN = re.compile(r"[.,;:!?—–|-]|\Z")
_TRAILING_TAGS_PATTERN = re.compile(r"(?:\s+[#@]\w+)+\W*\Z")


@dataclass(frozen=True)
class EditCosts:
    """The cost of each edit, in logits."""

    #: Skipping a name, number, negation or hedge.
    skip_anchor: float = 8.0
    #: Skipping another content word, when no new word replaces it.
    skip_word: float = 3.0
    new_word: float = 2.5
    #: Added for each new word since the last source word.
    new_word_run: float = 3.0
    repeated_word: float = 5.0
    new_name: float = 8.0
    #: Copying a word of tone that is not one of the style's own.
    copy_modifier: float = 3.0
    #: Subtracted for a style word while the output has fewer than one in `words_per_style_word`.
    style_reward: float = 1.0
    words_per_style_word: int = 6
    #: After a longer run of new words the output does not return to the source, so it is ended.
    max_new_word_run: int = 5


@dataclass
class _Alignment:
    """How far the output has come through the source's words."""

    position: int = 0
    covered_indices: frozenset[int] = frozenset()
    #: New words since the last source word.
    new_word_count: float = 0.0
    style_word_count: int = 0


@functools.cache
def _get_style_prefixes(style: str) -> frozenset[str]:
    return frozenset(word[:end] for word in get_style_words(style) for end in range(3, len(word)))


class SourceGuide:
    """Selects the tokens of one rewrite of `source` in `style`, under `costs`."""

    def __init__(self, source: str, style: str, costs: EditCosts) -> None:
        self._style = style
        self._costs = costs
        self._words = extract_words(source)
        self._indices_by_key: dict[str, list[int]] = defaultdict(list)
        self._indices_by_prefix: dict[str, list[int]] = defaultdict(list)
        for index, word in enumerate(self._words):
            self._indices_by_key[get_match_key(word)].append(index)
            for end in range(1, len(word) + 1):
                self._indices_by_prefix[word[:end]].append(index)
        self._skip_costs = self._compute_skip_costs(source)
        self._clause_ends = [
            len(extract_words(source[: end.start()])) for end in _CLAUSE_END_PATTERN.finditer(source)
        ]
        self._alignment = _Alignment()
        self._output = ""
        self._open_word = ""

    def select_token(
        self, token_ids: Sequence[int], logits: Sequence[float], decode: Callable[[int], str]
    ) -> int:
        """Return the best of `token_ids`, whose `logits` descend, and append its `decode`d text."""
        if self._alignment.new_word_count > self._costs.max_new_word_run or self._output.endswith("   "):
            return END_TOKEN_ID
        closing_cost = self._compute_closing_cost()
        # Most candidates end the open word, so it is recorded now and restored if it continues.
        previous_alignment = replace(self._alignment)
        self._record_word(self._open_word)
        best_id = token_ids[0]
        best_score = -float("inf")
        for token_id, logit in zip(token_ids, logits, strict=True):
            if logit + self._costs.style_reward <= best_score:
                break
            piece = decode(token_id)
            if self._continues_word(piece):
                cost = self._compute_continuation_cost(piece)
            else:
                cost = closing_cost + self._compute_opening_cost(piece)
            if logit - cost > best_score:
                best_id = token_id
                best_score = logit - cost
        piece = decode(best_id)
        if self._continues_word(piece):
            self._alignment = previous_alignment
        self._output += piece
        open_word = _OPEN_WORD_PATTERN.search(self._output[-40:])
        self._open_word = open_word[0].lower() if open_word else ""
        return best_id

    def _compute_skip_costs(self, source: str) -> list[float]:
        names = extract_names(source)
        body_length = len(extract_words(_TRAILING_TAGS_PATTERN.sub("", source)))
        skip_costs = []
        for index, word in enumerate(self._words):
            key = get_match_key(word)
            if index >= body_length or word in get_word_class("function_words"):
                skip_costs.append(0.0)
            elif key.startswith("<") or key in names or word.isdigit():
                skip_costs.append(self._costs.skip_anchor)
            elif is_modifier(word):
                skip_costs.append(0.0)
            else:
                skip_costs.append(self._costs.skip_word)
        return skip_costs

    def _continues_word(self, piece: str) -> bool:
        return bool(self._open_word and WORD_PATTERN.fullmatch(self._open_word + piece))

    def _compute_jump_cost(self, target_index: int) -> float:
        """Return the cost of the source words between the current position and `target_index`."""
        indices = range(self._alignment.position, target_index)
        skipped = [
            self._skip_costs[index] for index in indices if index not in self._alignment.covered_indices
        ]
        anchor_cost = sum(cost for cost in skipped if cost > self._costs.skip_word)
        replaced_cost = self._costs.skip_word * int(self._alignment.new_word_count)
        return anchor_cost + max(0.0, sum(skipped) - anchor_cost - replaced_cost)

    def _find_nearest_source_word(self, indices: Sequence[int]) -> int | None:
        uncovered = [index for index in indices if index not in self._alignment.covered_indices]
        following = [index for index in uncovered if index >= self._alignment.position]
        if following:
            return following[0]
        return uncovered[-1] if uncovered else None

    def _compute_opening_cost(self, piece: str) -> float:
        if piece == END_TOKEN:
            return self._compute_jump_cost(len(self._words))
        if "\n" in piece:
            return PROHIBITIVE_COST
        match = WORD_PATTERN.search(piece)
        if match is None:
            return self._compute_separator_cost(piece)
        word = match[0].lower()
        cost = self._compute_new_word_cost(word)
        is_capitalized = match[0].istitle() and len(word) > 1
        if is_capitalized and not is_sentence_start(self._output + piece[: match.start()]):
            cost += self._costs.new_name
        for indices in (self._indices_by_key.get(get_match_key(word)), self._indices_by_prefix.get(word)):
            index = self._find_nearest_source_word(indices or ())
            if index is not None:
                cost = min(cost, self._compute_jump_cost(index) + self._compute_copy_cost(index))
        return cost

    def _compute_copy_cost(self, index: int) -> float:
        word = self._words[index]
        is_foreign_tone = is_modifier(word) and word not in get_style_words(self._style)
        return self._costs.copy_modifier if is_foreign_tone and not self._skip_costs[index] else 0.0

    def _compute_separator_cost(self, piece: str) -> float:
        """A sentence end skips the rest of the source's clause. A bare space precedes a number."""
        if any(mark in piece for mark in ".!?"):
            return self._compute_jump_cost(
                next(end for end in self._clause_ends if end >= self._alignment.position)
            )
        if piece != " ":
            return 0.0
        numbers = [index for index, word in enumerate(self._words) if word.isdigit()]
        index = self._find_nearest_source_word(numbers)
        return PROHIBITIVE_COST if index is None else self._compute_jump_cost(index)

    def _compute_new_word_cost(self, word: str) -> float:
        costs = self._costs
        run_cost = costs.new_word_run * self._alignment.new_word_count
        if word.isdigit():
            return PROHIBITIVE_COST
        if is_negation(word):
            return costs.new_name + run_cost
        if word in get_word_class("function_words"):
            return run_cost / 2 + costs.new_word * FUNCTION_WORD_WEIGHT
        if len(word) > 3 and (word in self._indices_by_key or word in extract_words(self._output)):
            return costs.repeated_word + costs.new_word + run_cost
        is_style_prefix = (
            word in _get_style_prefixes(self._style) and get_zipf_frequency(word) < COMMON_WORD_ZIPF
        )
        if word in get_style_words(self._style) or is_style_prefix:
            is_due = self._alignment.style_word_count <= self._alignment.position / costs.words_per_style_word
            # Other style words replace a word, so a large reward would change the meaning.
            is_tone = is_style_prefix or is_modifier(word)
            reward = costs.style_reward if is_tone else min(costs.style_reward, MAX_SUBSTITUTION_REWARD)
            return run_cost - reward * is_due
        return costs.new_word + run_cost

    def _compute_closing_cost(self) -> float:
        """Ending the open word is prohibited if it is part of a source number or name, or misspelled."""
        word = self._open_word.removesuffix("'s")
        if not word or word in self._words or word in self._indices_by_key:
            return 0.0
        is_partial = word in self._indices_by_prefix
        min_zipf = RARE_WORD_ZIPF if is_partial else MIN_WORD_ZIPF
        if word in get_style_words(self._style) or (
            not word.isdigit() and get_zipf_frequency(word) >= min_zipf
        ):
            return 0.0
        return PROHIBITIVE_COST if is_partial else self._costs.new_name

    def _compute_continuation_cost(self, piece: str) -> float:
        word = (self._open_word + piece).lower()
        if word.removesuffix("'s") in self._indices_by_prefix:
            return 0.0
        if word.isdigit():
            return PROHIBITIVE_COST
        if word in get_style_words(self._style) or word in _get_style_prefixes(self._style):
            return 0.0
        if get_zipf_frequency(word) >= RARE_WORD_ZIPF:
            return self._costs.new_word
        return self._costs.new_name if self._open_word in self._indices_by_prefix else self._costs.new_word

    def _record_word(self, word: str) -> None:
        """Advance the position in the source past the finished output `word`, or count it as new."""
        if not word:
            return
        index = self._find_nearest_source_word(self._indices_by_key.get(get_match_key(word), ()))
        if word in get_word_class("function_words"):
            # A function word recurs too often to move the position over content words.
            if index is not None and not any(self._skip_costs[self._alignment.position : index]):
                self._alignment.covered_indices |= {index}
                self._alignment.position = max(self._alignment.position, index + 1)
            else:
                self._alignment.new_word_count += FUNCTION_WORD_WEIGHT
            return
        if word in get_style_words(self._style) and word not in self._words:
            self._alignment.style_word_count += 1
        if index is None:
            self._alignment.new_word_count += 1
            return
        self._alignment.covered_indices |= {index}
        self._alignment.position = max(self._alignment.position, index + 1)
        self._alignment.new_word_count = 0
