"""Extracts the rewrite from an LLM's completion, and detects refusals and truncation."""

import re
from typing import Literal

from unshortcut.models.prompt import Completion

RewriteStatus = Literal["kept", "refused", "empty", "cut off", "too long", "unchanged", "unfaithful"]

_THINKING_PATTERN = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*\Z", re.S)
_REWRITE = r"(?:rewrit|reword|rephras|revis|paraphras|version|summary|new text|passage)"
_PREAMBLE_PATTERN = re.compile(
    r"\A(?:(?:sure|certainly|of course|okay|absolutely)\b[^\n:]{0,15}?[!,.]\s*)?"
    rf"(?:(?:here(?:['’]s| is| are)|below is)[^\n:]{{0,80}}(?:{_REWRITE}[^\n:]{{0,80}}:|:(?=\s*\n))"
    rf"|\**(?:\w+ )?{_REWRITE}\w*(?: \w+)?\**:\**)\s*"
    r"|\A(?:sure|certainly|of course)[!.]\s*\n\s*",
    re.I,
)
_NOTE_PATTERN = re.compile(
    r"(?:\n\s*[(*]*|\s\()(?:note\b|explanation:|let me know|I hope this"
    r"|I(?:['’]ve| have)? (?:kept|changed|made|rewr|reword)"
    rf"|(?:in )?this {_REWRITE}).*\Z",
    re.I | re.S,
)
_REFUSAL_PATTERN = re.compile(
    r"\A[^\n]{0,60}?\b(?:I (?:can(?:no|['’])t|won['’]t|will not|must decline to)"
    r"|I(?:['’]m| am) (?:not able|unable) to)"
    r" (?:help(?! but)|assist|rewrite|reword|rephrase|paraphrase|summari[sz]e|fulfil|comply"
    r"|provide|create|generate|write|produce|do (?:that|this))|\Aas an AI\b",
    re.I,
)
_QUOTED_PATTERN = re.compile(r'\A["“]([^"“”]*)["”]\Z')


def strip_thinking(completion_text: str) -> str:
    """Return `completion_text` without its reasoning block."""
    return _THINKING_PATTERN.sub("", completion_text).strip()


def strip_boilerplate(completion_text: str, source: str) -> str:
    """Return `completion_text` without reasoning, preamble, closing note and enclosing quotes.

    A pattern that also matches `source` is content there, and is not removed.
    """
    text = completion_text.strip()
    replacements = {_THINKING_PATTERN: "", _PREAMBLE_PATTERN: "", _NOTE_PATTERN: "", _QUOTED_PATTERN: r"\1"}
    for pattern, replacement in replacements.items():
        if not pattern.search(source):
            text = pattern.sub(replacement, text).strip()
    return text


def get_text_status(text: str, source: str) -> RewriteStatus:
    """Return whether the rewrite `text` is empty, equal to `source`, or otherwise kept."""
    if not any(character.isalnum() for character in text):
        return "empty"
    return "unchanged" if text.casefold().split() == source.casefold().split() else "kept"


def get_completion_status(completion: Completion, text: str, source: str) -> RewriteStatus:
    """Return the unchecked status of a `completion` whose rewrite of `source` is `text`."""
    is_refusal = _REFUSAL_PATTERN.search(text) and not _REFUSAL_PATTERN.search(source)
    if completion["finish"] == "refused" or is_refusal:
        return "refused"
    if completion["finish"] == "length":
        return "cut off"
    if completion["finish"] == "too long":
        return "too long"
    return get_text_status(text, source)
