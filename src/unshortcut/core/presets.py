"""The checkpoints, sizes and hyperparameters that `--preset` selects."""

from unshortcut.core.config import FrozenModel, Size
from unshortcut.core.resources import load_resource


class TrainingConfig(FrozenModel):
    """The hyperparameters of one network that trains on frozen features."""

    hidden_size: int
    dropout: float
    learning_rate: float
    batch_size: int
    weight_decay: float = 1e-5
    max_epochs: int = 100
    #: Training stops after this many epochs, or steps, without a better validation score.
    early_stopping_epochs: int = 25
    early_stopping_steps: int | None = None
    #: The epochs before DisC's swap loss starts. Early stopping cannot select them.
    warmup_epochs: int = 0


class Preset(FrozenModel):
    """The defaults of the options of the same names, and the models behind each component."""

    llm: str
    rows: int
    #: Whether the sample has the same number of rows in each class.
    balanced: bool = False
    sample: Size | None = None
    lead: Size | None = None
    #: The input limit of the detectors' encoders.
    max_tokens: int
    attacks: tuple[str, ...]
    mitigations: tuple[str, ...]
    detectors: tuple[str, ...]
    #: The checkpoint and the input limit of each indicator.
    indicators: dict[str, str]
    indicator_tokens: dict[str, int]
    #: The checkpoints of the detectors bert, deberta and catch.
    encoders: dict[str, str]
    #: CMTR's abstractive summarizer.
    summarizer: str
    #: CATCH's pretrained decoder. If None, a small decoder is trained from scratch.
    decoder: str | None = None
    #: The hyperparameters of the networks head, cmtr, disc and catch.
    schedules: dict[str, TrainingConfig]


def load_preset(name: str) -> Preset:
    """Return the preset called `name`: "default" or "paper"."""
    return Preset.model_validate(load_resource("presets")[name])
