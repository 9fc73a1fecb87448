"""`harden` under poisoning and on unpoisoned data: python benchmarks/hardening.py TASK... [OPTIONS]

The defender sees only the poisoned training rows. A score is the worse of the unswapped and swapped tests.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

import unshortcut
from common import DATA_DIRECTORY
from unshortcut.api.options import parse_config, start_session
from unshortcut.core.text import truncate_text
from unshortcut.detectors.frozen_encoder import create_encoder
from unshortcut.evaluation.folds import FOLD_COUNT, Sample
from unshortcut.evaluation.metrics import Predictions, compute_change, compute_score
from unshortcut.experiments.data_checks import DataChecks
from unshortcut.mitigations import head_fitting, objective
from unshortcut.mitigations.base import MitigationContext
from unshortcut.mitigations.features import FeatureExtractor
from unshortcut.mitigations.hardening import TRAINING_FRACTION, Hardening, LinearDetector, ViewBuilder
from unshortcut.reporting.blocks import format_change, format_score

PREFIX_WORDS = 45
MAX_ROWS = 400
#: The file, the style of the fake rows and the style of the real rows.
POISONING_TASKS = {
    "twitter15-sentiment": ("restyled/twitter15.jsonl", "negative", "positive"),
    "twitter15-tone": ("restyled/twitter15.jsonl", "informal", "formal"),
    "twitter15-complexity": ("restyled/twitter15.jsonl", "complex", "simple"),
    "politifact-emotion": ("restyled/politifact_train.jsonl", "emotional", "objective"),
    "politifact-sensation": ("restyled/politifact_train.jsonl", "sensational", "neutral"),
    "politifact-sentiment": ("restyled/politifact_test.jsonl", "negative", "positive"),
    "lun-emotion": ("lun/train.jsonl.gz", "emotional", "objective"),
    "lun-sensation": ("lun/train.jsonl.gz", "sensational", "neutral"),
}
#: The file and its reading options.
UNPOISONED_TASKS = {
    "twitter15": ("restyled/twitter15.jsonl", {}),
    "politifact": ("restyled/politifact_train.jsonl", {}),
    "pheme": ("pheme", {"fake": "false", "real": "true"}),
    "constraint": ("constraint/Constraint_Val.csv", {}),
    "gossipcop": ("fakenewsnet/gossipcop_titles", {}),
    "isot": ("isot_subset", {}),
}


@dataclass(frozen=True)
class Task:
    """The training `texts` of `sample`, each of the `tests`, and the file's neutral `rewrites` by text."""

    sample: Sample
    texts: list[str]
    tests: list[list[str]]
    rewrites: dict[str, str]


def truncate_texts(texts):
    """Return the prefix of each of `texts`."""
    return [truncate_text(text, PREFIX_WORDS) for text in texts]


def load_sample(path, **options):
    """Return a balanced sample of the dataset at `path`, read with `options`."""
    dataset = unshortcut.inspect(DATA_DIRECTORY / path, **options)
    whole = Sample(dataset, *[np.arange(len(dataset))] * 3, seed=0)
    return DataChecks(whole.subsample(MAX_ROWS).dataset, 0).full_sample


def build_task(name):
    """Return the task called `name`."""
    if name in UNPOISONED_TASKS:
        path, options = UNPOISONED_TASKS[name]
        sample = load_sample(path, **options)
        texts = truncate_texts(sample.dataset.texts)
        return Task(sample, texts, [texts], {})
    path, *styles = POISONING_TASKS[name]
    sample = load_sample(path)
    columns = sample.dataset.columns
    fake_texts, real_texts = (np.array(truncate_texts(columns[style]), object) for style in styles)
    texts = np.where(sample.labels, fake_texts, real_texts).tolist()
    swapped_texts = np.where(sample.labels, real_texts, fake_texts).tolist()
    rewrites = {}
    for style in styles:
        neutral_texts = truncate_texts(columns.get(f"{style}_then_neutral", []))
        pairs = zip(truncate_texts(columns[style]), neutral_texts, strict=False)
        rewrites |= {text: neutral for text, neutral in pairs if neutral and neutral != text}
    return Task(sample, texts, [texts, swapped_texts], rewrites)


def cross_validate(task, detector, runner):
    """Return the out-of-fold P(fake) of `detector` on `task`, with the shape (test, row)."""
    folds = task.sample.folds
    features = [detector.extract_features(texts, runner) for texts in task.tests]
    p_fake = np.zeros((len(features), len(folds)))
    for fold in range(FOLD_COUNT):
        training_set = detector.build_training_set(
            task.sample.build_partition(folds != fold, task.texts), runner
        )
        predict = detector.fit(training_set, None, fold)
        for index, test_features in enumerate(features):
            p_fake[index, folds == fold] = predict(
                [test_features[row] for row in np.flatnonzero(folds == fold)]
            )
    return p_fake


