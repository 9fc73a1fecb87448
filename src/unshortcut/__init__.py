"""Find the shortcuts in misinformation data, test a detector against restyling, and train one that holds."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from unshortcut.core.errors import InputError, ModelError, UnshortcutError

if TYPE_CHECKING:
    from unshortcut.api.audit import audit
    from unshortcut.api.augment import augment
    from unshortcut.api.cache import cache
    from unshortcut.api.claims import claims
    from unshortcut.api.clean import clean
    from unshortcut.api.compare import compare
    from unshortcut.api.datasets import datasets
    from unshortcut.api.demo import demo
    from unshortcut.api.estimator import HardenedDetector, load
    from unshortcut.api.export import export
    from unshortcut.api.harden import harden
    from unshortcut.api.inspect import inspect
    from unshortcut.api.predict import predict
    from unshortcut.api.ratings import ratings
    from unshortcut.api.report import report
    from unshortcut.api.result import Plan, Result
    from unshortcut.api.rewrite import rewrite
    from unshortcut.api.stress import stress
    from unshortcut.api.study import study
    from unshortcut.api.text_cleaner import TextCleaner

__all__ = [
    "HardenedDetector",
    "InputError",
    "ModelError",
    "Plan",
    "Result",
    "TextCleaner",
    "UnshortcutError",
    "audit",
    "augment",
    "cache",
    "claims",
    "clean",
    "compare",
    "datasets",
    "demo",
    "export",
    "harden",
    "inspect",
    "load",
    "predict",
    "ratings",
    "report",
    "rewrite",
    "stress",
    "study",
]

# Every other name is defined in the module of that name.
_MODULE_NAMES = {
    "HardenedDetector": "estimator",
    "load": "estimator",
    "Plan": "result",
    "Result": "result",
    "TextCleaner": "text_cleaner",
}


def __getattr__(name: str) -> Any:
    """Import on first use, which keeps `--help` fast."""
    if name not in __all__:
        raise AttributeError(f"module 'unshortcut' has no attribute {name!r}")
    return getattr(import_module(f"unshortcut.api.{_MODULE_NAMES.get(name, name)}"), name)


def __dir__() -> list[str]:
    return __all__
