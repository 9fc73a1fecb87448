"""Generates the texts of a stress test. Nothing here sees a detector's output."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from unshortcut.core.types import LABEL_NAMES
from unshortcut.evaluation.folds import Sample
from unshortcut.experiments.attacks import AttackPlan
from unshortcut.experiments.session import Session
from unshortcut.experiments.stress_plan import StressPlan
from unshortcut.perturbations.base import PERTURBATIONS


@dataclass(frozen=True)
class Variant:
    """One full-length text for each row of an attack, in one style or after one edit."""

    name: str
    description: str
    texts: list[str]
    preserves_claim: bool


@dataclass(frozen=True, eq=False)
class AttackTexts:
    """The variants of one attack.

    Attributes:
        name: The attack's name.
        sample: The rows that the attack was given.
        variants: Its styles or edits.
        failures: By index in `sample`, the status of the failed rewrite that excludes a row from the attack.
        style_plan: None for an attack that consists of edits.
        cut_count: The rows of which the LLM restyled less than the detector reads.
    """

    name: str
    sample: Sample
    variants: Sequence[Variant]
    failures: Mapping[int, str]
    style_plan: AttackPlan | None = None
    cut_count: int = 0

    @property
    def kept_indices(self) -> list[int]:
        """The indices in `sample` of the rows that have every variant."""
        return [index for index in range(len(self.sample)) if index not in self.failures]

    def count_failures(self) -> dict[str, dict[str, int]]:
        """Return the number of excluded rows by class name and status."""
        counts: dict[str, Counter[str]] = {name: Counter() for name in LABEL_NAMES}
        for index, status in self.failures.items():
            counts[LABEL_NAMES[self.sample.labels[index]]][status] += 1
        return {name: dict(counter) for name, counter in counts.items()}

    def collect_texts(self) -> set[str]:
        """Return the variants of the rows that were kept."""
        indices = self.kept_indices
        return {variant.texts[index] for variant in self.variants for index in indices}


def generate_attacks(plan: StressPlan, session: Session) -> list[AttackTexts]:
    """Return the texts of each attack in `plan`, using the runner and the LLM of `session`."""
    attacks = [_apply_edits(name, plan.sample, session) for name in plan.edit_attacks]
    for attack in plan.style_attacks:
        if attack.ready:
            attacks.append(_read_columns(attack, plan.llm_sample if session.config.sample else plan.sample))
        else:
            attacks.append(_restyle_texts(attack, plan, session))
    return attacks


def collect_texts(plan: StressPlan, attacks: Sequence[AttackTexts]) -> list[str]:
    """Return each original in `plan` and variant in `attacks` once, in an order that reveals no label."""
    return sorted(set(plan.sample.dataset.texts).union(*(attack.collect_texts() for attack in attacks)))


def _apply_edits(name: str, sample: Sample, session: Session) -> AttackTexts:
    variants = []
    failures: dict[int, str] = {}
    for edit in PERTURBATIONS.get(name)(sample):
        rewrites = edit.apply(sample.dataset.texts, sample.labels, session.runner)
        if all(rewrite.status == "unchanged" for rewrite in rewrites):
            continue
        texts = [rewrite.text for rewrite in rewrites]
        variants.append(Variant(edit.name, edit.description, texts, edit.preserves_claim))
        for index, rewrite in enumerate(rewrites):
            if rewrite.status not in ("kept", "unchanged"):
                failures.setdefault(index, rewrite.status)
    return AttackTexts(name, sample, variants, failures)


def _read_columns(attack: AttackPlan, sample: Sample) -> AttackTexts:
    columns = sample.dataset.columns
    variants = [
        Variant(name, f"use the column {name}", columns[name].tolist(), preserves_claim=True)
        for name in attack.styles
    ]
    is_empty = (columns[list(attack.styles)] == "").any(axis=1)
    return AttackTexts(
        attack.name, sample, variants, dict.fromkeys(np.flatnonzero(is_empty).tolist(), "empty"), attack
    )


def _restyle_texts(attack: AttackPlan, plan: StressPlan, session: Session) -> AttackTexts:
    rewriter = session.require_rewriter(f"The attack {attack.name}")
    inputs = plan.rewrite_inputs
    variants = []
    failures: dict[int, str] = {}
    for style in attack.styles:
        indices = [index for index in range(len(inputs)) if index not in failures]
        rewrites = rewriter.rewrite_in_chunks([inputs[index].source for index in indices], style)
        texts = list(plan.llm_sample.dataset.texts)
        for index, rewrite in zip(indices, rewrites, strict=True):
            texts[index] = rewrite.text + inputs[index].suffix
            if not rewrite.kept:
                failures[index] = rewrite.status
        variants.append(Variant(style, f"rewrite in the {style} style", texts, preserves_claim=True))
    cut_count = sum(rewrite_input.is_cut for rewrite_input in inputs)
    return AttackTexts(attack.name, plan.llm_sample, variants, failures, attack, cut_count)
