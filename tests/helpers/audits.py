"""Detectors and studies for the tests of `audit` and `study`."""

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import unshortcut
from unshortcut.evaluation.folds import FOLD_COUNT

#: Markup of HTML, Jinja, Markdown and LaTeX.
MARKUP = "<script>window.broken=1</script> <img src=x> {{7*7}} {braces} $x$ \\input{a} 50% & 中"

pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression())


class FailingDetector:
    def fit(self, train, validation, seed):
        raise RuntimeError(f"cannot read {train.texts[0]}")


class ExclamationDetector:
    """Predicts fake for a text with an exclamation mark, and counts its fits."""

    fit_count = 0

    def fit(self, train, validation, seed):
        assert not set(train.texts) & set(validation.texts)
        ExclamationDetector.fit_count += 1
        return lambda texts: [float("!" in text) for text in texts]


class SeedDependentDetector:
    """Follows exclamation marks under the seed 0, and contradicts them under any other."""

    def fit(self, train, validation, seed):
        is_first_seed = seed < FOLD_COUNT  # each seed of a run has a training seed per fold
        return lambda texts: [float(("!" in text) == is_first_seed) for text in texts]


class FirstSeedDetector:
    """Fails under every seed of a run but 0."""

    def fit(self, train, validation, seed):
        if seed >= FOLD_COUNT:
            raise ValueError("diverged")
        return lambda texts: [0.5] * len(texts)


def run_study(directory, settings, frames, out=None, **options):
    """Write `frames` as CSV files and a study of them with the TOML `settings`, and run it."""
    tables = []
    for number, (name, (frame, dataset_settings)) in enumerate(frames.items()):
        frame.to_csv(directory / f"{number}.csv", index=False)
        tables.append(f"[datasets.'{name}']\ndata = '{number}.csv'\n{dataset_settings}")
    (directory / "grid.toml").write_text("\n".join([settings, *tables]), encoding="utf-8")
    return unshortcut.study(directory / "grid.toml", out, **{"llm": "none", "progress": False} | options)
