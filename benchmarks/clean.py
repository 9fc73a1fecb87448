"""What `clean` and stories do for an ordinary classifier: python benchmarks/clean.py [NAME...]

The classifiers, attacks and scores here are independent of unshortcut: they read only the columns it writes.
"""

import re
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, PredefinedSplit, StratifiedKFold
from sklearn.pipeline import make_pipeline

import unshortcut
from common import DATA_DIRECTORY, measure_process, print_row

RESAMPLE_COUNT = 1000
TRANSFORMER = "sentence-transformers/all-MiniLM-L6-v2"
TRANSFORMER_ROWS = 800
TRANSFORMER_TOKENS = 48
SCALE_ROW_COUNTS = (100_000, 1_000_000)
REUTERS_DATELINE = r"^.{0,120}?\(Reuters\) *-? *"
PICTURE_CREDIT = r"(?i)featured? (?:image|photo).{0,200}$"


def format_estimate(compute_statistic, units):
    """Return `compute_statistic(counts)` in percent, with a 95% bootstrap interval over the rows' `units`."""
    unit_indices, distinct_units = pd.factorize(np.asarray(units))
    unit_count = len(distinct_units)
    counts = np.random.default_rng(0).multinomial(unit_count, [1 / unit_count] * unit_count, RESAMPLE_COUNT)
    low, high = np.nanquantile([compute_statistic(row[unit_indices]) for row in counts], [0.025, 0.975])
    return f"{100 * compute_statistic(np.ones(len(unit_indices))):.1f} ({100 * low:.1f} to {100 * high:.1f})"


def compute_group_accuracies(is_correct, groups, weights):
    return np.bincount(groups, is_correct * weights) / np.bincount(groups, weights)


def compute_balanced_accuracy(is_correct, labels, weights):
    return compute_group_accuracies(is_correct, labels, weights).mean()


def compute_worst_accuracy(is_correct, groups, weights):
    return compute_group_accuracies(is_correct, groups, weights).min()


def print_comparison(title, compute_before, compute_after, units):
    before = format_estimate(compute_before, units)
    after = format_estimate(compute_after, units)
    change = format_estimate(lambda counts: compute_after(counts) - compute_before(counts), units)
    print_row(title, before, after, change)


def get_labels(rows):
    return (rows.label == "fake").to_numpy(int)


def fit_tfidf(texts, labels, weights=None):
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10, max_iter=1000))
    return pipeline.fit(texts, labels, logisticregression__sample_weight=weights).predict


def fit_transformer(texts, labels):
    """Fine-tune every layer for one epoch on the first tokens of a sample of `texts`."""
    import torch
    from transformers import AutoModelForSequenceClassification

    from unshortcut.models.checkpoint import Checkpoint
    from unshortcut.models.runtime.loading import load_pretrained, load_tokenizer

    torch.manual_seed(0)
    checkpoint = Checkpoint(TRANSFORMER)
    tokenizer = load_tokenizer(checkpoint)
    model = load_pretrained(AutoModelForSequenceClassification, checkpoint, num_labels=2).train()
    encode = partial(
        tokenizer, truncation=True, max_length=TRANSFORMER_TOKENS, padding=True, return_tensors="pt"
    )
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5)
    for batch in torch.randperm(len(texts))[:TRANSFORMER_ROWS].split(16):
        inputs = encode(texts.iloc[batch.numpy()].tolist())
        model(**inputs, labels=torch.tensor(labels)[batch]).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.eval()

    @torch.inference_mode()
    def predict_labels(new_texts):
        batches = [new_texts.iloc[start : start + 32].tolist() for start in range(0, len(new_texts), 32)]
        return torch.cat([model(**encode(batch)).logits.argmax(dim=1) for batch in batches]).numpy()

    return predict_labels


def remove_isot_tags(texts):
    return texts.str.replace(REUTERS_DATELINE, "", regex=True).str.replace(PICTURE_CREDIT, "", regex=True)


