"""Styles, attacks and hardening views, from the built-in file and the user's `--prompts` file."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from unshortcut.core.errors import InputError
from unshortcut.core.resources import load_resource, read_toml
from unshortcut.core.validation import validate_model
from unshortcut.models.prompt import Prompt


class _StyleDefinition(BaseModel):
    model_config = ConfigDict(extra="forbid")
    instruction: str = Field(min_length=1)
    examples: list[str] = []
    output_length_ratio: float = Field(1.5, ge=0, alias="growth")
    base_output_tokens: int = Field(32, ge=1, alias="spare")
    adds_facts: bool = False


class _PromptsFile(BaseModel):
    model_config = ConfigDict(extra="forbid")
    system: str = load_resource("styles")["system"]
    texts: list[str] = load_resource("styles")["texts"]
    attacks: dict[str, list[str]] = {}
    harden: dict[str, list[list[str]]] = {}
    styles: dict[str, _StyleDefinition] = {}

    def build_prompt(self, name: str) -> Prompt:
        style = self.styles[name]
        if style.examples and len(style.examples) != len(self.texts):
            raise InputError(
                f"The style {name} has {len(style.examples)} examples for {len(self.texts)} texts."
                " Give one for each."
            )
        return Prompt(
            name=name,
            instruction=style.instruction,
            system=self.system,
            examples=tuple(zip(self.texts, style.examples, strict=False)),
            output_length_ratio=style.output_length_ratio,
            base_output_tokens=style.base_output_tokens,
            preserve_numbers=not style.adds_facts,
        )


@dataclass(frozen=True)
class Styles:
    """The `prompts` by style, the styles of each of the `attacks`, and the rows of hardening `views`."""

    prompts: dict[str, Prompt]
    attacks: dict[str, list[str]]
    views: list[list[str]]
    #: The built-in styles that no prompts file replaces.
    builtin_names: frozenset[str] = frozenset()

    @classmethod
    def load(cls, prompts_path: str | Path | None = None) -> Self:
        """Load the built-in styles, extended and overridden by the file at `prompts_path`."""
        files = [validate_model(_PromptsFile, load_resource("styles"), "the built-in styles")]
        if prompts_path:
            files.append(validate_model(_PromptsFile, read_toml(prompts_path), str(prompts_path)))
        styles = cls(
            prompts={name: file.build_prompt(name) for file in files for name in file.styles},
            attacks={name: members for file in files for name, members in file.attacks.items()},
            views=[file.harden["views"] for file in files if "views" in file.harden][-1],
            builtin_names=frozenset(files[0].styles).difference(*(file.styles for file in files[1:])),
        )
        for name, members in styles.attacks.items():
            if len(set(members)) < 2:
                raise InputError(f"The attack {name} needs at least two styles.")
        styles.require(style for members in [*styles.attacks.values(), *styles.views] for style in members)
        return styles

    def require(self, names: Iterable[str]) -> None:
        """Raise `InputError` if one of `names` is not a style."""
        for name in names:
            if name not in self.prompts:
                raise InputError(f"There is no style {name!r}. Choose from: {', '.join(self.prompts)}.")
