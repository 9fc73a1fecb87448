"""How an encoder's token states become one vector, as a sentence-transformers checkpoint declares it."""

import functools
import json
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from unshortcut.models.checkpoint import Checkpoint, translate_errors

PoolingMode = Literal["cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken"]
#: The switches of older checkpoints, in the order in which their vectors are concatenated.
_MODES_BY_SWITCH: dict[str, PoolingMode] = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}


class Pooling(BaseModel):
    """Pooling settings. The field names are stored in cache keys and saved models.

    Args:
        modes: The reductions over tokens, whose results are concatenated.
        prompt: The text that precedes every input.
        include_prompt: Whether the tokens of `prompt` are pooled.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    modes: tuple[PoolingMode, ...] = ("mean",)
    prompt: str = ""
    include_prompt: bool = True


MEAN_POOLING = Pooling()


def read_pooling(checkpoint: Checkpoint) -> Pooling:
    """Return the pooling and the default prompt of `checkpoint`. A plain encoder has mean pooling."""
    return _read_pooling_files(checkpoint, checkpoint.revision)


@functools.cache
def _read_pooling_files(checkpoint: Checkpoint, _revision: str) -> Pooling:
    with translate_errors(checkpoint):
        modules = _read_json(checkpoint, "modules.json") or []
        directories = [module["path"] for module in modules if module["type"].endswith(".Pooling")]
        if not directories:
            return MEAN_POOLING
        pooling_config = _read_json(checkpoint, f"{directories[0]}/config.json") or {}
        model_config = _read_json(checkpoint, "config_sentence_transformers.json") or {}
        prompts = model_config.get("prompts") or {}
        prompt = prompts.get(model_config.get("default_prompt_name")) or ""
        return Pooling(
            modes=_parse_modes(pooling_config),
            prompt=prompt,
            include_prompt=not prompt or pooling_config.get("include_prompt", True),
        )


def _parse_modes(pooling_config: dict[str, Any]) -> tuple[Any, ...]:
    modes = pooling_config.get("pooling_mode")
    if isinstance(modes, str):
        return (modes,)
    switched_modes = [mode for switch, mode in _MODES_BY_SWITCH.items() if pooling_config.get(switch)]
    return tuple(modes or switched_modes or MEAN_POOLING.modes)


def _read_json(checkpoint: Checkpoint, filename: str) -> Any:
    path = checkpoint.find_file(filename)
    return json.loads(path.read_text(encoding="utf-8")) if path else None
