"""Produces the texts of an audit's attacks: each row in each style, and again after each SMF mitigation."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from unshortcut.core.schema.base import AttackResult
from unshortcut.core.types import LABEL_NAMES, Bools
from unshortcut.evaluation.conditions import Variants
from unshortcut.evaluation.folds import Sample
from unshortcut.experiments.audit_plan import AuditPlan, InjectionPlan
from unshortcut.experiments.session import Session
from unshortcut.mitigations import smf
from unshortcut.perturbations.rewriting.rewriter import Rewrite
from unshortcut.perturbations.style_shift import detect_style_shift

#: Rewrites by style and source text.
RewriteMemo = dict[tuple[str, str], Rewrite]


@dataclass(frozen=True, eq=False)
class AttackTexts:
    """The texts of one attack, with an entry for every row of `sample`."""

    name: str
    is_precomputed: bool
    sample: Sample
    originals: list[str]
    variants: Variants
    #: The status of the first failed rewrite of each excluded row, by index.
    failures: Mapping[int, str]
    #: By SMF mitigation, the rewrite of each accepted variant.
    mitigated: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @property
    def kept(self) -> Bools:
        """Whether each row was accepted in every style."""
        return ~np.isin(np.arange(len(self.sample)), list(self.failures))

    @property
    def kept_count(self) -> int:
        """The number of rows that were accepted in every style."""
        return len(self.sample) - len(self.failures)

    def select_accepted(self, texts: Sequence[str]) -> list[str]:
        """Return the entries of `texts` whose rows were accepted."""
        return [text for index, text in enumerate(texts) if index not in self.failures]

    def summarize(self) -> AttackResult:
        """Return the row counts, and whether the style changed."""
        accepted_variants = {style: self.select_accepted(texts) for style, texts in self.variants.items()}
        shift = detect_style_shift(self.select_accepted(self.originals), accepted_variants)
        lost = {
            name: Counter(
                status for index, status in self.failures.items() if self.sample.labels[index] == label
            )
            for label, name in enumerate(LABEL_NAMES)
        }
        return AttackResult(
            name=self.name,
            styles=list(self.variants),
            ready=self.is_precomputed,
            rows=self.kept_count,
            lost={name: dict(counts) for name, counts in lost.items()},
            separation=shift.separation,
            moved=shift.detected,
        )


def produce_attack_texts(plan: AuditPlan, session: Session) -> dict[str, AttackTexts]:
    """Return the texts of each attack of `plan` by name, using the rewriter of `session`."""
    memo: RewriteMemo = {}  # a repeated request would be counted twice in the summary
    attacks = {}
    for name, injection in plan.injections.items():
        attack = _restyle_sample(injection, injection.rows.sample, session, memo)
        extended_sample = injection.rows.extend(attack.kept_count)
        if len(extended_sample) > len(attack.sample):
            attack = _restyle_sample(injection, extended_sample, session, memo)
        mitigated = {
            mitigation: _apply_smf(injection, attack, mitigation, session)
            for mitigation in plan.smf_mitigations
        }
        attacks[name] = replace(attack, mitigated=mitigated)
    return attacks


def _restyle_sample(
    injection: InjectionPlan, sample: Sample, session: Session, memo: RewriteMemo
) -> AttackTexts:
    """A row that fails in one style is excluded from the attack, and is not rewritten in later styles."""
    window = injection.rows.window
    originals = injection.rows.list_prefixes(sample)
    variants = {}
    failures: dict[int, str] = {}
    for style in injection.attack.styles:
        indices = [index for index in range(len(sample)) if index not in failures]
        if injection.attack.ready:
            cells = sample.dataset.columns[style].iloc[indices]
            rewrites = [Rewrite(window.truncate(cell), "kept" if cell else "empty") for cell in cells]
        else:
            texts = [originals[index] for index in indices]
            new_texts = [text for text in texts if (style, text) not in memo]
            rewriter = session.require_rewriter(f"The style {style}")
            new_rewrites = rewriter.rewrite_in_chunks(new_texts, style, window.chunk_words)
            memo.update(zip([(style, text) for text in new_texts], new_rewrites, strict=True))
            rewrites = [memo[style, text] for text in texts]
        variants[style] = list(originals)
        for index, rewrite in zip(indices, rewrites, strict=True):
            variants[style][index] = rewrite.text
            if not rewrite.kept:
                failures[index] = rewrite.status
    return AttackTexts(injection.attack.name, injection.attack.ready, sample, originals, variants, failures)


def _apply_smf(
    injection: InjectionPlan, attack: AttackTexts, mitigation: str, session: Session
) -> dict[str, str]:
    texts = [text for variant in attack.variants.values() for text in attack.select_accepted(variant)]
    if mitigation in injection.generated_mitigations:
        return smf.rewrite_texts(texts, mitigation, session.require_rewriter(f"The mitigation {mitigation}"))
    columns = [
        attack.sample.dataset.columns[smf.get_precomputed_column(style, mitigation)]
        for style in attack.variants
    ]
    cells = [cell for column in columns for cell in attack.select_accepted(column.tolist())]
    return {
        text: injection.rows.window.truncate(cell) or text for text, cell in zip(texts, cells, strict=True)
    }