def count_words(texts):
    return Counter((row, word) for row, text in enumerate(texts) for word in re.findall(r"\w+", text))


def measure_isot(fit_classifier=fit_tfidf):
    """Train on four folds. Test on the fifth as published, and with each class given the other's tag."""
    rows = unshortcut.clean(DATA_DIRECTORY / "isot_subset").dropna(subset="clean_text")
    untagged = remove_isot_tags(rows.text)
    for pattern in (r"\(Reuters\)", r"(?i)featured? (?:image|photo)", "Getty Images"):
        print(
            pattern, rows.text.str.contains(pattern).sum(), "->", rows.clean_text.str.contains(pattern).sum()
        )
    expected_words = count_words(untagged)
    kept_fraction = (expected_words & count_words(rows.clean_text)).total() / expected_words.total()
    print(f"other words kept: {kept_fraction:.2%}")
    swapped = ("WASHINGTON (Reuters) - " + untagged).where(
        rows.label == "fake", untagged + " Featured image via Getty Images"
    )
    is_test = (rows.fold == 1).to_numpy(bool)
    labels = get_labels(rows)
    for column in ("text", "clean_text"):
        predict = fit_classifier(rows[column][~is_test], labels[~is_test])
        scores = [
            partial(compute_balanced_accuracy, predict(texts[is_test]) == labels[is_test], labels[is_test])
            for texts in (rows.text, swapped)
        ]
        print_comparison(
            f"trained on {column}, {is_test.sum()} test rows", *scores, rows.duplicate_group[is_test]
        )


def extract_length_and_links(texts):
    return np.stack([np.log1p(texts.str.split().str.len()), texts.str.contains("http")], axis=1).astype(float)


def measure_constraint():
    rows = unshortcut.clean(DATA_DIRECTORY / "constraint/Constraint_Train.csv")
    labels = get_labels(rows)
    features = extract_length_and_links(rows.clean_text)
    sample_weights = rows.sample_weight.to_numpy(float)
    print(
        f"effective sample size: {sample_weights.sum() ** 2 / (sample_weights**2).sum():.0f} of {len(rows)}"
    )

    def cross_validate(model, weights):
        is_correct = np.empty(len(rows), bool)
        for train, test in GroupKFold(5).split(features, groups=rows.duplicate_group):
            model.fit(features[train], labels[train], sample_weight=weights[train])
            is_correct[test] = model.predict(features[test]) == labels[test]
        return lambda counts: compute_balanced_accuracy(is_correct, labels, counts * weights)

    for model in (LogisticRegression(), HistGradientBoostingClassifier(random_state=0)):
        scores = [cross_validate(model, weights) for weights in (np.ones(len(rows)), sample_weights)]
        print_comparison(f"length and links, {type(model).__name__}", *scores, rows.duplicate_group)

    for name in ("Constraint_Val.csv", "english_test_with_labels.csv"):
        test = pd.read_csv(DATA_DIRECTORY / "constraint" / name)
        test_labels = get_labels(test)
        length, has_link = extract_length_and_links(test.tweet).T
        groups = (4 * test_labels + 2 * has_link + (length > np.median(features[:, 0]))).astype(int)
        predictors = (fit_tfidf(rows.tweet, labels), fit_tfidf(rows.clean_text, labels, sample_weights))
        outcomes = [predict(test.tweet) == test_labels for predict in predictors]
        scores = [partial(compute_balanced_accuracy, is_correct, test_labels) for is_correct in outcomes]
        print_comparison(f"{name}: balanced accuracy", *scores, test.index)
        scores = [partial(compute_worst_accuracy, is_correct, groups) for is_correct in outcomes]
        print_comparison(f"{name}: worst of eight groups", *scores, test.index)


