"""A bag-of-words baseline: logistic regression on TF-IDF features."""

import re
from collections.abc import Sequence

from unshortcut.core.step import Runner
from unshortcut.core.text import UNSPACED
from unshortcut.core.types import Json
from unshortcut.detectors.base import DETECTORS, Detector, DetectorContext, EpochCallback, Examples, Predictor

MAX_WORDS = 1000
MAX_CHARACTERS = 20 * MAX_WORDS
_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")


class TfidfDetector(Detector):
    """Logistic regression on the first `MAX_WORDS` words of each text."""

    fits_per_batch = 20

    def get_cache_config(self) -> Json:
        return {"detector": "tfidf", "words": MAX_WORDS}

    def extract_features(self, texts: Sequence[str], runner: Runner) -> list[list[str]]:
        # The empty token keeps the vocabulary non-empty when no text has a word.
        return [_WORD.findall(text[:MAX_CHARACTERS].lower())[:MAX_WORDS] or [""] for text in texts]

    def fit(
        self, train: Examples, validation: Examples, seed: int, on_epoch_end: EpochCallback | None = None
    ) -> Predictor:
        from sklearn.feature_extraction.text import TfidfVectorizer
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline

        classifier = LogisticRegression(
            C=10, class_weight="balanced", solver="liblinear", dual=True, max_iter=1000, random_state=seed
        )
        model = make_pipeline(TfidfVectorizer(analyzer=list, sublinear_tf=True), classifier)
        model.fit(train.features, train.labels)
        return lambda features: model.predict_proba(features)[:, 1]


@DETECTORS.register("tfidf")
def create_tfidf(_context: DetectorContext) -> TfidfDetector:
    """Return the TF-IDF baseline, which has no settings."""
    return TfidfDetector()
