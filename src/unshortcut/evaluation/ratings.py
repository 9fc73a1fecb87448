"""Blind rating sheets for the user's own raters, and the raters' agreement."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from unshortcut.core.errors import InputError
from unshortcut.core.schema.audit import RaterAgreement
from unshortcut.evaluation.conditions import Variants

PAIRS_PER_QUESTION = 50
SAME_FACT_TASK = "same fact"
SAME_FACT_QUESTION = "Do both texts state the same fact? Answer yes or no."
VALID_ANSWERS = {"a", "b", "yes", "no", "unsure"}


class _Item(NamedTuple):
    task: str
    question: str
    A: str
    B: str
    truth: str


def build_rating_sheets(
    attacks: Mapping[str, tuple[Sequence[str], Variants]], seed: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a sheet and its key for the originals and variants of `attacks`, shuffled by `seed`."""
    rng = np.random.default_rng(seed)
    items = [item for name, texts in attacks.items() for item in _build_items(name, *texts, rng)]
    table = pd.DataFrame(items, columns=_Item._fields).iloc[rng.permutation(len(items))]
    table.insert(0, "item", range(1, len(table) + 1))
    return table[["item", "question", "A", "B"]].assign(answer=""), table[["item", "task", "truth"]]


def _build_items(
    attack: str, originals: Sequence[str], variants: Variants, rng: np.random.Generator
) -> Iterator[_Item]:
    rows = rng.permutation(len(originals))[:PAIRS_PER_QUESTION]
    styles = list(variants)
    style_pairs = list(combinations(styles, 2))
    for index, row in enumerate(rows):
        style_pair = style_pairs[index % len(style_pairs)]
        style_a, style_b = rng.permutation(style_pair)
        question = f'Which text is more "{style_pair[0]}"? Answer A, B or unsure.'
        truth = "a" if style_a == style_pair[0] else "b"
        yield _Item(attack, question, variants[style_a][row], variants[style_b][row], truth)
        # Half of the pairs use another row's rewrite, so that a constant answer scores 50%.
        paired_row = row if index % 2 else rows[index - 1]
        rewrite = variants[rng.choice(styles)][paired_row]
        yield _Item(
            SAME_FACT_TASK, SAME_FACT_QUESTION, originals[row], rewrite, "yes" if paired_row == row else "no"
        )


def compute_fleiss_kappa(answers: pd.DataFrame) -> float:
    """Return Fleiss' kappa of `answers`, which has a row per item and a column per rater."""
    from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

    counts, categories = aggregate_raters(answers.to_numpy(dtype=str))
    return float(fleiss_kappa(counts)) if len(categories) > 1 else 1.0


def compute_agreement(key: pd.DataFrame, sheets: Mapping[str, pd.DataFrame]) -> list[RaterAgreement]:
    """Score each rater's sheet in `sheets` against `key`, by task. Blank answers are ignored."""
    from sklearn.metrics import cohen_kappa_score

    key = key.set_index(key["item"].astype(str))
    answers_by_rater = {rater: _parse_answers(sheet, rater, key.index) for rater, sheet in sheets.items()}
    answers = pd.DataFrame(answers_by_rater).reindex(key.index)
    records = []
    for task, truth in key.groupby("task")["truth"]:
        task_answers = answers.loc[truth.index]
        complete = task_answers.dropna()
        fleiss = compute_fleiss_kappa(complete) if len(sheets) > 1 and len(complete) else None
        for rater in task_answers.columns[task_answers.notna().any()]:
            actual = task_answers[rater].dropna()
            expected = truth[actual.index]
            is_kappa_defined = len({*actual, *expected}) > 1
            records.append(
                RaterAgreement(
                    task=task,
                    rater=rater,
                    items=len(actual),
                    accuracy=(actual == expected).mean(),
                    cohen=cohen_kappa_score(actual, expected) if is_kappa_defined else None,
                    fleiss=fleiss,
                )
            )
    if not records:
        raise InputError("The sheets contain no answers. Fill in their answer column.")
    return records


def _parse_answers(sheet: pd.DataFrame, rater: str, items: pd.Index) -> pd.Series:
    answers = sheet.set_index("item")["answer"].str.lower()
    answers = answers[answers != ""]
    if answers.index.has_duplicates or not answers.index.isin(items).all():
        raise InputError(f"The items of {rater} are not those of this run's rating sheet.")
    for item, answer in answers.items():
        if answer not in VALID_ANSWERS:
            raise InputError(
                f"Item {item} of {rater} has the answer {answer!r}. Use A, B, unsure, yes or no."
            )
    return answers
