"""The paper's Shortcut Mitigation Framework: every text is rewritten before training and before testing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from unshortcut.core.split import Condition
from unshortcut.perturbations.rewriting.rewriter import Rewriter


def parse_chain(mitigation: str) -> list[str]:
    """Return the styles of `mitigation`, such as "neutral+summary"."""
    return [style.strip() for style in mitigation.split("+")]


def get_precomputed_column(style: str, mitigation: str) -> str:
    """Return the name of the column that holds the `--ready` column `style` after `mitigation`."""
    return "_then_".join([style, *parse_chain(mitigation)])


def is_precomputed(columns: pd.DataFrame, styles: Sequence[str], mitigation: str) -> bool:
    """Return whether `columns` has each of `styles` after `mitigation`."""
    return all(get_precomputed_column(style, mitigation) in columns for style in styles)


def rewrite_texts(texts: Sequence[str], mitigation: str, rewriter: Rewriter) -> dict[str, str]:
    """Map each of `texts` to its `mitigation` by `rewriter`, or to itself where that fails."""
    unique_texts = list(dict.fromkeys(texts))
    rewrites = rewriter.rewrite_chain(unique_texts, parse_chain(mitigation))
    return {text: rewrite.text for text, rewrite in zip(unique_texts, rewrites, strict=True)}


def apply_to_condition(condition: Condition, mitigation: str, rewrites: Mapping[str, str]) -> Condition:
    """Return `condition` under the name `mitigation`, with every text replaced through `rewrites`."""
    splits = [split.replace_texts(rewrites) for split in condition.splits]
    return replace(condition, mitigation=mitigation, splits=splits)
