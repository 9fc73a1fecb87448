"""Measures the error rates of the verdicts of `stress`, and its results on public datasets.

Usage: python benchmarks/stress.py simulation | invariant | isot | constraint
The last three read the datasets in UNSHORTCUT_DATA.
"""

import sys
import time
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import unshortcut
from unshortcut.core.dataset import Dataset
from unshortcut.evaluation.folds import Sample
from unshortcut.evaluation.metrics import compute_score
from unshortcut.evaluation.verdict import MIN_ROWS_PER_CLASS, decide_verdict
from unshortcut.experiments.attacks import AttackPlan
from unshortcut.experiments.stress_comparisons import compare_variants, score_attack
from unshortcut.experiments.stress_variants import AttackTexts, Variant

RUN_COUNT = 400
NO_MODELS: dict[str, Any] = {"llm": "none", "shortcuts": "none", "progress": False}
#: A detector's accuracy on the originals, and its true drop in points on the real and on the fake rows.
DROP_SCENARIOS = {
    "100%, drop on fakes": (1.0, (0, 20)),
    "100%, drop on both": (1.0, (10, 10)),
    "85%, drop on fakes": (0.85, (0, 20)),
}

Detector = Callable[[Sequence[str]], Any]


def simulate_verdicts(
    class_sizes: tuple[int, int],
    accuracy: float,
    drops: tuple[float, float] = (0, 0),
    noise: float = 0,
    run_count: int = RUN_COUNT,
) -> Counter[str]:
    """Count the verdicts on a simulated detector under one style.

    Args:
        class_sizes: The numbers of real and fake rows.
        accuracy: The probability that an original is predicted correctly.
        drops: The expected drop in points on the real and on the fake rows.
        noise: The probability that a variant's outcome is drawn again, independently of its original's.
        run_count: The number of seeded runs.
    """
    labels = np.repeat([0, 1], class_sizes)
    rows = np.arange(len(labels))
    originals = [f"original {row}" for row in rows]
    variant = Variant("style", "", [f"variant {row}" for row in rows], preserves_claim=True)
    dataset = Dataset("simulation", originals, originals, labels, pd.DataFrame(index=rows))
    sample = Sample(dataset, rows, rows, rows, seed=0)
    texts = AttackTexts("simulated", sample, [variant], {}, AttackPlan("simulated", ["style"], ready=True))
    verdicts: Counter[str] = Counter()
    for seed in range(run_count):
        difficulty, redrawn, noise_draw = np.random.default_rng([seed, *class_sizes]).random((3, len(rows)))
        variant_difficulty = np.where(noise_draw < noise, redrawn, difficulty)
        is_error = [difficulty >= accuracy, variant_difficulty >= accuracy - np.take(drops, labels) / 100]
        p_fake = dict(zip(originals + variant.texts, (labels ^ is_error).ravel(), strict=True))
        attack = score_attack(texts, p_fake, threshold=0.5)
        results = compare_variants(attack, attack.count_comparisons())
        verdicts[decide_verdict(compute_score(attack.baseline), results, []).verdict] += 1
    return verdicts


def run_simulation() -> None:
    """Print the percentage of runs that are called robust."""
    print("rows", "fakes", *DROP_SCENARIOS, sep=" | ")
    for row_count, prevalence in product((40, 100, 200, 400, 1000), (0.5, 0.1, 0.03)):
        fake_count = round(row_count * prevalence)
        if fake_count >= MIN_ROWS_PER_CLASS:  # stress refuses the others
            class_sizes = (row_count - fake_count, fake_count)
            counts = [simulate_verdicts(class_sizes, *scenario) for scenario in DROP_SCENARIOS.values()]
            print(
                row_count, fake_count, *(f"{count['robust'] / RUN_COUNT:.1%}" for count in counts), sep=" | "
            )
    for accuracy, noise in ((1, 0), (0.85, 0), (0.85, 0.3), (0.9, 1)):
        print(f"invariant, {accuracy=}, {noise=}:", simulate_verdicts((200, 200), accuracy, noise=noise))


def get_data_path(name: str) -> Path:
    """Return the path of `name` in UNSHORTCUT_DATA."""
    from common import DATA_DIRECTORY  # deferred, since the simulation needs no datasets

    return DATA_DIRECTORY / name


def fit_tfidf(dataset: Dataset) -> Detector:
    """Return a TF-IDF logistic regression that was trained on `dataset`."""
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10, max_iter=500))
    pipeline.fit(dataset.texts, dataset.labels)
    return lambda texts: pipeline.predict_proba(texts)[:, 1]


def print_stress_result(data: Path, detector: Detector, **options: Any) -> None:
    """Stress `data` with `options`, and print its findings and the CPU time beyond `detector`."""
    detector_seconds = []

    def score_texts(texts: Sequence[str]) -> Any:
        start = time.process_time()
        scores = detector(texts)
        detector_seconds.append(time.process_time() - start)
        return scores

    start = time.process_time()
    with TemporaryDirectory() as directory:
        result = unshortcut.stress(data, score_texts, Path(directory) / "run", **options)
    print(result)
    print(f"{time.process_time() - start - sum(detector_seconds):.1f} CPU seconds beyond the detector's")
    print("Models loaded:", list(result.summary["settings"]["models"]), "torch:", "torch" in sys.modules)


def run_isot() -> None:
    """Stress a detector that reads only the agency's tag."""
    print_stress_result(
        get_data_path("isot_subset"),
        lambda texts: [float("(Reuters)" not in text) for text in texts],
        **NO_MODELS,
    )


def run_constraint() -> None:
    """Stress TF-IDF on the validation tweets."""
    detector = fit_tfidf(unshortcut.inspect(get_data_path("constraint/Constraint_Train.csv")))
    print_stress_result(get_data_path("constraint/Constraint_Val.csv"), detector, **NO_MODELS)


def run_invariant(run_count: int = 20) -> None:
    """Count the verdicts on detectors that read only a row number, which no edit changes."""
    frame = unshortcut.inspect(get_data_path("constraint/Constraint_Val.csv")).to_frame()
    frame["text"] = [f"q{row}q {text}" for row, text in enumerate(frame.text)]
    labels = (frame.label == "fake").to_numpy()

    def create_detector(seed: int) -> Detector:
        def score_text(text: str) -> float:
            row = int(text.lower().split("q")[1])
            is_error = zlib.crc32(f"{seed}:{row}".encode()) % 100 < 15
            return float(labels[row] != is_error)

        return lambda texts: list(map(score_text, texts))

    results = (
        unshortcut.stress(frame, create_detector(seed), seed=seed, rows=400, **NO_MODELS)
        for seed in range(run_count)
    )
    print(Counter(result.verdict for result in results))


if __name__ == "__main__":
    {
        "simulation": run_simulation,
        "invariant": run_invariant,
        "isot": run_isot,
        "constraint": run_constraint,
    }[sys.argv[1]]()
