"""Parses the model-written corpus and builds the rewriter's training pairs from it."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from zlib import crc32

CORPUS_DIRECTORY = Path(__file__).parent / "corpus"
STYLE_PAIRS = (
    ("positive", "negative"),
    ("formal", "informal"),
    ("sensational", "wire"),
    ("simple", "complex"),
    ("young", "elder"),
)
SINGLE_STYLES = ("neutral", "summary", "paraphrase", "rewriting", "open-ended", "male", "female")
OPPOSITE_STYLES = dict(STYLE_PAIRS) | {second: first for first, second in STYLE_PAIRS}
STYLES = (*OPPOSITE_STYLES, *SINGLE_STYLES)
#: The styles that SMF applies to text that is already restyled.
MITIGATION_STYLES = ("neutral", "summary", "paraphrase")
RESTYLED_INPUTS_PER_RECORD = 2
OPPOSITE_TARGET_PROBABILITY = 0.3
VALIDATION_MODULUS = 40
#: Loosely aligned pairs teach a small model to invent, so this fraction of each style is dropped.
UNALIGNED_FRACTION = 0.3
#: A capitalised word in more records than this is a place or a title, and is not substituted.
MAX_RECORDS_PER_NAME = 2

_LINK_PATTERN = re.compile(r"\s*https?://\S+")
_TAG_PATTERN = re.compile(r"\s*[#@](\w+)")
_NUMBER_PATTERN = re.compile(r"(?<![\w-])\d+(?:[.,]\d+)*")
_NAME_PATTERN = re.compile(r"(?<=[a-z,] )[A-Z][a-z]{3,}\b")


@dataclass(frozen=True)
class Record:
    """One source text of the genre `kind`, and its `rewrites` by style."""

    kind: str
    source: str
    rewrites: dict[str, str]

    @property
    def is_validation(self) -> bool:
        """Whether the record is held out. The answer does not change when the corpus grows."""
        return crc32(self.source.encode()) % VALIDATION_MODULUS == 0


@dataclass(frozen=True)
class PairGroup:
    """The training pairs that share one input `text`, as `targets` by style."""

    text: str
    targets: dict[str, str]


def parse_records(content: str, file_name: str = "corpus") -> list[Record]:
    """Parse the blank-line-separated records in `content`, without their links.

    The package removes links before it calls the adapter, so the adapter never has to copy one.

    Raises:
        ValueError: A record in `file_name` has an unknown, repeated, empty or missing field.
    """
    records = []
    for block in filter(None, re.split(r"\n\s*\n", content.strip())):
        fields: dict[str, str] = {}
        for line in block.splitlines():
            name, _, value = line.partition(": ")
            if name not in ("kind", "source", *STYLES) or name in fields or not value.strip():
                raise ValueError(f"{file_name}: unknown, repeated or empty field in line {line!r}.")
            fields[name] = _LINK_PATTERN.sub("", value).strip()
        if not {"kind", "source", "neutral"} <= fields.keys():
            raise ValueError(f"{file_name}: record {block[:80]!r} needs kind, source and neutral.")
        records.append(Record(fields.pop("kind"), fields.pop("source"), fields))
    return records


def load_records(corpus_directory: Path = CORPUS_DIRECTORY) -> list[Record]:
    """Parse every `.txt` file in `corpus_directory`, in name order."""
    records = []
    for path in sorted(corpus_directory.glob("*.txt")):
        records += parse_records(path.read_text(encoding="utf-8"), path.name)
    return records


def build_group(text: str, targets: dict[str, str]) -> PairGroup:
    """Pair `text` with those `targets` that it supports, so that no pair teaches invention.

    A hashtag or mention that `text` lacks is removed. A target is dropped if it has a number
    that `text` lacks, or if it is a copy of `text`.
    """

    def filter_tag(match: re.Match[str]) -> str:
        return match[0] if match[1].lower() in text.lower() else ""

    numbers = set(_NUMBER_PATTERN.findall(text))
    supported = {}
    for style, target in targets.items():
        target = _TAG_PATTERN.sub(filter_tag, target).strip()
        if set(_NUMBER_PATTERN.findall(target)) <= numbers and target.lower() != text.lower():
            supported[style] = target
    return PairGroup(text, supported)


def build_restyled_group(record: Record, input_style: str, include_opposite: bool) -> PairGroup:
    """Pair the `input_style` rewrite of `record` with its mitigation styles and, optionally, its opposite."""
    target_styles = list(MITIGATION_STYLES)
    if include_opposite:
        target_styles.append(OPPOSITE_STYLES[input_style])
    targets = {style: record.rewrites[style] for style in target_styles if style in record.rewrites}
    return build_group(record.rewrites[input_style], targets)


def find_names(records: Sequence[Record]) -> list[str]:
    """Return the rare words that the sources of `records` capitalise in mid-sentence and never lower-case."""
    counts = Counter(name for record in records for name in set(_NAME_PATTERN.findall(record.source)))
    plain_text = " ".join(f"{record.source} {record.rewrites['neutral']}" for record in records)
    lower_case_words = set(re.findall(r"\b[a-z]+", plain_text))
    return sorted(
        name
        for name, count in counts.items()
        if count <= MAX_RECORDS_PER_NAME and name.lower() not in lower_case_words
    )


def substitute_entities(group: PairGroup, names: Sequence[str], rng: random.Random) -> PairGroup:
    """Replace `names` and numbers alike in all texts of `group`, so that they must be copied."""
    replacements = {}
    for name in sorted(set(re.findall(r"[A-Za-z]+", group.text.title())).intersection(names)):
        replacement = rng.choice(names)
        for convert_case in (str.title, str.lower, str.upper):
            replacements[convert_case(name)] = convert_case(replacement)
    for number in _NUMBER_PATTERN.findall(group.text):
        # A target that spells the number in words would no longer agree with the input.
        is_copied = all(number in _NUMBER_PATTERN.findall(target) for target in group.targets.values())
        is_ordinal = re.search(rf"{number}(?:st|nd|rd|th)", group.text)
        if is_copied and not is_ordinal and len(number) > 1 and not number.endswith("0"):
            replacements[number] = number[:-1] + rng.choice("23456789")

    def substitute(text: str) -> str:
        pattern = rf"[A-Za-z]+|{_NUMBER_PATTERN.pattern}"
        return re.sub(pattern, lambda match: replacements.get(match[0], match[0]), text)

    targets = {style: substitute(target) for style, target in group.targets.items()}
    return PairGroup(substitute(group.text), targets)


def measure_alignment(text: str, target: str) -> float:
    """Return the fraction, from 0 to 1, of the words that `text` and `target` share in order."""
    return SequenceMatcher(None, re.findall(r"\w+", text.lower()), re.findall(r"\w+", target.lower())).ratio()


def drop_unaligned_targets(groups: Sequence[PairGroup]) -> list[PairGroup]:
    """Return `groups` without the least aligned `UNALIGNED_FRACTION` of each style's targets."""
    alignments = defaultdict(list)
    for group in groups:
        for style, target in group.targets.items():
            alignments[style].append(measure_alignment(group.text, target))
    thresholds = {
        style: sorted(values)[int(UNALIGNED_FRACTION * len(values))] for style, values in alignments.items()
    }
    aligned_groups = []
    for group in groups:
        targets = {
            style: target
            for style, target in group.targets.items()
            if measure_alignment(group.text, target) >= thresholds[style]
        }
        if targets:
            aligned_groups.append(PairGroup(group.text, targets))
    return aligned_groups


def build_epoch(records: Sequence[Record], epoch: int, seed: int = 0) -> list[PairGroup]:
    """Return the shuffled pair groups of `records` for `epoch`. Equal arguments give equal groups.

    Each record gives its source with every rewrite, and two of its rewrites as inputs, in
    rotation over the epochs. A name or number is seen unsubstituted only once.
    """
    rng = random.Random(f"{seed}/{epoch}")
    names = find_names(records)
    groups = []
    for record in records:
        source_group = build_group(record.source, record.rewrites)
        groups.append(substitute_entities(source_group, names, rng) if epoch else source_group)
        input_styles = [style for style in record.rewrites if style in OPPOSITE_STYLES]
        random.Random(record.source).shuffle(input_styles)
        for offset in range(min(RESTYLED_INPUTS_PER_RECORD, len(input_styles))):
            input_style = input_styles[(epoch * RESTYLED_INPUTS_PER_RECORD + offset) % len(input_styles)]
            group = build_restyled_group(record, input_style, rng.random() < OPPOSITE_TARGET_PROBABILITY)
            groups.append(substitute_entities(group, names, rng))
    rng.shuffle(groups)
    return drop_unaligned_targets(groups)
