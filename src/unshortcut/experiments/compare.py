"""Pairs the predictions of two stress runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from unshortcut.core.errors import InputError
from unshortcut.core.run import RUN_FORMAT, Run, read_summary, to_json_value
from unshortcut.core.schema.base import Check, DataSummary
from unshortcut.core.schema.compare import ComparedRun, CompareSummary, WorseRow
from unshortcut.core.schema.stress import StressSummary
from unshortcut.data.limits import MIN_ROWS_PER_CLASS
from unshortcut.evaluation.comparison import (
    PairedTest,
    check_regression,
    compare_predictions,
    decide_direction,
)
from unshortcut.evaluation.metrics import Predictions

MAX_LISTED_ROWS = 30
#: Predictions are paired by content, so the files may differ in their order and their ids.
PAIRING_COLUMNS = ["attack", "variant", "text_hash", "variant_hash", "label"]
#: The value of `attack` and `variant` for an original text.
ORIGINAL = ""


@dataclass(frozen=True, eq=False)
class StressRun:
    """The stored predictions of one stress run."""

    summary: StressSummary
    description: ComparedRun
    predictions: pd.DataFrame


def read_stress_run(run_directory: Path) -> StressRun:
    """Read the predictions on the original texts and on each variant from `run_directory`."""
    summary = read_summary(run_directory)
    if not isinstance(summary, StressSummary):
        raise InputError(f"{run_directory} was written by {summary.command}. Name two runs of stress.")
    path = run_directory / "predictions.csv"
    try:
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        if "text_hash" not in table:
            raise InputError(f"{run_directory} does not identify its texts. Run stress again to compare it.")
        is_original = table["shortcut"] == "none"
        table = table[is_original | (table["setting"] == "injected")].assign(
            attack=table["shortcut"].mask(is_original, ORIGINAL),
            variant=table["pairing"],
            p_fake=pd.to_numeric(table["p_fake"]),
        )
        table["occurrence"] = table.groupby(PAIRING_COLUMNS).cumcount()
        table = table[[*PAIRING_COLUMNS, "occurrence", "id", "group", "p_fake"]]
    except InputError:
        raise
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"Cannot read {path} ({error}). Run stress again.") from error
    description = ComparedRun(
        path=str(run_directory),
        detector=summary.detector,
        threshold=summary.threshold,
        rows=int(is_original.sum()),
    )
    return StressRun(summary, description, table)


def compare_runs(baseline: StressRun, candidate: StressRun, max_drop: float | None) -> Run:
    """Compare `candidate` with `baseline`, and check each comparison against a drop of `max_drop` points."""
    pairs = _pair_predictions(baseline, candidate)
    originals = pairs[pairs["attack"] == ORIGINAL]
    fake_count = int((originals["label"] == "fake").sum())
    if not _has_enough_rows(originals):
        raise InputError(
            f"The runs cannot be paired: they share {fake_count} fake and {len(originals) - fake_count} real"
            f" rows, and {MIN_ROWS_PER_CLASS} of each are needed. Run stress on the same data for both."
        )
    tests = [
        PairedTest(attack, variant, *_build_predictions(rows, baseline, candidate))
        for attack, variant, rows in _group_by_test(pairs)
        if _has_enough_rows(rows)
    ]
    comparisons = compare_predictions(tests)
    unpaired_attacks = sorted(
        set(baseline.predictions["attack"]) - {ORIGINAL, *(test.attack for test in tests)}
    )
    hint = "Give both runs the same --attacks, --llm and --seed, and --lead all."
    unpaired_checks = [
        Check(
            name=f"the {attack} attack",
            status="inconclusive",
            message=f"The candidate did not score the texts of the {attack} attack. {hint}",
        )
        for attack in unpaired_attacks
    ]
    worse_rows = _select_worse_rows(pairs, *_build_predictions(pairs, baseline, candidate))
    summary = CompareSummary(
        format=RUN_FORMAT,
        command="compare",
        name=candidate.summary.name,
        data=DataSummary(
            rows=len(originals),
            fake=fake_count,
            real=len(originals) - fake_count,
            dropped=_count_unpaired_rows(len(originals), baseline, candidate),
            duplicates=int(originals["text_hash"].duplicated().sum()),
        ),
        baseline=baseline.description,
        candidate=candidate.description,
        direction=decide_direction(comparisons),
        comparisons=comparisons,
        checks=[check_regression(comparison, max_drop) for comparison in comparisons]
        + unpaired_checks
        + _check_training_data(baseline, candidate),
        worse_rows=[
            WorseRow(**row) for row in to_json_value(worse_rows[:MAX_LISTED_ROWS].to_dict("records"))
        ],
    )
    return Run(summary, {"worse_rows": worse_rows})


def _check_training_data(*runs: StressRun) -> list[Check]:
    return [
        Check(
            name=f"unseen rows in {run.description.path}",
            status="inconclusive",
            message=f"The detector of {run.description.path} was trained on these rows. Stress it on others.",
        )
        for run in runs
        if run.summary.is_training_data
    ]


def _pair_predictions(baseline: StressRun, candidate: StressRun) -> pd.DataFrame:
    return pd.merge(
        baseline.predictions.drop(columns="id").rename(columns={"p_fake": "baseline_p_fake"}),
        candidate.predictions.drop(columns="group").rename(columns={"p_fake": "candidate_p_fake"}),
        on=[*PAIRING_COLUMNS, "occurrence"],
    )


def _has_enough_rows(pairs: pd.DataFrame) -> bool:
    rows = pairs.drop_duplicates(["text_hash", "label", "occurrence"])
    return bool(min((rows["label"] == label).sum() for label in ("fake", "real")) >= MIN_ROWS_PER_CLASS)


def _count_unpaired_rows(paired_count: int, baseline: StressRun, candidate: StressRun) -> dict[str, int]:
    counts = {
        "only in the baseline": baseline.description.rows - paired_count,
        "only in the candidate": candidate.description.rows - paired_count,
    }
    return {reason: count for reason, count in counts.items() if count}


def _group_by_test(pairs: pd.DataFrame) -> Iterator[tuple[str | None, str | None, pd.DataFrame]]:
    for attack, attack_rows in pairs.groupby("attack", sort=False):
        yield attack or None, None, attack_rows
        if attack_rows["variant"].nunique() > 1:
            for variant, variant_rows in attack_rows.groupby("variant", sort=False):
                yield attack, variant, variant_rows


def _build_predictions(
    pairs: pd.DataFrame, baseline: StressRun, candidate: StressRun
) -> tuple[Predictions, Predictions]:
    rows = pairs.groupby(["text_hash", "label", "occurrence"]).ngroup().to_numpy()
    groups = pd.factorize(pairs["group"])[0]
    labels = (pairs["label"] == "fake").to_numpy(np.int8)
    return (
        Predictions(rows, groups, labels, pairs["baseline_p_fake"].to_numpy(), baseline.summary.threshold),
        Predictions(rows, groups, labels, pairs["candidate_p_fake"].to_numpy(), candidate.summary.threshold),
    )


def _select_worse_rows(pairs: pd.DataFrame, baseline: Predictions, candidate: Predictions) -> pd.DataFrame:
    """The original texts come first, then the largest changes in score."""
    is_worse = baseline.is_correct & ~candidate.is_correct
    score_changes = np.nan_to_num(np.abs(candidate.p_fake - baseline.p_fake), nan=1)
    order = np.lexsort((-score_changes, pairs["attack"] != ORIGINAL))
    return pairs.iloc[order[is_worse[order]]][list(WorseRow.model_fields)].reset_index(drop=True)
