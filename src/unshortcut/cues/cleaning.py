"""The stored form of a text cleaning: the artefacts to remove, in order."""

import re
from collections.abc import Iterable
from pathlib import Path

from unshortcut.core.config import FrozenModel
from unshortcut.core.errors import InputError
from unshortcut.core.files import create_temporary_path
from unshortcut.core.run import read_versioned_json, write_json
from unshortcut.core.validation import validate_model
from unshortcut.cues.artefacts import Artefact

CLEANING_FORMAT = 1
#: Removing one artefact can move another to the start or end of the text, where its pattern is anchored.
PASS_COUNT = 2


class CleaningRules(FrozenModel):
    """The `artefacts` that `clean` found in its training rows."""

    format: int = CLEANING_FORMAT
    artefacts: tuple[Artefact, ...]

    @classmethod
    def read(cls, path: Path) -> "CleaningRules":
        """Read the JSON file at `path`."""
        record = read_versioned_json(path, CLEANING_FORMAT, "Name a .cleaner.json file that clean wrote.")
        rules = validate_model(cls, record, str(path))
        for artefact in rules.artefacts:
            try:
                re.compile(artefact.pattern)
            except re.error as error:
                raise InputError(f"In {path}, the pattern of {artefact.name} is invalid: {error}.") from None
        return rules

    def write(self, path: Path) -> None:
        """Write the rules to `path` as JSON, atomically."""
        with create_temporary_path(path) as temporary_path:
            write_json(temporary_path, self.model_dump(mode="json"))
            temporary_path.replace(path)

    def clean_texts(self, texts: Iterable[str]) -> list[str]:
        """Return `texts` without the artefacts."""
        return [self._clean_text(text) for text in texts]

    def _clean_text(self, text: str) -> str:
        for _ in range(PASS_COUNT):
            previous = text
            for artefact in self.artefacts:
                text = artefact.remove(text)
            if text == previous:
                break
        return text
