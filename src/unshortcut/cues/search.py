"""Searches a sample for the cues that need no model, and merges the words that are one cue."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from unshortcut.core.schema.cues import CuePower
from unshortcut.core.types import SIGNIFICANCE_LEVEL, Floats, Ints
from unshortcut.cues.association import FAMILY_COUNT, AssociationTest
from unshortcut.cues.cue import BIN_COUNT, Cue, extract_cues
from unshortcut.cues.ngrams import NgramIndex, index_ngrams
from unshortcut.cues.power import assess_power
from unshortcut.cues.screening import CueTestResult, screen_cues
from unshortcut.evaluation.folds import FOLD_COUNT, Sample
from unshortcut.evaluation.stories import NO_STORY

MAX_CANDIDATE_TERMS = 120
MAX_WORD_CUES = 12
BASELINE_TERM_COUNT = 10
#: Among terms of similar strength, a phrase is a clearer name than a word, and a word than a mark.
PHRASE_PREFERENCE = 1.12
MARK_PREFERENCE = 0.85
#: A word belongs to a story if this fraction of the rows that contain it do.
MIN_STORY_FRACTION = 0.8


@dataclass(frozen=True)
class CueSearch:
    """The extracted `cues` and the `ngrams` of the sample of `association`, and each row's story if known."""

    association: AssociationTest
    cues: list[Cue]
    ngrams: NgramIndex
    stories: Ints | None = None

    @classmethod
    def from_sample(
        cls, sample: Sample, skipped_columns: Collection[str] = (), stories: Ints | None = None
    ) -> "CueSearch":
        """Measure the cues of `sample`, except `skipped_columns`. `stories` has each row's story."""
        dataset = replace(
            sample.dataset,
            columns=sample.dataset.columns.drop(columns=list(skipped_columns), errors="ignore"),
            id_column=None if sample.dataset.id_column in skipped_columns else sample.dataset.id_column,
        )
        return cls(AssociationTest(sample), extract_cues(dataset), index_ngrams(dataset.texts), stories)

    def test_cues(self) -> list[CueTestResult]:
        """Return a result for every extracted cue and for the flagged words."""
        results = screen_cues(self.cues, self.association)
        return results + self._test_words([result for result in results if result.flagged])

    def assess_power(self) -> CuePower:
        """Return whether the sample is large enough for `test_cues` to find a strong cue."""
        return assess_power(self.association, len(self.cues) * (BIN_COUNT - 1), len(self.ngrams.terms))

    def _test_words(self, flagged_results: list[CueTestResult]) -> list[CueTestResult]:
        """Return the flagged words. A redundant word joins the `merged_terms` of a stronger result."""
        presence = self.ngrams.presence
        term_count = presence.shape[1]
        if not term_count:
            return []
        p_adjusted = np.minimum(1, self.association.compute_p_values(presence) * FAMILY_COUNT * term_count)
        strengths = np.abs(self.association.compute_class_differences(presence)) * (
            p_adjusted <= SIGNIFICANCE_LEVEL
        )
        tokens_by_result: dict[CueTestResult, set[str]] = {}
        for result in flagged_results:
            if result.cue.name == "length":  # a long text contains every common word
                strengths *= ~self.association.is_explained_by_length(presence, result.cue)
            elif result.cue.kind == "shape" and result.cue.example:
                tokens_by_result[result] = {result.cue.example}
        for term in self._rank_terms(strengths):
            # A fragment means nothing to a reader, but must not be hidden if it is the only evidence.
            if self.ngrams.is_fragment(term) and tokens_by_result:
                continue
            cue = self.ngrams.create_cue(term)
            accuracy = self.association.compute_accuracy(cue)
            story = self._find_story(cue)
            word = CueTestResult(cue, self.association, float(p_adjusted[term]), accuracy, story=story)
            _merge_word(word, set(self.ngrams.get_tokens(term)), tokens_by_result)
        return [result for result in tokens_by_result if result.cue.kind == "word"][:MAX_WORD_CUES]

    def _rank_terms(self, strengths: Floats) -> list[int]:
        def compute_rank(term: int) -> tuple[bool, float]:
            tokens = self.ngrams.get_tokens(term)
            preference = 1.0
            if any(len(token) == 1 and not token.isalpha() for token in tokens):
                preference = MARK_PREFERENCE
            elif len(tokens) == 2:
                preference = PHRASE_PREFERENCE
            return self.ngrams.is_fragment(term), -strengths[term] * preference

        strongest = np.argsort(-strengths, kind="stable")[:MAX_CANDIDATE_TERMS]
        return sorted((int(term) for term in strongest if strengths[term]), key=compute_rank)

    def _find_story(self, word: Cue) -> int | None:
        if self.stories is None:
            return None
        stories, counts = np.unique(self.stories[word.codes == 1], return_counts=True)
        story = int(stories[counts.argmax()])
        return story if story != NO_STORY and counts.max() >= MIN_STORY_FRACTION * counts.sum() else None

    def predict_from_cues(self, weights: Floats | None = None) -> Floats:
        """Return out-of-fold P(fake) from the extracted cues and the words chosen on the training folds.

        The model is trained with the row `weights`, if they are given.
        """
        from sklearn.linear_model import LogisticRegression

        sample = self.association.sample
        presence = self.ngrams.presence
        one_hot_cues = [encode_one_hot(cue.codes, len(cue.levels)) for cue in self.cues]
        if weights is None:
            weights = np.ones(len(sample))
        p_fake = np.full(len(sample), np.nan)
        for fold in range(FOLD_COUNT):
            is_train = sample.folds != fold
            if is_train.all() or len(np.unique(sample.labels[is_train])) < 2:
                continue
            strengths = np.abs(self.association.compute_class_differences(presence, is_train))
            terms = np.argsort(-strengths, kind="stable")[:BASELINE_TERM_COUNT]
            features = sparse.hstack([*one_hot_cues, presence[:, terms]], format="csr")
            model = LogisticRegression(class_weight="balanced", max_iter=300)
            model.fit(features[is_train], sample.labels[is_train], sample_weight=weights[is_train])
            p_fake[~is_train] = model.predict_proba(features[~is_train])[:, 1]
        return p_fake


def encode_one_hot(codes: Ints, level_count: int) -> sparse.csr_array:
    """Return the indicator matrix of `codes`, shaped (row, `level_count`)."""
    return sparse.eye_array(level_count, format="csr")[codes]


def _merge_word(
    word: CueTestResult, tokens: set[str], tokens_by_result: dict[CueTestResult, set[str]]
) -> None:
    """Merge `word` into an equivalent key of `tokens_by_result`, or else add it if it is flagged."""
    for result, merged_tokens in tokens_by_result.items():
        is_same_story = word.story is not None and word.story == result.story
        if is_same_story or _is_redundant(
            result.cue, word.cue, has_common_token=bool(merged_tokens & tokens)
        ):
            result.merged_terms.append(word.cue.example or "")
            merged_tokens.update(tokens)
            return
    if word.flagged:
        tokens_by_result[word] = tokens


def _is_redundant(first: Cue, second: Cue, has_common_token: bool) -> bool:
    """Whether the cues mark nearly the same rows, or share a token and one mostly implies the other."""
    intersection = int((first.codes & second.codes).sum())
    smaller, larger = sorted(int(cue.codes.sum()) for cue in (first, second))
    if intersection >= 0.85 * (smaller + larger - intersection):
        return True
    return has_common_token and intersection >= 0.8 * smaller and larger <= 4 * smaller