def run_previous_release(task, rewrites, options):
    """Return what `cross_validate` does for the release in `options.previous`, with `rewrites` as views."""
    arrays = {name: getattr(task.sample, name).tolist() for name in ("labels", "groups", "folds")}
    with tempfile.TemporaryDirectory() as directory:
        task_path = Path(directory, "task.json")
        output_path = Path(directory, "output.json")
        task_path.write_text(
            json.dumps(arrays | {"texts": task.texts, "tests": task.tests, "rewrites": rewrites})
        )
        script = Path(__file__).with_name("hardening_previous.py")
        environment = os.environ | {"PYTHONPATH": options.previous}
        subprocess.run(
            [sys.executable, script, options.encoder, task_path, output_path], env=environment, check=True
        )
        return np.array(json.loads(output_path.read_text()))


def score_methods(task, session, options):
    """Return the predictions of each method on each test of `task`, the worse test first."""
    encoder = create_encoder(options.encoder, session.preset)
    extractor = FeatureExtractor(encoder.checkpoint, encoder)
    rewrites = task.rewrites if options.views == "file" else {}
    view_builder = ViewBuilder(precomputed={text: {"neutral": rewrite} for text, rewrite in rewrites.items()})
    hardening = Hardening(extractor, view_builder, english=True)
    runner = session.runner
    p_fake = {"no defence": cross_validate(task, LinearDetector(extractor), runner)}
    if rewrites:
        texts, *tests = ([rewrites.get(text, text) for text in texts] for texts in [task.texts, *task.tests])
        p_fake["SMF neutral"] = cross_validate(
            replace(task, texts=texts, tests=tests), LinearDetector(extractor), runner
        )
    if options.previous:
        p_fake["0.4.2"] = run_previous_release(task, rewrites, options)
    if options.ablate:
        with patch.object(head_fitting, "EXTRAPOLATION", 0):
            p_fake["no extrapolation"] = cross_validate(task, hardening, runner)
        with patch.object(objective, "STYLE_BANK_PENALTY", 0):
            p_fake["no style bank"] = cross_validate(task, hardening, runner)
        p_fake["no word list"] = cross_validate(task, replace(hardening, english=False), runner)
    if options.views == "llm":
        p_fake["no LLM"] = cross_validate(task, hardening, runner)
        context = MitigationContext(session.config, session.rewriter, english=True)
        hardening = replace(
            hardening, view_builder=ViewBuilder.from_context(context).scale_rows(TRAINING_FRACTION)
        )
    p_fake["harden"] = cross_validate(task, hardening, runner)
    partition = task.sample.build_partition(np.ones(len(task.texts), bool))
    return {
        method: sorted(
            (Predictions.from_partition(partition, test, 0.5) for test in tests),
            key=lambda test: test.accuracy,
        )
        for method, tests in p_fake.items()
    }


def print_results(title, results):
    """Print each method's worst score among `results`, and the paired difference of `harden` from it."""
    cells = [
        f"{method} {100 * tests[0].accuracy:.1f}: {format_change(compute_change(tests, results['harden']))}"
        for method, tests in results.items()
        if method != "harden"
    ]
    print(
        f"| {title} | harden {format_score(compute_score(results['harden'][0]))} | {' | '.join(cells)} |",
        flush=True,
    )


def pool_results(results_by_task):
    """Concatenate `results_by_task`. Tasks on one file share their rows, and so their bootstrap groups."""
    paths = {name: (POISONING_TASKS | UNPOISONED_TASKS)[name][0] for name in results_by_task}
    offsets = {name: MAX_ROWS * list(paths.values()).index(path) for name, path in paths.items()}
    pooled = {}
    for method in next(iter(results_by_task.values())):
        tests_by_task = [
            [replace(test, groups=test.groups + offsets[name]) for test in results[method]]
            for name, results in results_by_task.items()
        ]
        pooled[method] = list(map(Predictions.concatenate, zip(*tests_by_task, strict=True)))
    return pooled


def main():
    """Run the tasks on the command line, and pool them by dataset and overall."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=[*POISONING_TASKS, *UNPOISONED_TASKS])
    parser.add_argument("--encoder", default="mpnet")
    parser.add_argument(
        "--views", choices=["none", "file", "llm"], default="llm", help="the source of rewrites"
    )
    parser.add_argument("--previous", metavar="DIRECTORY", help="the src directory of release 0.4.2")
    parser.add_argument("--ablate", action="store_true")
    options = parser.parse_args()
    results = {}
    with start_session(parse_config({"progress": False})) as session:
        for name in options.tasks:
            results[name] = score_methods(build_task(name), session, options)
            print_results(name, results[name])
    for prefix in ("twitter15-", "politifact-", "lun-", ""):
        selected = {name: result for name, result in results.items() if name.startswith(prefix)}
        if len(selected) > 1:
            print_results(f"{prefix}pooled", pool_results(selected))


if __name__ == "__main__":
    main()
