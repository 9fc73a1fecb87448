"""Validates `--analyses`."""

from pathlib import Path

from unshortcut.core.config import ExperimentConfig
from unshortcut.core.errors import InputError
from unshortcut.core.split import Partition
from unshortcut.data.sentiment import read_sentiment_set

ANALYSIS_NAMES = (
    "curves",
    "alpha",
    "transfer",
    "same-style",
    "fidelity",
    "sentiment-shift",
    "convergence",
    "ratings",
)
MAX_TRANSFER_ROWS = 2000


def read_transfer_test(config: ExperimentConfig) -> Partition:
    """Read the `sentiment_set` of `config`, in which negative texts have the label of fake ones."""
    return read_sentiment_set(Path(str(config.sentiment_set)), MAX_TRANSFER_ROWS)


def select_analyses(config: ExperimentConfig) -> list[str]:
    """Return the analyses that `config` requests. "all" omits those that its other options rule out."""
    skip_reasons = {}
    if config.sentiment_set:
        read_transfer_test(config)  # an invalid file must fail before any work
    else:
        skip_reasons["transfer"] = "needs --sentiment-set FILE"
    if not config.examples:
        skip_reasons["ratings"] = "writes texts, which --no-examples forbids"
    for name in config.analyses:
        if name not in (*ANALYSIS_NAMES, "all"):
            raise InputError(f"There is no analysis {name!r}. Choose from: {', '.join(ANALYSIS_NAMES)}, all.")
        if name in skip_reasons:
            raise InputError(f"The analysis {name} {skip_reasons[name]}.")
    requested = ANALYSIS_NAMES if "all" in config.analyses else config.analyses
    return [name for name in ANALYSIS_NAMES if name in requested and name not in skip_reasons]
