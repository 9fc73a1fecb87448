"""The `harden` mitigation: a linear detector that is trained to give a text and its views one score."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np
from scipy.special import expit

from unshortcut.core.hashing import hash_json
from unshortcut.core.split import Partition, Split
from unshortcut.core.step import Runner
from unshortcut.core.types import Floats, Json
from unshortcut.detectors.base import Detector, EpochCallback, Examples, Predictor
from unshortcut.detectors.frozen_encoder import EncoderHead
from unshortcut.evaluation.folds import FOLD_COUNT
from unshortcut.mitigations.base import MITIGATIONS, Mitigation, MitigationContext
from unshortcut.mitigations.content_words import compute_content_weights
from unshortcut.mitigations.cue_balancing import CueCorrection, NamedCues, correct_cues
from unshortcut.mitigations.features import FeatureExtractor, TextFeatures, load_tokenizer
from unshortcut.mitigations.head_fitting import fit_head
from unshortcut.mitigations.training_set import TrainingSet, View
from unshortcut.mitigations.views import (
    RewritePlan,
    build_content_word_views,
    build_precomputed_views,
    build_style_bank_views,
)
from unshortcut.models.encoders import Embed
from unshortcut.perturbations.rewriting.rewriter import Rewriter

HARDEN = "harden"
#: Incremented when a change to the method would give a cached trial another result.
METHOD_VERSION = 14
#: With this many precomputed rewrites per row, the data shows which words are style better than a word list.
MIN_REWRITES_WITHOUT_WORD_LIST = 2
#: The fraction of the rows that one cross-validation fit trains on.
TRAINING_FRACTION = (FOLD_COUNT - 1) / FOLD_COUNT


@dataclass(frozen=True, eq=False)
class LinearDetector(Detector):
    """The hardened model's features, from `extractor`, and its head, trained without any defence."""

    extractor: FeatureExtractor

    def get_cache_config(self) -> Json:
        """Return the method's version and its models."""
        step = self.extractor.encoder or self.extractor.checkpoint
        return {HARDEN: METHOD_VERSION, "encoder": step.get_cache_config()}

    def extract_features(self, texts: Sequence[str], runner: Runner) -> list[TextFeatures]:
        """Return the tokens and the vector of each of `texts`. `runner` runs the encoder."""
        return self.extractor.extract_features(texts, runner)

    def build_examples(self, splits: Sequence[Split], runner: Runner) -> list[tuple[Examples, Examples]]:
        """Return the training set of each of `splits`, validation rows included, encoded by `runner`."""
        partitions = [Partition.concatenate(split.train, split.validation) for split in splits]
        no_examples = Examples([], np.zeros(0, int))
        return [(self.build_training_set(partition, runner), no_examples) for partition in partitions]

    def build_training_set(self, partition: Partition, runner: Runner) -> TrainingSet:
        """Return the features of `partition`, encoded by `runner`."""
        return TrainingSet(
            features=self.extract_features(partition.texts, runner),
            labels=partition.labels,
            texts=partition.texts,
            groups=partition.groups,
            row_weights=np.ones(len(partition.texts)),
            token_weights=np.ones(len(load_tokenizer(self.extractor.checkpoint))),
        )

    def fit(
        self, train: Examples, validation: Examples, seed: int, on_epoch_end: EpochCallback | None = None
    ) -> Predictor:
        """Fit `train` with folds assigned by `seed`. `validation` and `on_epoch_end` are unused."""
        assert isinstance(train, TrainingSet)
        head = fit_head(train, seed)
        return lambda features: expit(head.score_features(features)[0])


