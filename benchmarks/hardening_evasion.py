"""`harden` under SheepDog's evasion attacks: python benchmarks/hardening_evasion.py DATASET [OPTIONS]

The model trains on whole articles with the file's own rewrites as `--ready` views. The baseline is TF-IDF
with logistic regression, which gets the same rewrites as extra rows.
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import unshortcut
from common import DATA_DIRECTORY, print_row
from unshortcut.api.options import parse_config, start_session
from unshortcut.core.split import Partition
from unshortcut.evaluation.metrics import Predictions, compute_change, compute_score
from unshortcut.experiments.harden import train_linear_model
from unshortcut.experiments.harden_plan import build_harden_plan
from unshortcut.reporting.blocks import format_change

FILES = {
    "lun": ("lun/train.jsonl.gz", "lun/test.jsonl.gz"),
    "politifact": ("restyled/politifact_train.jsonl", "restyled/politifact_test.jsonl"),
}
VIEW_COLUMNS = ["objective", "neutral", "emotional", "sensational"]
TEST_COLUMNS = ["text", "attack_a", "attack_b", "attack_c", "attack_d"]


def main():
    """Print the macro-F1 of both models on each test, and their paired difference under attack."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", choices=FILES)
    parser.add_argument("--encoder", default="none")
    options = parser.parse_args()
    train, test = (pd.read_json(DATA_DIRECTORY / name, lines=True) for name in FILES[options.dataset])
    config = parse_config(
        {"encoder": options.encoder, "ready": {"views": VIEW_COLUMNS}, "rows": "all", "progress": False}
    )
    with start_session(config) as session:
        plan = build_harden_plan(unshortcut.inspect(train, text="text"), session)
        model = train_linear_model(plan, session).model
        p_fake = {
            "harden": [model.predict_proba(test[name].tolist(), session.runner) for name in TEST_COLUMNS]
        }
    rows = train.melt("label", ["text", *VIEW_COLUMNS], value_name="article")
    baseline = make_pipeline(
        TfidfVectorizer(sublinear_tf=True, min_df=2), LogisticRegression(C=10, solver="liblinear")
    )
    baseline.fit(rows.article, rows.label == "fake")
    p_fake["TF-IDF"] = [baseline.predict_proba(test[name])[:, 1] for name in TEST_COLUMNS]
    indices = np.arange(len(test))
    partition = Partition(indices, indices, test.text.tolist(), (test.label == "fake").to_numpy(int))
    attacked = {}
    print_row("Macro-F1", *TEST_COLUMNS, "mean of the attacks")
    for method, columns in p_fake.items():
        predictions = [Predictions.from_partition(partition, column, 0.5) for column in columns]
        scores = [100 * compute_score(column).macro_f1 for column in predictions]
        print_row(method, *(f"{score:.1f}" for score in [*scores, np.mean(scores[1:])]))
        attacked[method] = [Predictions.concatenate(predictions[1:])]
    print_row(
        "harden − TF-IDF, attacked accuracy",
        format_change(compute_change(attacked["TF-IDF"], attacked["harden"])),
    )


if __name__ == "__main__":
    main()
