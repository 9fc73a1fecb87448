"""The contract of a mitigation that changes how a detector is trained, and the registry of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from unshortcut.core.config import ExperimentConfig
from unshortcut.core.registry import Registry
from unshortcut.detectors.base import Detector
from unshortcut.perturbations.rewriting.rewriter import Rewriter


@dataclass(frozen=True)
class MitigationContext:
    """What a defender has besides the training rows.

    Attributes:
        config: The options of the run.
        rewriter: None if no LLM can rewrite the dataset.
        english: Whether the dataset is in English.
    """

    config: ExperimentConfig
    rewriter: Rewriter | None
    english: bool


class Mitigation(ABC):
    """Turns a detector into one that relies less on shortcuts. It sees only training texts and labels."""

    def get_skip_reason(self, detector: Detector) -> str | None:
        """Return why `detector` cannot be wrapped, or None if it can."""
        return None

    @abstractmethod
    def wrap(self, detector: Detector, context: MitigationContext) -> Detector:
        """Return the mitigated version of `detector`, using the resources in `context`."""

    def list_rewrites(self, texts: Sequence[str], context: MitigationContext) -> dict[str, list[str]]:
        """Return, by style, the inputs that training on `texts` gives to the rewriter of `context`."""
        return {}


#: By the name that `--mitigations` takes. Any other name there is an SMF rewrite: a style or a chain.
MITIGATIONS: Registry[Mitigation] = Registry("mitigations", "unshortcut.mitigations")