@dataclass(frozen=True, eq=False)
class ViewBuilder:
    """The sources of the views that are natural text.

    Attributes:
        rewriter: Rewrites the rows of `plan`. Both are None without an LLM.
        plan: The rows and styles to rewrite.
        precomputed: The user's rewrites, by text and then by style.
        named_cues: The cues to counter, or None to find them in the training rows.
    """

    rewriter: Rewriter | None = None
    plan: RewritePlan | None = None
    precomputed: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    named_cues: NamedCues | None = None

    @classmethod
    def from_context(cls, context: MitigationContext) -> "ViewBuilder":
        """Return the builder for the rewriter and the options of `context`."""
        if context.rewriter is None:
            return cls()
        return cls(context.rewriter, RewritePlan.from_config(context.config, context.rewriter))

    def get_cache_config(self) -> Json:
        """Return everything that determines the views."""
        config: Json = {"precomputed": hash_json(self.precomputed)}
        if self.named_cues:
            config["cues"] = self.named_cues.get_cache_config()
        if self.rewriter and self.plan:
            styles = [style for style_set in self.plan.style_sets for style in style_set]
            config |= {"plan": asdict(self.plan), "rewriter": self.rewriter.get_cache_config(styles)}
        return config

    def scale_rows(self, fraction: float) -> "ViewBuilder":
        """Return the builder that rewrites `fraction` of as many rows."""
        return replace(self, plan=self.plan and self.plan.scale_rows(fraction))

    def build_rewrites(self, partition: Partition) -> list[View]:
        """Return the precomputed and the generated rewrites of `partition`."""
        views = build_precomputed_views(partition.texts, self.precomputed)
        if self.rewriter and self.plan:
            views += self.plan.build_views(partition.texts, partition.labels, self.rewriter)
        return views

    def correct_cues(self, partition: Partition, runner: Runner, english: bool) -> CueCorrection:
        """Apply `correct_cues` to `partition`, with `runner`, the named cues and `english`."""
        named_cues = self.named_cues.select_rows(partition.rows) if self.named_cues else None
        return correct_cues(partition, runner, named_cues, english)


@dataclass(frozen=True, eq=False)
class Hardening(LinearDetector):
    """A `LinearDetector` that also learns from `view_builder` and, if `english`, from bundled word lists."""

    view_builder: ViewBuilder
    english: bool

    def __getstate__(self) -> Json:
        """Omit the rewriter, which holds this machine's cache. Workers receive finished training sets."""
        return self.__dict__ | {"view_builder": ViewBuilder()}

    def get_cache_config(self) -> Json:
        """Return the method's version, its models and the sources of its views."""
        return super().get_cache_config() | {
            "english": self.english,
            "views": self.view_builder.get_cache_config(),
        }

    def build_training_set(self, partition: Partition, runner: Runner) -> TrainingSet:
        """Return the features of `partition` and of its views, encoded by `runner`."""
        correction = self.view_builder.correct_cues(partition, runner, self.english)
        views = self.view_builder.build_rewrites(partition) + correction.views + build_style_bank_views()
        checkpoint = self.extractor.checkpoint
        token_weights: Floats = np.ones(len(load_tokenizer(checkpoint)))
        rewrite_counts = [len(self.view_builder.precomputed.get(text, {})) for text in partition.texts]
        if self.english and np.median(rewrite_counts) < MIN_REWRITES_WITHOUT_WORD_LIST:
            views += build_content_word_views(partition.texts, checkpoint)
            token_weights = compute_content_weights(checkpoint)
        view_texts = [text for view in views for text in (view.source, view.text)]
        features = self.map_features(partition.texts + view_texts, runner)
        training_texts = set(partition.texts)
        return TrainingSet(
            features=[features[text] for text in partition.texts],
            labels=partition.labels,
            texts=partition.texts,
            groups=partition.groups,
            row_weights=correction.row_weights,
            token_weights=token_weights,
            views=views,
            view_features={text: features[text] for text in view_texts if text not in training_texts},
            corrected_cues=correction.names,
        )


class HardenMitigation(Mitigation):
    """`harden` on the encoder of the detector under audit."""

    def get_skip_reason(self, detector: Detector) -> str | None:
        """Return a reason unless `detector` has a frozen encoder."""
        return (
            None
            if isinstance(detector, EncoderHead)
            else "harden needs a detector that is a head on an encoder"
        )

    def wrap(self, detector: Detector, context: MitigationContext) -> Detector:
        """Return the hardened model on the encoder of `detector`, with the views that `context` allows."""
        assert isinstance(detector, EncoderHead)
        assert isinstance(detector.encoder, Embed)
        extractor = FeatureExtractor(detector.encoder.checkpoint, detector.encoder)
        return Hardening(
            extractor, ViewBuilder.from_context(context).scale_rows(TRAINING_FRACTION), context.english
        )

    def list_rewrites(self, texts: Sequence[str], context: MitigationContext) -> dict[str, list[str]]:
        """Return, by style, a sample of the prefixes of `texts` as large as `context` has rewritten."""
        plan = ViewBuilder.from_context(context).plan
        requests = plan.list_requests(texts, np.zeros(len(texts), int)) if plan else {}
        return {style: [prefix for _, prefix in rows] for style, rows in requests.items()}


MITIGATIONS.register(HARDEN)(HardenMitigation())
