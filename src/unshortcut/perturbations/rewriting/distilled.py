"""The distilled rewriter's input format and decoding settings."""

import html
from collections.abc import Sequence
from zlib import crc32

from unshortcut.core.resources import load_resource
from unshortcut.core.step import Runner
from unshortcut.core.text import LINK
from unshortcut.models.distilled.guidance import EditCosts
from unshortcut.models.distilled.step import DistilledStep
from unshortcut.models.distilled.words import extract_words, get_style_words, get_word_class
from unshortcut.models.prompt import Completion, Prompt
from unshortcut.perturbations.rewriting.local_edits import apply_safe_edits
from unshortcut.perturbations.rewriting.replies import RewriteStatus, get_completion_status, get_text_status

#: The longest texts in the adapter's training corpus have about this many words.
MAX_DISTILLED_WORDS = 40
MIN_STYLE_WORDS = 2
#: These styles restructure a text, so their rewrites are not reduced to local edits.
RESTRUCTURING_STYLES = ("summary", "open-ended")

_EVALUATIVE_COSTS = EditCosts(style_reward=3.5)
_COSTS_BY_STYLE = {
    "positive": _EVALUATIVE_COSTS,
    "negative": _EVALUATIVE_COSTS,
    "sensational": _EVALUATIVE_COSTS,
    "summary": EditCosts(skip_anchor=2.0, skip_word=0.3, new_word=5.0, style_reward=0.0),
    "open-ended": EditCosts(
        skip_anchor=0.0, skip_word=0.0, new_word=0.0, new_word_run=0.0, repeated_word=0.5, max_new_word_run=30
    ),
}
#: The second attempt allows shorter edits and more of them, since the first was unfaithful or unchanged.
_RETRY_COSTS = EditCosts(new_word=0.0, new_word_run=6.0, copy_modifier=6.0)


def create_distilled_steps(prompt: Prompt) -> list[DistilledStep]:
    """Return the step of each attempt at the style of `prompt`, in order."""
    return [
        DistilledStep(prompt, costs)
        for costs in (_COSTS_BY_STYLE.get(prompt.name, EditCosts()), _RETRY_COSTS)
    ]


def normalize_input(text: str) -> str:
    """Return `text` as the adapter saw text in training: on one line, without links or HTML entities."""
    return " ".join(html.unescape(LINK.sub("", text)).replace("’", "'").split())


def restore_links(rewrite: str, source: str) -> str:
    """Return `rewrite` followed by the links of `source`."""
    return " ".join([rewrite, *LINK.findall(source)])


def add_opening(rewrite: str, source: str, style: str) -> str:
    """Return `rewrite` after one of the openings of `style`, if it adds too few style words to `source`."""
    openings = load_resource("rewriter/openings").get(style)
    added_words = set(extract_words(rewrite)).difference(extract_words(source))
    if not openings or len(added_words & get_style_words(style)) >= MIN_STYLE_WORDS:
        return rewrite
    opening: str = openings[crc32(source.encode(errors="replace")) % len(openings)]
    first_word, separator, rest = rewrite.partition(" ")
    if opening[-1] not in ".!" and first_word.lower() in get_word_class("function_words"):
        first_word = first_word.lower()
    return f"{opening} {first_word}{separator}{rest}"


def extract_drafts(
    completions: Sequence[Completion], inputs: Sequence[str], style: str, runner: Runner
) -> list[tuple[str, RewriteStatus]]:
    """Return the text and status, before the faithfulness check, of the `completions` of `inputs`.

    Args:
        completions: The adapter's outputs.
        inputs: The normalised texts that it was given.
        style: The name of the style.
        runner: Embeds the replaced phrases.
    """
    texts = [completion["text"].strip() for completion in completions]
    if style in RESTRUCTURING_STYLES:
        statuses = map(get_completion_status, completions, texts, inputs)
        return list(zip(texts, statuses, strict=True))
    edited_texts = apply_safe_edits(inputs, texts, runner)
    texts = [add_opening(text, source, style) for text, source in zip(edited_texts, inputs, strict=True)]
    return list(zip(texts, map(get_text_status, texts, inputs), strict=True))
