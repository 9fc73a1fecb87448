"""The results of a study that involve several datasets."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from unshortcut.core.run import RUN_FORMAT, Run
from unshortcut.core.schema.base import DataSummary
from unshortcut.core.schema.study import CrossDatasetScore, StudySummary
from unshortcut.core.split import Condition, Partition
from unshortcut.evaluation.conditions import MIN_TEST_ROWS, build_standard_condition
from unshortcut.evaluation.folds import FOLD_COUNT
from unshortcut.evaluation.metrics import compute_score
from unshortcut.evaluation.near_duplicates import find_near_duplicates
from unshortcut.experiments.audit_plan import AuditPlan
from unshortcut.experiments.cost import Workload
from unshortcut.experiments.fitting import run_trials
from unshortcut.experiments.session import Session


def count_cross_dataset_work(plan: AuditPlan) -> Workload:
    """Return the further fits that the cross-dataset analysis needs for `plan`."""
    return Workload(fit_count=FOLD_COUNT * len(plan.unmitigated_detectors))


def score_across_datasets(
    plans: Mapping[str, AuditPlan], sessions: Mapping[str, Session]
) -> Iterator[CrossDatasetScore]:
    """Train on each dataset of `plans`, in its session of `sessions`, and test on every dataset."""
    standard = {name: build_standard_condition(plan.sample) for name, plan in plans.items()}
    standard = {name: condition for name, condition in standard.items() if not condition.skip_reason}
    if not standard:
        return
    # Datasets can share texts, as RumourEval and PHEME do.
    texts = [text for plan in plans.values() for text in plan.sample.dataset.texts]
    clusters = dict(zip(texts, find_near_duplicates(texts).clusters.tolist(), strict=True))
    for trained in standard:
        condition = _build_cross_condition(trained, standard, clusters)
        session = sessions[trained]
        for name, detector in plans[trained].unmitigated_detectors.items():
            (result,) = run_trials([condition], name, detector, session.runner, session.config.threshold)
            for tested, predictions in result.tests.items():
                score = compute_score(predictions, min_rows_per_class=MIN_TEST_ROWS)
                metrics = score.model_dump(include=set(CrossDatasetScore.model_fields))
                yield CrossDatasetScore(detector=name, trained=trained, tested=tested, **metrics)


def _build_cross_condition(
    trained: str, standard: Mapping[str, Condition], clusters: Mapping[str, int]
) -> Condition:
    """Each fold is tested on the same fold of every dataset, without near-duplicates of its training rows."""
    splits = []
    for fold, split in enumerate(standard[trained].splits):
        seen_clusters = {clusters[text] for text in split.train.texts + split.validation.texts}
        tests = {
            name: _exclude_clusters(condition.splits[fold].tests["test"], seen_clusters, clusters)
            for name, condition in standard.items()
        }
        splits.append(replace(split, tests=tests | {trained: split.tests["test"]}))
    return replace(standard[trained], splits=splits)


def _exclude_clusters(test: Partition, excluded: set[int], clusters: Mapping[str, int]) -> Partition:
    indices = [index for index, text in enumerate(test.texts) if clusters[text] not in excluded]
    return test.select_rows(indices, [test.texts[index] for index in indices])


def merge_runs(name: str, runs: Mapping[str, Run], cross_dataset: list[CrossDatasetScore]) -> Run:
    """Return the study `name`, from the audit `runs` by dataset and the `cross_dataset` scores."""
    counts = [run.summary.data for run in runs.values()]
    data = DataSummary(
        rows=sum(count.rows for count in counts),
        fake=sum(count.fake for count in counts),
        real=sum(count.real for count in counts),
        duplicates=sum(count.duplicates for count in counts),
        dropped=sum((Counter(count.dropped) for count in counts), Counter()),
    )
    checks = [
        check.model_copy(update={"name": f"{dataset}: {check.name}"})
        for dataset, run in runs.items()
        for check in run.summary.checks
    ]
    summary = StudySummary.model_validate(
        {
            "format": RUN_FORMAT,
            "command": "study",
            "name": name,
            "data": data,
            "datasets": {dataset: run.summary for dataset, run in runs.items()},
            "cross_dataset": cross_dataset,
            "checks": checks,
        }
    )
    predictions = {dataset: run.tables["predictions"] for dataset, run in runs.items()}
    tables = {"predictions": pd.concat(predictions, names=["dataset"]).reset_index(level="dataset")}
    if "seed" in tables["predictions"]:  # it is missing for the datasets with a single seed
        tables["predictions"] = tables["predictions"].astype({"seed": "Int64"})
    for number, run in enumerate(runs.values(), start=1):
        tables |= {f"{stem}_{number}": table for stem, table in run.tables.items() if stem != "predictions"}
    # The stored form fills the top-level scores, cues and rewrites.
    return Run(StudySummary.model_validate(summary.to_json()), tables)
