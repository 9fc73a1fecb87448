"""Validates the options of `harden` and turns them into a plan, which is either executed or priced."""

from dataclasses import dataclass

import numpy as np

from unshortcut.core.dataset import TEST, Dataset
from unshortcut.core.errors import InputError
from unshortcut.core.split import Partition
from unshortcut.core.text import truncate_text
from unshortcut.data.columns import resolve_column
from unshortcut.detectors.frozen_encoder import create_encoder, resolve_encoder_checkpoint
from unshortcut.evaluation.folds import FOLD_COUNT, Sample
from unshortcut.experiments.attacks import get_llm_skip_reason
from unshortcut.experiments.cost import Workload, count_rewrites
from unshortcut.experiments.data_checks import DataChecks
from unshortcut.experiments.session import Session
from unshortcut.mitigations.base import MITIGATIONS
from unshortcut.mitigations.features import FeatureExtractor
from unshortcut.mitigations.fine_tuning import DEFAULT_EPOCHS, has_trained_head
from unshortcut.mitigations.hardening import HARDEN, ViewBuilder
from unshortcut.mitigations.preprocessor import RewritePreprocessor
from unshortcut.mitigations.smf import parse_chain
from unshortcut.mitigations.views import RewritePlan, get_prefix_words

NO_ENCODER = "none"
DEFAULT_ROWS = 5000
DEFAULT_WORDS_ONLY_ROWS = 50_000
#: The user's test rows get this fraction of the rewrites that the training rows get.
TEST_REWRITE_FRACTION = 0.25
#: A text and one view, each with a forward pass and a backward pass that costs twice as much.
PASSES_PER_TRAINING_ROW = 6


@dataclass(frozen=True, eq=False)
class HardenPlan:
    """What `harden` trains, and on which rows.

    Attributes:
        dataset: Every row.
        sample: The rows that are read.
        training_rows: Those that the saved model learns from.
        test_rows: Those that measure it, or None if it is cross-validated or not measured.
        prevalence: The fraction of fakes among all rows outside the user's test part.
        name: The encoder as the user named it.
        mitigation: The name of the defence in the summary.
        extractor: The features of a linear model. For fine-tuning, only its checkpoint is used.
        is_fine_tuned: Whether the encoder is trained end to end.
        view_builder: The sources of views, or None without the mitigation `harden`.
        rewrite_skip_reason: Why no row gets a rewrite.
        preprocessor: The SMF rewrite before the model.
    """

    dataset: Dataset
    sample: Sample
    training_rows: Partition
    test_rows: Partition | None
    prevalence: float
    name: str
    mitigation: str
    extractor: FeatureExtractor
    is_fine_tuned: bool
    view_builder: ViewBuilder | None
    rewrite_skip_reason: str | None
    preprocessor: RewritePreprocessor | None


def build_harden_plan(dataset: Dataset, session: Session) -> HardenPlan:
    """Return the plan for `dataset` under the options of `session`. No model is run."""
    config = session.config
    mitigations = (HARDEN,) if config.mitigations is None else config.mitigations
    chains = [name for name in mitigations if name != HARDEN]
    _check_options(session, HARDEN in mitigations, chains)
    name = config.fine_tune or config.encoder or ("mpnet" if dataset.english else "multilingual")
    extractor = _create_extractor(name, dataset, session)
    sample = DataChecks(dataset, config.seed).full_sample
    if config.rows != "all":
        sample = sample.subsample(
            config.rows or (DEFAULT_WORDS_ONLY_ROWS if name == NO_ENCODER else DEFAULT_ROWS)
        )
    is_test = np.zeros(len(sample), bool) if sample.dataset.parts is None else sample.dataset.parts == TEST
    # Fine-tuning is too slow to cross-validate, and a trained classifier may have seen any row of the file.
    if config.fine_tune and not is_test.any() and not has_trained_head(extractor.checkpoint):
        is_test = sample.folds == 0
    labels = dataset.labels if dataset.parts is None else dataset.labels[dataset.parts != TEST]
    if len(np.unique(sample.labels[~is_test])) < 2:
        raise InputError("The training rows have only one class. Add rows of the other.")
    skip_reason = (
        get_llm_skip_reason(dataset, session) if HARDEN in mitigations else "--mitigations omits harden"
    )
    view_builder = (
        _create_view_builder(sample, session, skip_reason is None) if HARDEN in mitigations else None
    )
    return HardenPlan(
        dataset=dataset,
        sample=sample,
        training_rows=sample.build_partition(~is_test),
        test_rows=sample.build_partition(is_test) if is_test.any() else None,
        prevalence=float(labels.mean()),
        name=name,
        mitigation="+".join(mitigations) or "none",
        extractor=extractor,
        is_fine_tuned=bool(config.fine_tune),
        view_builder=view_builder,
        rewrite_skip_reason=None if config.ready else skip_reason,
        preprocessor=_create_preprocessor(chains[0], session) if chains else None,
    )


