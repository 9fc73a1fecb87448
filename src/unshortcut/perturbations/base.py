"""The contract of a perturbation, and the registry of attacks that consist of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from unshortcut.core.registry import Registry
from unshortcut.core.step import Runner
from unshortcut.core.types import Ints
from unshortcut.evaluation.folds import Sample
from unshortcut.perturbations.rewriting.rewriter import Rewrite


class Perturbation(ABC):
    """One fixed, seeded change to texts. It never sees a detector's output."""

    #: Unique within its attack, and stored in run directories.
    name: str
    #: A phrase for reports, such as "append two hashtags and a link".
    description: str
    #: False for a change that may alter the claim. It is reported as sensitivity and decides no verdict.
    preserves_claim: bool = True

    @abstractmethod
    def apply(self, texts: Sequence[str], labels: Ints, runner: Runner) -> list[Rewrite]:
        """Return one `Rewrite` per text, with the status "unchanged" where the change does not apply.

        `labels` (1 is fake) let a perturbation move a cue from one class to the other.
        """


@dataclass(frozen=True)
class TextEdit(Perturbation):
    """A perturbation that is a function of a text and its label."""

    name: str
    description: str
    edit_text: Callable[[str, int], str]
    preserves_claim: bool = True

    def apply(self, texts: Sequence[str], labels: Ints, runner: Runner) -> list[Rewrite]:
        """Return `edit_text` of each of `texts` and `labels`. `runner` is unused."""
        edited_texts = [self.edit_text(text, int(label)) for text, label in zip(texts, labels, strict=True)]
        return [
            Rewrite(text, "unchanged") if edited == text or not edited.strip() else Rewrite(edited, "kept")
            for text, edited in zip(texts, edited_texts, strict=True)
        ]


#: Builds an attack's perturbations for a labelled sample, whose `seed` decides any random choice.
AttackFactory = Callable[[Sample], Sequence[Perturbation]]

#: The attacks that need no LLM, by the name that `--attacks` takes.
PERTURBATIONS: Registry[AttackFactory] = Registry("perturbations", "unshortcut.perturbations")
