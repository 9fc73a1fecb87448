"""The `cues` attack: moves each cue of a dataset from the class that has it to the other class."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from unshortcut.core.text import LINK, count_words
from unshortcut.core.types import LABEL_NAMES
from unshortcut.cues.artefacts import Artefact, find_artefacts
from unshortcut.cues.cue import Cue
from unshortcut.cues.screening import rank_cues
from unshortcut.cues.search import CueSearch
from unshortcut.evaluation.folds import Sample
from unshortcut.perturbations.base import PERTURBATIONS, Perturbation, TextEdit
from unshortcut.perturbations.surface_edits import (
    MATERIAL,
    add_exclamation_marks,
    append_link,
    create_rng,
    edit_outside_links,
)

MAX_ARTEFACTS = 8
MAX_CONTENT_WORDS = 5
MAX_PADDING_WORDS = 60
#: Inserted hashtags, mentions and emoji are drawn from this many of the most frequent ones.
TOKEN_POOL_SIZE = 6

_HASHTAG = re.compile(r"(?<![\w&])#\w+")
_MENTION = re.compile(r"(?<!\w)@\w+")
_EMOJI = re.compile("[\u2600-\u27bf\U0001f300-\U0001faff]\ufe0f?")
_LINK_PREFIX = re.compile(r"(?:\w+://)?[^/]+/")
# Only the tags after the last sentence can be deleted. The others may be words of the claim.
_TRAILING_TAGS = re.compile(rf"(?<=[.!?…])(?:\s+(?:[#@]\w+|{LINK.pattern})){{1,30}}\s*\Z")

Edit = Callable[[str], str]


@dataclass(frozen=True)
class MovableCue:
    """A cue that can be removed from a text and inserted into one without changing the claim."""

    name: str
    #: The class that has the cue more often; 1 is fake.
    label: int
    is_present: Callable[[str], bool]
    remove: Edit
    insert: Edit

    def swap(self, text: str, label: int) -> str:
        """Remove the cue from `text` if `label` is the cue's class, and insert it otherwise."""
        if self.is_present(text) != (label == self.label):
            return text
        return self.toggle(text, label)

    def toggle(self, text: str, _label: int) -> str:
        """Remove the cue from `text` if it is present, and insert it otherwise."""
        return self.remove(text) if self.is_present(text) else self.insert(text)


@PERTURBATIONS.register("cues")
def build_cue_edits(sample: Sample) -> list[Perturbation]:
    """Return an edit for each cue that predicts the label in `sample`, named as the audit names it."""
    artefacts = find_artefacts(sample)[:MAX_ARTEFACTS]
    flagged_cues = _find_flagged_cues(sample)
    edits: list[Perturbation] = [
        TextEdit(cue.name, _describe_swap(cue), cue.swap)
        for cue in _build_movable_cues(sample, artefacts, flagged_cues)
    ]
    return edits + list(itertools.islice(_build_word_deletions(flagged_cues, artefacts), MAX_CONTENT_WORDS))


def build_view_edits(sample: Sample) -> list[Perturbation]:
    """Return label-blind edits that toggle each cue of `sample`.

    A text and its edit together have the cue once, whatever their label, so they serve as training views.
    """
    cues = _build_movable_cues(sample, find_artefacts(sample)[:MAX_ARTEFACTS], _find_flagged_cues(sample))
    return [TextEdit(cue.name, f"remove or insert {cue.name}", cue.toggle) for cue in cues]


def _find_flagged_cues(sample: Sample) -> list[Cue]:
    return [result.cue for result in rank_cues(CueSearch.from_sample(sample).test_cues()) if result.flagged]


def _describe_swap(cue: MovableCue) -> str:
    if cue.name == "length":
        return f"pad {LABEL_NAMES[1 - cue.label]} texts with neutral sentences"
    return f"move {cue.name} from {LABEL_NAMES[cue.label]} texts to {LABEL_NAMES[1 - cue.label]} texts"


def _build_movable_cues(
    sample: Sample, artefacts: Sequence[Artefact], flagged_cues: Sequence[Cue]
) -> Iterator[MovableCue]:
    for artefact in artefacts:
        yield MovableCue(artefact.name, artefact.label, artefact.is_present, artefact.remove, artefact.insert)
    for cue in flagged_cues:
        if cue.name in _MARKER_EDITS:
            yield _build_marker_cue(cue.name, sample)
        elif cue.name == "length" and sample.dataset.english:
            yield _build_length_cue(sample)


