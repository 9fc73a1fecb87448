"""Creates the detector that a value of `--detectors` names."""

from difflib import get_close_matches
from pathlib import Path

from unshortcut.core.errors import InputError
from unshortcut.core.presets import Preset
from unshortcut.detectors.base import DETECTORS, Detector, DetectorContext
from unshortcut.detectors.custom import CustomDetector
from unshortcut.detectors.frozen_encoder import create_encoder_head
from unshortcut.detectors.references import import_reference, is_reference
from unshortcut.models.llm import Llm


def create_detector(name: str, preset: Preset, llm: Llm | None) -> Detector:
    """Return the detector for `name`, with the checkpoints and hyperparameters of `preset`.

    `name` is a registered name, `module:object`, or an encoder's checkpoint. `llm` serves as the judge.
    """
    context = DetectorContext(name, preset, llm)
    if name in DETECTORS:
        created = DETECTORS.get(name)(context)
        return created if isinstance(created, Detector) else CustomDetector.from_object(created)
    if is_reference(name):
        return CustomDetector.from_object(import_reference(name))
    suggestions = get_close_matches(name, DETECTORS.list_names(), n=1, cutoff=0.7)
    if suggestions and "/" not in name and not Path(name).is_dir():
        raise InputError(f"There is no detector {name}. Did you mean {suggestions[0]}?")
    return create_encoder_head(context)
