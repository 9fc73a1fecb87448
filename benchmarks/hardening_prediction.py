"""Prediction speed, explanations and outlier marks on Twitter15: python benchmarks/hardening_prediction.py"""

import re

import numpy as np
import pandas as pd
from transformers import pipeline

import unshortcut
from common import DATA_DIRECTORY, measure_cpu_seconds, print_row
from unshortcut.mitigations.explanation import explain_score
from unshortcut.models.encoders import MPNET

TRAINING_ROWS = 300
EXPLAINED_ROWS = 30
PIPELINE_ROWS = 32
WORDS_ONLY_REPEATS = 50
OFF_TOPIC_TEXTS = [
    "I had soup for lunch.",
    "The eigenvalues of a symmetric matrix are real.",
    "Preheat the oven and whisk three eggs.",
    "Please find the invoice attached.",
    "Water the tomatoes twice a week.",
    "asdf qwer zxcv",
]


def delete_words(text, words):
    """Return `text` without any occurrence of `words`."""
    return " ".join(word for word in text.split() if word not in words)


def measure_explanations(detector, texts):
    """Print how far deleting the explained words of `texts`, or random ones, moves `detector`'s P(fake)."""

    def predict_proba(inputs):
        return detector.predict_proba(inputs)[:, 1]

    rng = np.random.default_rng(0)
    changes = []
    for text, p_fake in zip(texts, predict_proba(texts), strict=True):
        explanation = explain_score(text, p_fake, p_fake >= detector.threshold_, predict_proba)
        named_words = re.findall(r"“(\S+)” \(", explanation)
        random_words = rng.choice(sorted(set(text.split())), len(named_words), replace=False)
        reduced_texts = [delete_words(text, words) for words in (named_words, random_words)]
        changes.append(np.abs(predict_proba(reduced_texts) - p_fake))
    named_changes, random_changes = np.transpose(changes)
    print_row(
        "mean change: explained words",
        f"{named_changes.mean():.2f}",
        "random",
        f"{random_changes.mean():.2f}",
    )
    print_row(
        "rows where the explained words move it more", (named_changes > random_changes).sum(), len(texts)
    )


def measure_speed(detector, texts):
    """Print the `texts` per CPU-second of the words-only `detector` and of a pipeline on mpnet."""
    repeated_texts = texts * WORDS_ONLY_REPEATS
    rate = len(repeated_texts) / measure_cpu_seconds(lambda: detector.predict_proba(repeated_texts))
    classify = pipeline("text-classification", MPNET)  # the head is random, which does not affect the time
    classify(texts[:2])
    pipeline_rate = PIPELINE_ROWS / measure_cpu_seconds(
        lambda: classify(texts[:PIPELINE_ROWS], batch_size=16)
    )
    print_row("texts per CPU-second: words only", round(rate), "pipeline", f"{pipeline_rate:.1f}")


def main():
    """Train on a random part of the file, and measure on the rest."""
    tweets = pd.read_json(DATA_DIRECTORY / "restyled/twitter15.jsonl", lines=True).sample(
        frac=1, random_state=0
    )
    train = tweets[:TRAINING_ROWS]
    texts = tweets.text[TRAINING_ROWS:].tolist()
    for encoder in ("minilm", "none"):
        detector = unshortcut.HardenedDetector(encoder=encoder, llm="none").fit(
            train.text, train.label == "fake"
        )
        print_row(f"--encoder {encoder}")
        print_row("marked: held-out tweets", f"{detector.is_unlike_training(texts).mean():.0%}")
        print_row("marked: off-topic texts", *detector.is_unlike_training(OFF_TOPIC_TEXTS))
        print_row("P(fake): off-topic texts", *detector.predict_proba(OFF_TOPIC_TEXTS)[:, 1].round(2))
        measure_explanations(detector, texts[:EXPLAINED_ROWS])
    measure_speed(detector, texts)


if __name__ == "__main__":
    main()
