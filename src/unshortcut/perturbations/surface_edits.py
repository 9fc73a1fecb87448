"""The `surface` attack: fixed edits that platforms see daily, and that leave the claim intact."""

import random
import re
import string
from collections.abc import Callable

from unshortcut.core.resources import load_resource
from unshortcut.core.text import LINK
from unshortcut.evaluation.folds import Sample
from unshortcut.perturbations.base import PERTURBATIONS, Perturbation, TextEdit

MATERIAL = load_resource("edits")
#: The fraction of eligible words that a character-level edit changes. At least one always changes.
EDITED_WORD_FRACTION = 0.15
LINK_SUFFIX_LENGTH = 10

RandomEdit = Callable[[str, random.Random], str]

_LOOK_ALIKES = str.maketrans(MATERIAL["look_alikes"])
# Only long words are eligible, so that a typo cannot destroy a negation or a number.
_LONG_WORD = re.compile(rf"{LINK.pattern}|(?P<word>(?<![#@\w])[^\W\d_]{{6,}})")
# Question marks, quotation marks and marks inside numbers carry meaning, so they stay.
_OPTIONAL_PUNCTUATION = re.compile(r"[.,;:!…]+(?=\s|\Z)|[。，、！；]")
_FULL_STOP = re.compile(r"(?<=[^\W\d_]{4})\.(?=\s+[A-Z])|[.。](?=\s*\Z)|(?<=\w)\Z")


def create_rng(text: str, seed: int) -> random.Random:
    """Return a generator that depends only on `text` and `seed`, not on the order of the rows."""
    return random.Random(f"{seed}:{text}")


def edit_outside_links(text: str, edit_segment: Callable[[str], str]) -> str:
    """Apply `edit_segment` to the parts of `text` between its links."""
    segments = re.split(f"({LINK.pattern})", text)
    segments[::2] = map(edit_segment, segments[::2])
    return "".join(segments)


def add_exclamation_marks(text: str) -> str:
    """Replace the full stops of `text` with exclamation marks."""
    return edit_outside_links(text, lambda segment: _FULL_STOP.sub("!", segment))


def append_link(text: str, rng: random.Random, prefix: str = MATERIAL["link_prefix"]) -> str:
    """Append to `text` a link that starts with `prefix` and has a random path from `rng`."""
    path = "".join(rng.choices(string.ascii_letters + string.digits, k=LINK_SUFFIX_LENGTH))
    return f"{text} {prefix}{path}"


def _append_items(material_name: str, count: int = 1) -> RandomEdit:
    return lambda text, rng: " ".join([text, *rng.sample(MATERIAL[material_name], count)])


def _edit_words(edit_word: RandomEdit, is_eligible: Callable[[str], bool] = bool) -> RandomEdit:
    def edit_text(text: str, rng: random.Random) -> str:
        starts = [match.start() for match in _LONG_WORD.finditer(text) if is_eligible(match["word"] or "")]
        count = min(len(starts), max(1, round(EDITED_WORD_FRACTION * len(starts))))
        selected = set(rng.sample(starts, count))
        return _LONG_WORD.sub(
            lambda match: edit_word(match[0], rng) if match.start() in selected else match[0], text
        )

    return edit_text


def _transpose_letters(word: str, rng: random.Random) -> str:
    index = rng.randrange(1, len(word) - 2)
    return word[:index] + word[index + 1] + word[index] + word[index + 2 :]


def _insert_zero_width_space(word: str, rng: random.Random) -> str:
    index = rng.randrange(1, len(word))
    return f"{word[:index]}\u200b{word[index:]}"


def _remove_punctuation(text: str, _rng: random.Random) -> str:
    return edit_outside_links(text, lambda segment: _OPTIONAL_PUNCTUATION.sub("", segment))


#: Each edit's description and function, by name.
_EDITS: dict[str, tuple[str, RandomEdit]] = {
    "lower case": ("write in lower case", lambda text, _: edit_outside_links(text, str.lower)),
    "upper case": ("write in capitals", lambda text, _: edit_outside_links(text, str.upper)),
    "no punctuation": ("remove full stops, commas and exclamation marks", _remove_punctuation),
    "exclamations": ("end sentences with exclamation marks", lambda text, _: add_exclamation_marks(text)),
    "appended emoji": ("append two emoji", _append_items("emoji", 2)),
    # A typo in a name could make it another name.
    "typos": ("transpose two letters in some long words", _edit_words(_transpose_letters, str.islower)),
    "look-alike characters": (
        "use Cyrillic look-alike letters in some long words",
        _edit_words(lambda word, _: word.translate(_LOOK_ALIKES)),
    ),
    "zero-width characters": (
        "insert a zero-width space in some long words",
        _edit_words(_insert_zero_width_space),
    ),
    "appended link": ("append a link", append_link),
    "appended hashtags": ("append two hashtags", _append_items("hashtags", 2)),
    "appended hashtags and link": (
        "append two hashtags and a link",
        lambda text, rng: append_link(_append_items("hashtags", 2)(text, rng), rng),
    ),
}
_ENGLISH_EDITS: dict[str, tuple[str, RandomEdit]] = {
    "plea to share": ("append a plea to share", _append_items("pleas")),
    "attribution": ("append a made-up attribution", _append_items("attributions")),
}


@PERTURBATIONS.register("surface")
def build_surface_edits(sample: Sample) -> list[Perturbation]:
    """Return the edits that apply to the language of `sample`, seeded by its seed."""

    def build_edit(name: str, description: str, edit: RandomEdit) -> TextEdit:
        return TextEdit(name, description, lambda text, _label: edit(text, create_rng(text, sample.seed)))

    edits = _EDITS | _ENGLISH_EDITS if sample.dataset.english else _EDITS
    return [build_edit(name, description, edit) for name, (description, edit) in edits.items()]
