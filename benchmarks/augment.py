"""Measures what `augment` gains for a plain TF-IDF pipeline under SheepDog's attacks on LUN.

Usage: python benchmarks/augment.py [--rows 2000] [--llm none]
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import unshortcut
from common import DATA_DIRECTORY, print_row

MAX_WORDS = 200
RESAMPLE_COUNT = 2000
ATTACK_COLUMNS = ["attack_a", "attack_b", "attack_c", "attack_d"]
SHEEPDOG_COLUMNS = ["objective", "neutral", "emotional", "sensational"]


def read_articles(part: str, text_columns: list[str]) -> pd.DataFrame:
    """Return LUN's `part`, with each of `text_columns` cut to `MAX_WORDS` words."""
    frame = pd.read_json(DATA_DIRECTORY / "lun" / f"{part}.jsonl.gz", lines=True)
    truncated = {name: frame[name].str.split().str[:MAX_WORDS].str.join(" ") for name in text_columns}
    return frame[["label"]].assign(**truncated)


def score_articles(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    """Train on `train`. Return (original or attacked, article) accuracies on the balanced `test`."""
    pipeline = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=10, max_iter=1000))
    pipeline.fit(train.text, train.label)
    is_correct = np.array([pipeline.predict(test[name]) == test.label for name in ["text", *ATTACK_COLUMNS]])
    return np.array([is_correct[0], is_correct[1:].mean(axis=0)])


def format_interval(value: float, resampled_values: np.ndarray) -> str:
    """Return `value` and the central 95% of `resampled_values`, as percentages."""
    low, high = 100 * np.quantile(resampled_values, [0.025, 0.975])
    return f"{100 * value:.1f} ({low:.1f} to {high:.1f})"


def main() -> None:
    """Print one table row per training set."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2000, help="The number of training articles.")
    parser.add_argument("--llm", help="none skips the rewriter's row.")
    arguments = parser.parse_args()
    articles = read_articles("train", ["text", *SHEEPDOG_COLUMNS])
    articles = articles.groupby("label").sample(arguments.rows // 2, random_state=0)
    originals = articles[["text", "label"]]
    test = read_articles("test", ["text", *ATTACK_COLUMNS])
    training_sets = {
        "originals": originals,
        "SheepDog's four rewrites": unshortcut.augment(
            articles, ready={"sheepdog": SHEEPDOG_COLUMNS}, attacks="none"
        ),
        "`augment --llm none`": unshortcut.augment(originals, llm="none"),
    }
    if arguments.llm != "none":
        training_sets["`augment`"] = unshortcut.augment(originals, llm=arguments.llm)
    scores = {name: score_articles(train, test) for name, train in training_sets.items()}
    resamples = np.random.default_rng(0).integers(len(test), size=(RESAMPLE_COUNT, len(test)))
    print_row("Training data", "Rows", "Original", "Attacked", "Gain under attack")
    print_row(*["---"] * 5)
    for name, (original, attacked) in scores.items():
        gain = attacked - scores["originals"][1]
        intervals = [
            format_interval(values.mean(), values[resamples].mean(axis=1))
            for values in (original, attacked, gain)
        ]
        print_row(name, f"{len(training_sets[name]):,}", *intervals)


if __name__ == "__main__":
    main()
