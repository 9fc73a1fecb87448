"""Indicator accuracy and the false-alarm rate: python benchmarks/cues.py [indicators] [false_alarms]"""

import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

import unshortcut
from common import DATA_DIRECTORY
from unshortcut.core.presets import load_preset
from unshortcut.cues.association import AssociationTest
from unshortcut.cues.indicators import INDICATOR_NAMES, Indicators
from unshortcut.cues.screening import screen_cues
from unshortcut.data.sentiment import read_sentiment_set
from unshortcut.execution.cache import Cache
from unshortcut.execution.runner import CachingRunner
from unshortcut.experiments.data_checks import DataChecks

PRESET = load_preset("default")
INDICATORS = Indicators(PRESET.indicators, PRESET.indicator_tokens, CachingRunner(Cache()))
TRUE_FALSE = {"fake": "false", "real": "true"}
DATASETS = {
    "isot_subset": {},
    "constraint/Constraint_Val.csv": {},
    "pheme": TRUE_FALSE,
    "twitter15": TRUE_FALSE,
}
SHUFFLE_COUNT = 50
INDICATOR_ROWS = 400


def predict_class_indices(name, texts):
    return INDICATORS.predict_classes(name, texts)[1].argmax(axis=1)


def measure_indicators():
    reviews = read_sentiment_set(DATA_DIRECTORY / "sst5/sst_test.txt", 1000)
    is_correct = (predict_class_indices("sentiment", reviews.texts) == 0) == reviews.labels
    print(f"sentiment, {len(is_correct):,} SST test sentences: {is_correct.mean():.1%} accuracy")

    sentences = pd.read_csv(DATA_DIRECTORY / "newssd_eng/test.csv")
    is_subjective = predict_class_indices("style", sentences.Sentence.tolist()) == 0
    macro_f1 = f1_score(sentences.Label == "SUBJ", is_subjective, average="macro")
    print(f"style, {len(sentences)} NewsSD test sentences: {macro_f1:.1%} macro-F1")

    news = pd.read_csv(DATA_DIRECTORY / "ag_news/test.csv", names=["topic", "title", "text"])[-1400:].query(
        "topic > 1"
    )
    names, probabilities = INDICATORS.predict_classes("topic", (news.title + ". " + news.text).tolist())
    topics = np.array([names.index(name) for name in ("sports", "business", "science")])
    expected = topics[news.topic - 2]
    restricted_accuracy = (topics[probabilities[:, topics].argmax(axis=1)] == expected).mean()
    accuracy = (probabilities.argmax(axis=1) == expected).mean()
    print(f"topic, {len(news):,} AG News items: {restricted_accuracy:.1%} of three, {accuracy:.1%} of eight")


def measure_false_alarms():
    """Shuffle the labels between groups, and count the runs that flag any cue."""
    for path, options in DATASETS.items():
        checks = DataChecks(unshortcut.inspect(DATA_DIRECTORY / path, **options), seed=0)
        sample = checks.sample
        _, first_rows, group_indices = np.unique(sample.groups, return_index=True, return_inverse=True)
        indicator_rows = np.sort(np.argsort(sample.priority)[:INDICATOR_ROWS])
        texts = sample.select_rows(indicator_rows).dataset.texts
        indicator_cues = [INDICATORS.measure_cue(name, texts) for name in INDICATOR_NAMES]
        alarm_count = 0
        for seed in range(SHUFFLE_COUNT):
            labels = np.random.default_rng(seed).permutation(sample.labels[first_rows])[group_indices]
            shuffled = replace(sample, dataset=replace(sample.dataset, labels=labels))
            results = replace(checks.cue_search, association=AssociationTest(shuffled)).test_cues()
            results += screen_cues(indicator_cues, AssociationTest(shuffled.select_rows(indicator_rows)))
            alarm_count += any(result.flagged for result in results)
        print(f"{path}: {alarm_count} of {SHUFFLE_COUNT} runs flagged a cue", flush=True)


BENCHMARKS = {"indicators": measure_indicators, "false_alarms": measure_false_alarms}

if __name__ == "__main__":
    for benchmark_name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[benchmark_name]()