def _build_word_deletions(flagged_cues: Sequence[Cue], artefacts: Sequence[Artefact]) -> Iterator[TextEdit]:
    for cue in flagged_cues:
        word = (cue.example or "").lower()
        is_in_artefact = any(word in artefact.example.lower() for artefact in artefacts)
        is_word = cue.kind == "word" and any(map(str.isalnum, word))
        if is_word and cue.pattern and not is_in_artefact:
            delete_word = partial(_delete_word, cue.pattern)
            yield TextEdit(cue.name, f"delete “{cue.example}”", delete_word, preserves_claim=False)


def _delete_word(pattern: re.Pattern[str], text: str, _label: int) -> str:
    return _delete_matches(pattern, text)


def _delete_matches(pattern: re.Pattern[str], text: str) -> str:
    return re.sub(rf"[ \t]?(?:{pattern.pattern})", "", text, flags=pattern.flags).strip()


def _remove_tags(pattern: re.Pattern[str], text: str) -> str:
    """Delete the trailing hashtags or mentions, and turn the others into plain words."""
    trailing = _TRAILING_TAGS.search(text)
    end = trailing.start() if trailing else len(text)
    body = edit_outside_links(text[:end], partial(pattern.sub, lambda match: match[0][1:]))
    return f"{body} {_delete_matches(pattern, text[end:])}".rstrip()


def _create_token_inserter(count: int, tokens: Sequence[str], seed: int) -> Edit:
    neutral_tokens = [
        token
        for token, _ in Counter(tokens).most_common(10 * TOKEN_POOL_SIZE)
        if not any(stem in token.lower() for stem in MATERIAL["judgement_stems"])
    ][:TOKEN_POOL_SIZE]
    count = min(count, len(neutral_tokens))
    return lambda text: " ".join([text, *create_rng(text, seed).sample(neutral_tokens, count)])


def _create_link_inserter(links: Sequence[str], seed: int) -> Edit:
    prefixes = Counter(match[0] for link in links if (match := _LINK_PREFIX.match(link)))
    if not prefixes:  # the links are bare hosts, or a placeholder such as URL
        return _create_token_inserter(1, links, seed)
    return lambda text: append_link(text, create_rng(text, seed), prefixes.most_common(1)[0][0])


#: By cue name: its pattern, its removal, and a factory of its insertion from the occurrences in the data.
_MARKER_EDITS: dict[str, tuple[re.Pattern[str], Edit, Callable[[Sequence[str], int], Edit]]] = {
    "links": (LINK, partial(_delete_matches, LINK), _create_link_inserter),
    "hashtags": (_HASHTAG, partial(_remove_tags, _HASHTAG), partial(_create_token_inserter, 2)),
    "mentions": (_MENTION, partial(_remove_tags, _MENTION), partial(_create_token_inserter, 1)),
    "emoji": (_EMOJI, partial(_delete_matches, _EMOJI), partial(_create_token_inserter, 1)),
    "exclamation marks": (
        re.compile("[!！]"),
        lambda text: re.sub("[!！]+", ".", re.sub(r"[!！]*\?[!！]*", "?", text)),
        lambda _marks, _seed: add_exclamation_marks,
    ),
    "line breaks": (
        re.compile("\n"),
        partial(re.compile(r"\s*\n\s*").sub, " "),
        lambda _marks, _seed: partial(re.compile(r"(?<=[.!?]) +").sub, "\n"),
    ),
    "double spaces": (
        re.compile(r"\S  +\S"),
        partial(re.compile("  +").sub, " "),
        lambda _marks, _seed: lambda text: text.replace(" ", "  ", 1),
    ),
}


def _build_marker_cue(name: str, sample: Sample) -> MovableCue:
    pattern, remove, create_inserter = _MARKER_EDITS[name]
    occurrences = [pattern.findall(text) for text in sample.dataset.texts]
    is_present = np.array([bool(tokens) for tokens in occurrences])
    label = int(is_present[sample.labels == 1].mean() > is_present[sample.labels == 0].mean())
    tokens = [token for row in np.flatnonzero(sample.labels == label) for token in occurrences[row]]
    insert = create_inserter(tokens, sample.seed)
    return MovableCue(name, label, lambda text: bool(pattern.search(text)), remove, insert)


def _build_length_cue(sample: Sample) -> MovableCue:
    """Shortening a text could change its claim, so only the short texts are edited."""
    word_counts = np.array([count_words(text) for text in sample.dataset.texts])
    medians = [float(np.median(word_counts[sample.labels == label])) for label in (0, 1)]

    def pad_text(text: str) -> str:
        target_length = min(max(medians), count_words(text) + MAX_PADDING_WORDS)
        sentences = create_rng(text, sample.seed).sample(MATERIAL["padding"], len(MATERIAL["padding"]))
        while sentences and count_words(text) < target_length:
            text = f"{text} {sentences.pop()}"
        return text

    longer_label = int(np.argmax(medians))
    return MovableCue("length", longer_label, lambda text: count_words(text) >= max(medians), str, pad_text)