def measure_pheme():
    """Compare the `fold` column, computed without the event column, with folds by that column."""
    frame = pd.read_csv(DATA_DIRECTORY / "pheme/processed-pheme.csv", dtype=str).query(
        "veracity in ('true', 'false')"
    )
    labels = (frame.veracity == "false").to_numpy(int)
    options = {"fake": "false", "real": "true"}

    def cross_validate(splitter, groups=None):
        is_correct = np.empty(len(frame), bool)
        for train, test in splitter.split(frame, labels, groups):
            is_correct[test] = (
                fit_tfidf(frame.text.iloc[train], labels[train])(frame.text.iloc[test]) == labels[test]
            )
        return partial(compute_balanced_accuracy, is_correct, labels)

    by_event = cross_validate(GroupKFold(5), frame.topic)
    at_random = cross_validate(StratifiedKFold(5, shuffle=True, random_state=0))
    print_comparison("unseen events, random folds", by_event, at_random, frame.index)
    for seed in range(3):
        rows = unshortcut.clean(frame[["text", "veracity"]], seed=seed, **options)
        by_story = cross_validate(PredefinedSplit(rows.fold.to_numpy(int)))
        print_comparison(f"unseen events, fold with seed {seed}", by_event, by_story, rows.duplicate_group)
    options |= {"llm": "none", "shortcuts": "none", "progress": False}
    by_column = unshortcut.audit(frame, group="topic", detectors="tfidf", rows="all", **options)
    hidden = unshortcut.audit(frame[["text", "veracity"]], detectors="none", **options)
    print("audit --group topic:", by_column.scores[["accuracy", "low", "high"]].iloc[0].round(3).tolist())
    print("audit without the column:", hidden.summary["stories"])


def measure_label_errors():
    frame = pd.read_csv(DATA_DIRECTORY / "constraint/english_test_with_labels.csv")
    is_flipped = np.random.default_rng(0).random(len(frame)) < 0.05
    noisy = frame.assign(label=np.where(get_labels(frame) ^ is_flipped, "fake", "real"))
    is_marked = unshortcut.clean(noisy).issues.str.contains("likely_label_error").to_numpy(bool)
    print(f"{is_flipped.sum()} flipped, {is_marked.sum()} marked, {(is_flipped & is_marked).sum()} both")


def create_short_rows(row_count):
    """Twelve Zipf-distributed words a row. A tag and a link each predict the label."""
    rng = np.random.default_rng(0)
    vocabulary = np.array(
        ["".join(word) for word in rng.choice(list("abcdefghiklmnoprstu"), (50_000, 6))], object
    )
    frequencies = 1 / np.arange(10, len(vocabulary) + 10)
    words = rng.choice(vocabulary, (row_count, 12), p=frequencies / frequencies.sum())
    is_fake = rng.random(row_count) < 0.5
    tags = np.where(rng.random(row_count) < np.where(is_fake, 0.05, 0.6), "(Newswire) - ", "")
    links = np.where(rng.random(row_count) < np.where(is_fake, 0.3, 0.7), " https://t.co/x", "")
    texts = [tag + " ".join(row) + link for tag, row, link in zip(tags, words, links, strict=True)]
    return pd.DataFrame({"text": texts, "label": np.where(is_fake, "fake", "real")})


def measure_scale():
    with tempfile.TemporaryDirectory() as directory:
        for row_count in SCALE_ROW_COUNTS:
            path = Path(directory) / f"{row_count}.csv"
            create_short_rows(row_count).to_csv(path, index=False)
            command = [
                sys.executable,
                "-m",
                "unshortcut",
                "clean",
                path,
                "--out",
                path.with_suffix(".parquet"),
            ]
            print_row(f"{row_count:,}", measure_process(command))


BENCHMARKS = {
    "isot": measure_isot,
    "isot_transformer": partial(measure_isot, fit_transformer),
    "constraint": measure_constraint,
    "pheme": measure_pheme,
    "label_errors": measure_label_errors,
    "scale": measure_scale,
}

if __name__ == "__main__":
    for benchmark_name in sys.argv[1:] or BENCHMARKS:
        print(f"## {benchmark_name}", flush=True)
        BENCHMARKS[benchmark_name]()
