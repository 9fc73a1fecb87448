"""Chooses the rows and attacks of a stress test. The same plan is executed or priced."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unshortcut.core.dataset import TEST, Dataset
from unshortcut.core.errors import InputError
from unshortcut.core.text import LINK, count_words, remove_links, split_into_chunks
from unshortcut.cues.indicators import INDICATOR_NAMES
from unshortcut.data.columns import resolve_column
from unshortcut.detectors.adapters.fitted import FittedDetector
from unshortcut.evaluation.folds import Sample
from unshortcut.evaluation.near_duplicates import find_near_duplicates
from unshortcut.experiments.attacks import AttackPlan, plan_attacks
from unshortcut.experiments.cost import Workload, count_rewrites
from unshortcut.experiments.data_checks import require_minimum_rows
from unshortcut.experiments.session import Session
from unshortcut.perturbations.base import PERTURBATIONS
from unshortcut.perturbations.rewriting.rewriter import WORDS_PER_CHUNK

DEFAULT_EDIT_ATTACKS = ("cues", "surface")
#: By default a local LLM restyles as many rows as make this many words, within the bounds below.
LOCAL_LLM_WORDS = 8000
MIN_LOCAL_LLM_ROWS = 100
MAX_LOCAL_LLM_ROWS = 200
SERVER_LLM_ROWS = 400


@dataclass(frozen=True)
class RewriteInput:
    """A text as the `source` that the LLM restyles and the `suffix` that follows the rewrite unchanged."""

    source: str
    suffix: str
    #: Whether `--lead` left words in `suffix` that the detector may read.
    is_cut: bool


@dataclass(frozen=True, eq=False)
class StressPlan:
    """What a stress test will run.

    Attributes:
        dataset: The rows that may be tested.
        sample: The rows that are tested.
        edit_attacks: The names of the attacks in `PERTURBATIONS`.
        style_attacks: The attacks that use the LLM or precomputed columns.
        skipped: The default attacks that cannot run, with the reasons.
        llm_sample: The rows of `sample` that the LLM restyles.
        rewrite_inputs: The LLM's input for each row of `llm_sample`.
        lead_words: The value of `--lead`, or None for no limit.
        indicator_names: The indicators whose worst groups are reported.
        by_columns: The columns to break the results down by.
    """

    dataset: Dataset
    sample: Sample
    edit_attacks: Sequence[str]
    style_attacks: Sequence[AttackPlan]
    skipped: dict[str, str]
    llm_sample: Sample
    rewrite_inputs: Sequence[RewriteInput]
    lead_words: int | None
    indicator_names: Sequence[str]
    by_columns: Sequence[str]

    @property
    def llm_styles(self) -> list[str]:
        """The styles that the LLM generates."""
        return [style for attack in self.style_attacks if not attack.ready for style in attack.styles]


def exclude_training_rows(dataset: Dataset, training_texts: Sequence[str]) -> Dataset:
    """Return `dataset` without the duplicates and near-duplicates of `training_texts`."""
    clusters = find_near_duplicates([*dataset.texts, *training_texts]).clusters
    is_seen = np.isin(clusters[: len(dataset)], clusters[len(dataset) :])
    unseen = dataset.select_rows(np.flatnonzero(~is_seen))
    return replace(unseen, dropped=dataset.dropped | {"excluded": int(is_seen.sum())})


def build_plan(dataset: Dataset, session: Session, max_words: int | None, by: Sequence[str]) -> StressPlan:
    """Plan a stress test.

    Args:
        dataset: The labelled rows. Of a user's split, only the test part is used.
        session: The options, LLM and styles.
        max_words: The number of words that the detector reads, or None if it is unknown.
        by: The values of `--by`.
    """
    dataset = _select_test_part(dataset)
    require_minimum_rows(dataset)
    edit_attacks, style_attacks = _plan_attacks(dataset, session)
    sample = _sample_rows(dataset, session)
    lead = session.config.lead or session.preset.lead
    lead_words = lead if isinstance(lead, int) else None
    if session.config.lead == "all":  # every detector then gets the same variants, which `compare` needs
        max_words = None
    llm_sample = _sample_llm_rows(sample, session, lead_words or max_words)
    return StressPlan(
        dataset=dataset,
        sample=sample,
        edit_attacks=edit_attacks,
        style_attacks=[attack for attack in style_attacks if not attack.skip_reason],
        skipped={
            f"{attack.name} attack": attack.skip_reason for attack in style_attacks if attack.skip_reason
        },
        llm_sample=llm_sample,
        rewrite_inputs=[
            split_rewrite_input(text, lead_words, max_words) for text in llm_sample.dataset.texts
        ],
        lead_words=lead_words,
        indicator_names=_select_indicators(dataset, session),
        by_columns=[resolve_column(dataset.columns, column, "--by", dataset.name) for column in by],
    )


def count_workload(plan: StressPlan, session: Session, detector: FittedDetector | None) -> Workload:
    """Return the work of running `plan` in `session`, with the address of `detector` if it is remote."""
    sources = [rewrite_input.source for rewrite_input in plan.rewrite_inputs]
    return count_rewrites(session, plan.llm_styles, sources) + Workload(
        encoded_count=len(plan.sample) * len(plan.indicator_names) + len(sources) * len(plan.llm_styles),
        addresses=(detector.destination,) if detector and detector.destination else (),
    )


def split_rewrite_input(text: str, lead_words: int | None, max_words: int | None) -> RewriteInput:
    """Split `text` after `lead_words` words, or else after the `max_words` words that the detector reads."""
    # The extra chunk lets the prefix end with a sentence and still cover max_words.
    word_limit = lead_words or (max_words and max_words + WORDS_PER_CHUNK)
    prefix = next(split_into_chunks(text, word_limit), "").rstrip() if word_limit else text
    suffix = text[len(prefix) :]
    is_read = max_words is None or count_words(prefix) < max_words
    is_cut = bool(lead_words and is_read and LINK.sub("", suffix).strip())
    without_links = " ".join(remove_links(prefix).split())
    if count_words(without_links) > WORDS_PER_CHUNK or LINK.search(without_links):
        return RewriteInput(prefix, suffix, is_cut)
    # An LLM drops or corrupts the links of a post, which would change more than its style.
    links = "".join(f" {link}" for link in LINK.findall(prefix))
    return RewriteInput(without_links, links + suffix, is_cut)


def _select_test_part(dataset: Dataset) -> Dataset:
    if dataset.parts is None:
        return dataset
    test_part = dataset.select_rows(np.flatnonzero(dataset.parts == TEST))
    dropped = dataset.dropped | {"not in the test part": len(dataset) - len(test_part)}
    return replace(test_part, parts=None, dropped=dropped)


def _plan_attacks(dataset: Dataset, session: Session) -> tuple[list[str], list[AttackPlan]]:
    requested = session.config.attacks
    edit_attacks = list(DEFAULT_EDIT_ATTACKS)
    if requested is not None:
        edit_names = PERTURBATIONS.list_names()
        known_names = dict.fromkeys(
            [*edit_names, *session.styles.attacks, *dataset.ready, *session.config.ready]
        )
        for name in requested:
            if name not in (*known_names, "all"):
                raise InputError(
                    f"There is no attack {name!r}. Choose from: {', '.join(known_names)}, all, none."
                )
        edit_attacks = [name for name in edit_names if name in requested or "all" in requested]
        style_names = tuple(name for name in requested if name not in edit_names)
        session = replace(session, config=session.config.model_copy(update={"attacks": style_names}))
    style_attacks = plan_attacks(dataset, session, min_columns=1)
    for attack in style_attacks:
        if requested and attack.skip_reason:
            raise InputError(
                f"The {attack.name} attack cannot run: {attack.skip_reason}.\n"
                "Name another LLM with --llm, give rewrites with --ready, or use --attacks cues,surface."
            )
    if not edit_attacks and not style_attacks:
        raise InputError("There is no attack to run. Name one with --attacks, or give rewrites with --ready.")
    replaced_names = {attack.name for attack in style_attacks}
    return [name for name in edit_attacks if name not in replaced_names], style_attacks


def _sample_rows(dataset: Dataset, session: Session) -> Sample:
    all_rows = Sample.from_dataset(dataset, find_near_duplicates(dataset.texts), session.config.seed)
    sizes = [session.config.rows or session.preset.rows, session.config.sample or 0]
    return all_rows if "all" in sizes else all_rows.subsample(max(map(int, sizes)))


def _sample_llm_rows(sample: Sample, session: Session, word_limit: int | None) -> Sample:
    size = session.config.sample or session.preset.sample
    if size == "all":
        return sample
    if size or session.config.llm_url:
        return sample.subsample(size or SERVER_LLM_ROWS)
    mean_word_count = np.clip([count_words(text) for text in sample.dataset.texts], 1, word_limit).mean()
    return sample.subsample(
        int(np.clip(LOCAL_LLM_WORDS / mean_word_count, MIN_LOCAL_LLM_ROWS, MAX_LOCAL_LLM_ROWS))
    )


def _select_indicators(dataset: Dataset, session: Session) -> Sequence[str]:
    names = session.config.shortcuts
    if names is None:
        return INDICATOR_NAMES if dataset.english else ()
    for name in names:
        if name not in INDICATOR_NAMES:
            raise InputError(
                f"There is no indicator {name!r}. Choose from: {', '.join(INDICATOR_NAMES)}, none."
            )
    return names
