"""Generation with the packaged LoRA adapter."""

import functools
import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from unshortcut.core.resources import RESOURCE_DIRECTORY
from unshortcut.core.step import Step
from unshortcut.models.backends.local import get_generation_batch_size
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.distilled.guidance import END_TOKEN, EditCosts, SourceGuide
from unshortcut.models.precision import Precision, select_precision
from unshortcut.models.prompt import Completion, Prompt

DISTILLED_NAME = "the distilled rewriter"
ADAPTER_DIRECTORY = RESOURCE_DIRECTORY / "rewriter"
BASE_CHECKPOINT = Checkpoint(
    "HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac"
)
# The text precedes the style, so that in training all styles of one text share its keys and values.
PROMPT_PREFIX = "<|im_start|>"
PROMPT_SUFFIX = END_TOKEN + "{style}\n"
#: Increment when `SourceGuide` selects differently, since cached rewrites depend on it.
GUIDANCE_VERSION = 1
#: A batch ends with nearly empty steps, which cost a small model almost as much as full ones.
MIN_BATCH_SIZE = 256


@functools.cache
def hash_adapter() -> str:
    """Return a digest of the adapter's weights and word lists."""
    digest = hashlib.sha256()
    for path in sorted([*ADAPTER_DIRECTORY.glob("*.safetensors"), *ADAPTER_DIRECTORY.glob("*.toml")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


@dataclass(frozen=True)
class DistilledStep(Step[str, Completion]):
    """Rewrites each text in the built-in style of `prompt`, guided by `costs`.

    Only the name and the token limit of `prompt` are used: the adapter needs no instruction.
    """

    prompt: Prompt
    costs: EditCosts = field(default_factory=EditCosts)
    precision: Precision = field(default_factory=lambda: select_precision("generate"))

    @property
    def title(self) -> str:
        return f"Writing {self.prompt.name} with {DISTILLED_NAME}"

    @property
    def batch_size(self) -> int:
        return max(MIN_BATCH_SIZE, get_generation_batch_size(self.precision))

    def get_cache_config(self) -> dict[str, Any]:
        return {
            "adapter": hash_adapter(),
            "style": self.prompt.name,
            "token_limit": [self.prompt.base_output_tokens, self.prompt.output_length_ratio],
            "guidance": [GUIDANCE_VERSION, asdict(self.costs)],
            "precision": self.precision,
        } | BASE_CHECKPOINT.get_cache_config()

    def __call__(self, batch: Sequence[str]) -> list[Completion]:
        from unshortcut.models.runtime.generation import generate

        return generate(
            BASE_CHECKPOINT,
            self.precision,
            self.prompt,
            batch,
            template=(PROMPT_PREFIX, PROMPT_SUFFIX.format(style=self.prompt.name)),
            adapter=ADAPTER_DIRECTORY,
            create_selector=functools.partial(SourceGuide, style=self.prompt.name, costs=self.costs),
        )
