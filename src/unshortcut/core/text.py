"""Words, sentences, chunks and numbers."""

import re
from collections.abc import Iterator
from itertools import islice

LINK = re.compile(r"(?:https?://|www\.|pic\.twitter\.com/)\S+|\bURL\b")
#: Scripts written without spaces, in which one character counts as a word.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
#: Digits joined to a word by a hyphen, as in COVID-19, are part of a name.
NUMBER = re.compile(r"(?<![A-Za-z]-)(?<!\d)\d+(?:[.,]\d+)*")

_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]{{1,40}}")
_SENTENCE_END = re.compile(r"(?<=[.!?])[\"'”’)]*\s+(?=[^a-z])|(?<=[。！？])|\n\s*")
_ABBREVIATION = re.compile(
    r"\b(?:[A-Z]|Mrs?|Ms|Dr|Prof|Sen|Rep|Gov|Gen|Lt|Col|Sgt|St|Jr|Sr|No|vs|Inc|Corp|Co"
    r"|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)\.$"
)
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()


def count_words(text: str) -> int:
    """Return the number of words in `text`, counting each character of an unspaced script as one."""
    return len(_WORD.findall(text))


def remove_links(text: str) -> str:
    """Return `text` without its links, or unchanged if it has nothing else."""
    return LINK.sub("", text).strip() or text


def split_sentences(text: str) -> Iterator[str]:
    """Yield the sentences of `text`, each with the whitespace that follows it."""
    start = 0
    for end in _SENTENCE_END.finditer(text):
        if not _ABBREVIATION.search(text[max(start, end.start() - 8) : end.start()]):
            yield text[start : end.end()]
            start = end.end()
    if start < len(text):
        yield text[start:]


def split_into_chunks(text: str, max_words: int) -> Iterator[str]:
    """Yield runs of whole sentences of at most `max_words` words, whose concatenation is `text`.

    A sentence is split only where the chunk would otherwise hold under a third of the limit.
    """
    start = 0
    while start < len(text):
        words = list(islice(_WORD.finditer(text, start), max_words + 1))
        if len(words) <= max_words:
            yield text[start:]
            return
        max_end = words[max_words].start()
        min_end = max(words[max_words // 3].start(), start + 1)
        complete_sentences = list(split_sentences(text[start : max_end + 1]))[:-1]
        sentence_end = start + sum(map(len, complete_sentences))
        clause_end = text.rfind(", ", words[2 * max_words // 3].start(), max_end) + 2
        end = next(end for end in (sentence_end, clause_end, max_end) if end >= min_end)
        yield text[start:end]
        start = end


def truncate_text(text: str, max_words: int) -> str:
    """Return a prefix of `text` of at most `max_words` words, on one line and without links."""
    prefix = " ".join(remove_links(text[: 200 * max_words]).split())
    return next(split_into_chunks(prefix, max_words), "").rstrip(", ")


def extract_numbers(text: str) -> set[str]:
    """Return the numbers that `text` writes in digits, without thousands separators."""
    return {number.replace(",", "") for number in NUMBER.findall(text)}


def extract_stated_numbers(text: str) -> set[str]:
    """Return the numbers that a faithful rewrite of `text` may write in digits."""
    words = set(re.findall(r"[a-z]+", text.lower()))
    spelled = {str(value) for value, word in enumerate(_NUMBER_WORDS) if word in words}
    thousands = {f"{number}000" for number in re.findall(r"(\d+)(?:k\b| thousand)", text.lower())}
    return extract_numbers(text.replace("-", " ")) | spelled | thousands