def _check_options(session: Session, is_hardened: bool, chains: list[str]) -> None:
    config = session.config
    plugins = [name for name in chains if name in MITIGATIONS]
    conflicts = [
        (plugins, f"harden cannot save the mitigation {', '.join(plugins)}. Measure it with audit."),
        (
            len(chains) > 1,
            f"A model has at most one preprocessing rewrite. To chain them, write {'+'.join(chains)}.",
        ),
        (
            config.shortcuts and not is_hardened,
            "--shortcuts names cues for hardening. Add harden to --mitigations.",
        ),
        (config.ready and not is_hardened, "--ready names views for hardening. Add harden to --mitigations."),
        (config.ready and chains, "--ready cannot be combined with a rewrite in --mitigations. Remove one."),
        (
            config.epochs and not config.fine_tune,
            "--epochs applies only to fine-tuning. Add --fine-tune NAME.",
        ),
        (
            config.fine_tune and config.encoder,
            "--encoder is frozen and --fine-tune is trained. Give only one.",
        ),
        (
            config.fine_tune == NO_ENCODER,
            "--fine-tune needs a model. For a words-only one, use --encoder none.",
        ),
        (
            config.fine_tune and chains,
            "A fine-tuned model has no preprocessing rewrite. Remove it from --mitigations.",
        ),
        (
            config.fine_tune and config.threshold is not None,
            "A fine-tuned model stores no threshold. Give --threshold to predict.",
        ),
        (
            config.fine_tune and config.shortcuts,
            "--fine-tune finds its cues itself. Remove --shortcuts, or set it to none.",
        ),
    ]
    for is_conflict, message in conflicts:
        if is_conflict:
            raise InputError(message)


def _create_extractor(name: str, dataset: Dataset, session: Session) -> FeatureExtractor:
    if name == NO_ENCODER:
        tokenizer_name = "minilm" if dataset.english else "multilingual"
        return FeatureExtractor(resolve_encoder_checkpoint(tokenizer_name, session.preset), None)
    encoder = create_encoder(name, session.preset)
    return FeatureExtractor(encoder.checkpoint, encoder)


def _create_view_builder(sample: Sample, session: Session, can_rewrite: bool) -> ViewBuilder:
    config = session.config
    dataset = sample.dataset
    precomputed: dict[str, dict[str, str]] = {}
    for requested in (column for columns in config.ready.values() for column in columns):
        column = resolve_column(dataset.columns, requested, "--ready", dataset.name)
        for text, rewrite in zip(dataset.texts, dataset.columns[column], strict=True):
            if isinstance(rewrite, str) and rewrite.strip():
                precomputed.setdefault(text, {})[column] = rewrite.strip()
    if config.ready and not precomputed:
        raise InputError(f"The --ready columns of {dataset.name} are empty.")
    # Precomputed rewrites replace generated ones, unless the user asks for both.
    is_requested = not config.ready or config.llm is not None or config.sample is not None
    if can_rewrite and is_requested and session.rewriter:
        return ViewBuilder(session.rewriter, RewritePlan.from_config(config, session.rewriter), precomputed)
    return ViewBuilder(precomputed=precomputed)


def _create_preprocessor(chain: str, session: Session) -> RewritePreprocessor:
    rewriter = session.require_rewriter(f"The mitigation {chain}")
    session.styles.require(parse_chain(chain))
    return RewritePreprocessor(
        llm=rewriter.llm.name,
        on_server=rewriter.llm.server is not None,
        prefix_words=get_prefix_words(session.config),
        prompts=tuple(session.styles.prompts[style] for style in parse_chain(chain)),
        settings=rewriter.settings,
    )


def count_harden_workload(plan: HardenPlan, session: Session) -> Workload:
    """Return the work of executing `plan` in `session`."""
    rewrite_plan = plan.view_builder.plan if plan.view_builder else None
    requests: list[tuple[str, list[tuple[int, str]]]] = []
    if rewrite_plan:
        requests += rewrite_plan.list_requests(plan.training_rows.texts, plan.training_rows.labels).items()
        if plan.test_rows:
            test_plan = rewrite_plan.scale_rows(TEST_REWRITE_FRACTION)
            requests += test_plan.list_requests(plan.test_rows.texts, plan.test_rows.labels).items()
    prefixes = [(style, [prefix for _, prefix in rows]) for style, rows in requests]
    workload = sum((count_rewrites(session, [style], texts) for style, texts in prefixes), Workload())
    texts = plan.sample.dataset.texts + [text for _, texts in prefixes for text in texts]
    if preprocessor := plan.preprocessor:
        inputs = [truncate_text(text, preprocessor.prefix_words) for text in texts]
        workload += count_rewrites(session, preprocessor.styles, inputs)
    fit_count = 1 if plan.is_fine_tuned else 1 + 2 * (1 if plan.test_rows else FOLD_COUNT)
    return workload + Workload(fit_count=fit_count, encoded_count=_count_encodings(plan, len(texts), session))


def _count_encodings(plan: HardenPlan, text_count: int, session: Session) -> int:
    if plan.is_fine_tuned:
        return (
            PASSES_PER_TRAINING_ROW
            * (session.config.epochs or DEFAULT_EPOCHS)
            * len(plan.training_rows.texts)
        )
    if plan.extractor.encoder is None:
        return 0
    precomputed = plan.view_builder.precomputed.values() if plan.view_builder else []
    return text_count + len(plan.sample) + sum(map(len, precomputed))
