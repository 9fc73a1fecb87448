"""Builds variants of the training rows, so that neither style nor a cue predicts the label."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from unshortcut.core.dataset import TRAIN, Dataset
from unshortcut.core.errors import InputError
from unshortcut.core.text import split_into_chunks
from unshortcut.core.types import Bools, Ints
from unshortcut.data.columns import match_column, resolve_column
from unshortcut.data.names import normalize_column_name, parse_part
from unshortcut.evaluation.folds import Sample
from unshortcut.experiments.cost import Workload, count_rewrites
from unshortcut.experiments.data_checks import select_cue_sample
from unshortcut.experiments.rewrite_tally import RewriteTally
from unshortcut.experiments.session import Session
from unshortcut.perturbations.base import PERTURBATIONS, Perturbation
from unshortcut.perturbations.cue_edits import build_view_edits

#: Opposite registers, so that each class appears in the register of the other.
DEFAULT_STYLES = ("sensational", "wire")
CUES = "cues"
ORIGINAL = "original"
ROWS_PER_REWRITE_BATCH = 1000

#: Texts by dataset row. A row without the variant is absent.
VariantTexts = dict[int, str]


@dataclass(frozen=True)
class AugmentPlan:
    """Which variants to build, and for which rows of the dataset."""

    training: Sample
    #: The dataset rows that the LLM restyles.
    restyled_rows: Ints
    styles: tuple[str, ...]
    #: How many words of each text the LLM restyles, or None for all.
    prefix_words: int | None
    ready_columns: tuple[str, ...]
    attacks: tuple[str, ...]

    def split_restyled_texts(self, dataset: Dataset) -> list[tuple[str, str]]:
        """Return the part to restyle and the remainder of each restyled text of `dataset`."""
        texts = [dataset.texts[row] for row in self.restyled_rows]
        if self.prefix_words is None:
            return [(text, "") for text in texts]
        prefixes = [next(split_into_chunks(text, self.prefix_words)).rstrip() for text in texts]
        return [(prefix, text[len(prefix) :]) for prefix, text in zip(prefixes, texts, strict=True)]


def build_plan(sample: Sample, styles: Sequence[str] | None, session: Session) -> AugmentPlan:
    """Plan the variants of `sample` in `styles`, or None for the default, under the options of `session`."""
    config = session.config
    dataset = sample.dataset
    training = sample.select_rows(np.flatnonzero(_find_training_rows(dataset)))
    if len(set(training.labels.tolist())) < 2:
        raise InputError(f"The training rows of {dataset.name} must include both classes.")
    ready_columns = [
        resolve_column(dataset.columns, name, "--ready", dataset.name)
        for names in (dataset.ready | config.ready).values()
        for name in names
    ]
    if styles is None:
        can_restyle = session.rewriter is not None and (dataset.english or config.llm is not None)
        styles = DEFAULT_STYLES if can_restyle and not ready_columns else ()
    if styles:
        session.require_rewriter("--style")
        session.styles.require(styles)
    attacks = (CUES,) if config.attacks is None else config.attacks
    for attack in attacks:
        if attack not in PERTURBATIONS:
            raise InputError(
                f"--attacks {attack}: augment takes {', '.join(PERTURBATIONS.list_names())} or none."
                " Name the LLM's styles with --style."
            )
    fraction = config.sample / len(training) if isinstance(config.sample, int) else 1
    return AugmentPlan(
        training=training,
        restyled_rows=_select_equal_fractions(training, np.ones(len(training), bool), fraction),
        styles=tuple(dict.fromkeys(styles)),
        prefix_words=config.lead if isinstance(config.lead, int) else None,
        ready_columns=tuple(dict.fromkeys(ready_columns)),
        attacks=attacks,
    )


def count_workload(plan: AugmentPlan, dataset: Dataset, session: Session) -> Workload:
    """Return the LLM work of `plan` for `dataset`, with the rewriter of `session`."""
    if not plan.styles:
        return Workload()
    return count_rewrites(session, plan.styles, [prefix for prefix, _ in plan.split_restyled_texts(dataset)])


@dataclass
class VariantBuilder:
    """Executes `plan` for `dataset`. It restyles on creation, and applies the edits on request."""

    plan: AugmentPlan
    dataset: Dataset
    session: Session
    #: The number of variants built so far, by name and label.
    counts: Counter[tuple[str, int]] = field(default_factory=Counter)
    tally: RewriteTally = field(default_factory=RewriteTally)

    def __post_init__(self) -> None:
        restylings = {style: self._restyle_texts(style) for style in self.plan.styles}
        self.tally.require_success()
        restylings |= {name: self._read_ready_column(name) for name in self.plan.ready_columns}
        self._restylings = {name: self._balance_classes(texts) for name, texts in restylings.items()}
        sample = select_cue_sample(self.plan.training)
        self.cue_edits = build_view_edits(sample) if CUES in self.plan.attacks else []
        self._other_edits = [
            edit
            for attack in self.plan.attacks
            if attack != CUES
            for edit in PERTURBATIONS.get(attack)(sample)
            if edit.preserves_claim
        ]
        self._priorities = dict(
            zip(self.plan.training.rows.tolist(), self.plan.training.priority, strict=True)
        )

    def build_variants(self, rows: Sequence[int]) -> Iterator[tuple[int, str, str]]:
        """Yield the row, the name and the text of each variant of the dataset's `rows`."""
        originals = {row: self.dataset.texts[row] for row in rows if row in self._priorities}
        variants = {
            name: {row: texts[row] for row in originals if row in texts}
            for name, texts in self._restylings.items()
        }
        for index, edit in enumerate(self._other_edits):
            # Each row gets one of these edits, chosen by a hash of its text.
            selected = {
                row: text
                for row, text in originals.items()
                if self._priorities[row] % len(self._other_edits) == index
            }
            variants[edit.name] = self._apply_edits([edit], selected)
        # A cue is balanced only if every text appears both with and without it.
        toggled = {CUES: originals} | {f"{name}+{CUES}": texts for name, texts in variants.items()}
        variants |= {name: self._apply_edits(self.cue_edits, texts) for name, texts in toggled.items()}
        for name, texts in variants.items():
            for row, text in texts.items():
                self.counts[name, int(self.dataset.labels[row])] += 1
                yield row, name, text

    def _restyle_texts(self, style: str) -> VariantTexts:
        rewriter = self.session.require_rewriter("--style")
        parts = self.plan.split_restyled_texts(self.dataset)
        rewrites = []
        for start in range(0, len(parts), ROWS_PER_REWRITE_BATCH):
            prefixes = [prefix for prefix, _ in parts[start : start + ROWS_PER_REWRITE_BATCH]]
            rewrites += rewriter.rewrite_in_chunks(prefixes, style)
        self.tally.add_rewrites(rewrites)
        return {
            row: rewrite.text + remainder
            for row, rewrite, (_, remainder) in zip(
                self.plan.restyled_rows.tolist(), rewrites, parts, strict=True
            )
            if rewrite.kept
        }

    def _read_ready_column(self, name: str) -> VariantTexts:
        texts = self.dataset.columns[name].tolist()
        rows = self.plan.training.rows.tolist()
        return {row: texts[row] for row in rows if texts[row] not in ("", self.dataset.texts[row])}

    def _balance_classes(self, texts: VariantTexts) -> VariantTexts:
        """If one class loses more rewrites than the other, the style itself would predict the label."""
        training = self.plan.training
        is_available = np.isin(training.rows, list(texts))
        fraction = min(is_available[training.labels == label].mean() for label in (0, 1))
        return {row: texts[row] for row in _select_equal_fractions(training, is_available, fraction).tolist()}

    def _apply_edits(self, edits: Sequence[Perturbation], originals: VariantTexts) -> VariantTexts:
        """Return the texts that `edits`, applied in order, changed."""
        texts = list(originals.values())
        labels = self.dataset.labels[list(originals)]
        for edit in edits:
            texts = [rewrite.text for rewrite in edit.apply(texts, labels, self.session.runner)]
        return {row: text for row, text in zip(originals, texts, strict=True) if text != originals[row]}


def _find_training_rows(dataset: Dataset) -> Bools:
    """A column named split protects its validation and test rows even without --split."""
    if dataset.parts is not None:
        return np.equal(dataset.parts, TRAIN)
    if name := match_column(dataset.columns, "split"):
        parts = [parse_part(normalize_column_name(value)) for value in dataset.columns[name]]
        return np.array([part in (None, TRAIN) for part in parts])
    return np.ones(len(dataset), bool)


def _select_equal_fractions(sample: Sample, is_available: Bools, fraction: float) -> Ints:
    """Return the dataset rows of `fraction` of each class, taking available rows in order of priority."""
    order = np.argsort(sample.priority, kind="stable")
    selections = []
    for label in (0, 1):
        is_in_class = sample.labels == label
        candidates = order[(is_in_class & is_available)[order]]
        selections.append(candidates[: round(fraction * is_in_class.sum())])
    return sample.rows[np.sort(np.concatenate(selections))]
