"""Finds the parts of texts that come from their publisher and are no part of the claim."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from unshortcut.core.config import FrozenModel
from unshortcut.core.text import count_words, split_sentences
from unshortcut.core.types import SIGNIFICANCE_LEVEL
from unshortcut.cues.association import AssociationTest
from unshortcut.evaluation.folds import Sample

ArtefactKind = Literal["source tag", "dateline", "byline", "picture credit", "boilerplate"]

MIN_TEXTS = 5
#: An artefact is reported if it is this many times as frequent in one class.
MIN_CLASS_RATIO = 1.5
#: A bracketed word that is usually inside a sentence is content, such as an abbreviation.
MIN_DETACHED_FRACTION = 0.8
#: Boilerplate is a minor part of many unrelated texts. Any other repeated sentence may be a claim.
MIN_BOILERPLATE_ROW_FRACTION = 0.02
MAX_BOILERPLATE_TEXT_FRACTION = 0.45
#: Boilerplate is searched for in this many characters at each end of a text.
EDGE_CHARACTERS = 400
MAX_CANDIDATES_PER_KIND = 20

_DASH = r"(?:[-–—]{1,2}|:)"
_PERSON = r"[A-Z][\w.'’-]{0,20}(?: [A-Z][a-z][\w.'’-]{0,20}){1,2}"
_BYLINE = rf"By {_PERSON}(?:(?:, | and ){_PERSON}){{0,3}}"
_LOCATION = r"[A-Z][A-Z.'’/-]{1,24}(?: [A-Z][A-Z.'’/-]{1,24}){0,3}(?:,(?: [A-Z][\w./]{0,20}){1,2}){0,2}"
_CREDIT_WORD = r"[A-Z@©][\w.'’@-]{0,30}|via|by|for|and|the|images?|screen ?(?:shot|capture|grab)|video"
_CREDIT_NAMES = rf"(?>[ /,&-]{{1,4}}(?:{_CREDIT_WORD})(?!\w)){{1,14}}"
_BRACKETED_TAG = re.compile(rf"([(\[][^\W\d_][\w .&'-]{{1,30}}[)\]])(\s*(?:{_DASH}\s|\W{{0,2}}\Z))?")
_SITE_SUFFIX = re.compile(r"\s[-–—|]\s(?:[A-Z][\w.!&']{0,20} ?){1,4}\Z")
_FIXED_PATTERNS: list[tuple[str, ArtefactKind, str]] = [
    ("dateline", "dateline", rf"\A{_LOCATION} ?(?:[–—]|--)\s*"),
    ("byline", "byline", rf"\A{_BYLINE}(?: *\n| [-–—|] )\s*"),
    (
        "reporting credit",
        "byline",
        r"\s*\(?(?:Additional reporting|Reporting|Writing|Editing) by [A-Z][^\n()]{2,200}\)?\s*\Z",
    ),
    (
        "picture credit",
        "picture credit",
        r"(?<=\S)\s*(?:(?i:featured? (?:image|photo))(?:[^\n]{0,200}\Z|(?::| via| by)" + _CREDIT_NAMES + ")"
        r"|(?<![a-z,] )(?:Image|Photo|Picture)s? ?(?:via|by|courtesy(?: of)?|[Cc]redit:?|:)"
        rf"(?:{_CREDIT_NAMES}[\s.)]*(?:\Z|(?=\n))|[\w /.-]{{0,60}}?Getty [Ii]mages\.?"
        r"|(?=[^\n]{0,80}(?:via|screen ?(?:shot|capture)))[^\n]{1,120}\Z))"
        r"|\((?:(?:Image|Photo)(?: by|:) [^()\n]{1,60}|[^()\n]{1,60}[/,] ?(?:\w+ via )?Getty(?: Images)?)\)",
    ),
    (
        "alert prefix",
        "source tag",
        r"\A(?:BREAKING(?: NEWS)?|JUST IN|WATCH|VIDEO|EXCLUSIVE|UPDATE)(?::| [-–—]) +",
    ),
]


class Artefact(FrozenModel):
    """A removable pattern that predicts the label.

    Attributes:
        name: A short name for reports, such as "(Reuters)" or "picture credit".
        kind: What sort of artefact it is.
        pattern: A regular expression that matches all of it.
        example: Its most frequent form, which `insert` adds.
        label: The class that has it more often; 1 is fake.
        position: Where it usually stands.
    """

    name: str
    kind: ArtefactKind
    pattern: str
    example: str
    label: int
    position: Literal["start", "end"]

    @cached_property
    def regex(self) -> re.Pattern[str]:
        """The compiled `pattern`."""
        return re.compile(self.pattern)

    def is_present(self, text: str) -> bool:
        """Return whether `text` contains the artefact."""
        return self.regex.search(text) is not None

    def remove(self, text: str) -> str:
        """Return `text` without the artefact, or unchanged if nothing else would remain."""
        segments = self.regex.split(text)
        if len(segments) == 1:
            return text
        return " ".join(filter(None, map(str.strip, segments))) or text

    def insert(self, text: str) -> str:
        """Return `text` with `example` in its usual position, unless the artefact is present."""
        if self.is_present(text):
            return text
        if self.position == "end":
            return f"{text} {self.example}"
        return self.example + ("\n" if self.kind == "byline" else " ") + text


class _Candidate(NamedTuple):
    name: str
    kind: ArtefactKind
    pattern: str


def find_artefacts(sample: Sample) -> list[Artefact]:
    """Return the artefacts that predict the label in `sample`, the strongest first."""
    texts = sample.dataset.texts
    candidates = [
        *_find_bracketed_tags(texts),
        *_find_site_suffixes(texts),
        *map(_Candidate._make, _FIXED_PATTERNS),
    ]
    candidates += list(_find_boilerplate(sample, candidates))
    matches = [list(map(re.compile(candidate.pattern).search, texts)) for candidate in candidates]
    presence = np.array([[match is not None for match in column] for column in matches]).T  # (row, candidate)
    p_values = AssociationTest(sample).compute_p_values(sparse.csr_array(presence))
    rates = np.stack([presence[sample.labels == label].mean(0) for label in (0, 1)])  # (class, candidate)
    is_flagged = p_values * max(1, presence.any(0).sum()) <= SIGNIFICANCE_LEVEL
    is_flagged &= rates.max(0) >= MIN_CLASS_RATIO * rates.min(0)
    return [
        _build_artefact(candidates[index], list(filter(None, matches[index])), int(rates[:, index].argmax()))
        for index in np.argsort(-np.ptp(rates, axis=0), kind="stable")
        if is_flagged[index]
    ]


def _build_artefact(candidate: _Candidate, matches: list[re.Match[str]], label: int) -> Artefact:
    is_near_start = np.mean([match.start() < len(match.string) - match.end() for match in matches]) >= 0.5
    example = Counter(match[0].strip() for match in matches).most_common(1)[0][0]
    return Artefact(
        **candidate._asdict(), example=example, label=label, position="start" if is_near_start else "end"
    )


def _select_frequent(counts: Counter[str], min_count: float = MIN_TEXTS) -> list[str]:
    return [value for value, count in counts.most_common(MAX_CANDIDATES_PER_KIND) if count >= min_count]


def _find_bracketed_tags(texts: Sequence[str]) -> Iterator[_Candidate]:
    """Tags such as "(Reuters)" or "[VIDEO]", each with the dateline and byline before it."""
    counts: Counter[str] = Counter()
    detached_counts: Counter[str] = Counter()
    for text in texts:
        for match in _BRACKETED_TAG.finditer(text):
            counts[match[1]] += 1
            detached_counts[match[1]] += match.start() == 0 or match[2] is not None
    for tag in _select_frequent(detached_counts):
        if detached_counts[tag] >= MIN_DETACHED_FRACTION * counts[tag]:
            escaped = re.escape(tag)
            dateline = rf"(?:\A|(?<=[).:] )|(?<=\n))(?:{_BYLINE} )?(?:{_LOCATION} +)?{escaped}\s*{_DASH}"
            yield _Candidate(tag, "source tag", rf"{dateline}|{escaped}(?:\s*{_DASH})?")


def _find_site_suffixes(texts: Sequence[str]) -> Iterator[_Candidate]:
    """The site name at the end of a page title, as in "... | Daily Bugle"."""
    counts = Counter(match[0].strip() for text in texts if (match := _SITE_SUFFIX.search(text[-100:])))
    for suffix in _select_frequent(counts):
        yield _Candidate(suffix, "source tag", rf"\s{re.escape(suffix)}\Z")


def _find_boilerplate(sample: Sample, other_candidates: Sequence[_Candidate]) -> Iterator[_Candidate]:
    """Sentences that open or close many texts that are not near-duplicates of each other."""
    text_fractions: defaultdict[str, dict[int, float]] = defaultdict(dict)
    for text, cluster in zip(sample.dataset.texts, sample.clusters.tolist(), strict=True):
        opening = list(split_sentences(text[:EDGE_CHARACTERS]))[:2]
        closing = list(split_sentences(text[-EDGE_CHARACTERS:]))[-2:]
        for sentence in map(str.strip, opening + closing):
            if count_words(sentence) >= 3:
                text_fractions[sentence][cluster] = len(sentence) / len(text)
    counts = Counter({sentence: len(clusters) for sentence, clusters in text_fractions.items()})
    for sentence in _select_frequent(counts, max(MIN_TEXTS, MIN_BOILERPLATE_ROW_FRACTION * len(sample))):
        is_covered = any(
            re.search(candidate.pattern, context)
            for candidate in other_candidates
            for context in (f"{sentence}\n.", f". {sentence}")
        )
        text_fraction = np.median(list(text_fractions[sentence].values()))
        if text_fraction <= MAX_BOILERPLATE_TEXT_FRACTION and not is_covered:
            name = f"“{' '.join(sentence.split()[:3])}…”"
            yield _Candidate(name, "boilerplate", re.escape(sentence))
