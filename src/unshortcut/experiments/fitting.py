"""Fits and tests a detector in several conditions."""

from collections.abc import Sequence

from unshortcut.core.split import Condition
from unshortcut.core.step import Runner
from unshortcut.detectors.adapters.outputs import DEFAULT_THRESHOLD
from unshortcut.detectors.base import Detector
from unshortcut.detectors.trials import TrialOutput, TrialStep, format_status
from unshortcut.evaluation.metrics import Predictions
from unshortcut.evaluation.trial_results import TrialResult


def run_trials(
    conditions: Sequence[Condition],
    name: str,
    detector: Detector,
    runner: Runner,
    threshold: float | None = None,
    include_errors: bool = False,
) -> list[TrialResult]:
    """Return the result of `detector`, called `name`, in each of `conditions` at the decision `threshold`.

    All the fits are submitted to `runner` at once, so that it can batch and distribute them. A failed
    fit's error message may quote a text, so its status has the message only if `include_errors` is true.
    """
    splits = [split for condition in conditions if not condition.skip_reason for split in condition.splits]
    outputs = iter(runner.run(TrialStep(name, detector), splits))
    threshold = DEFAULT_THRESHOLD if threshold is None else threshold
    results = []
    for condition in conditions:
        if condition.skip_reason:
            results.append(TrialResult(condition, name, condition.skip_reason))
            continue
        split_outputs = [next(outputs) for _ in condition.splits]
        if failures := [output for output in split_outputs if output["status"] != "ok"]:
            results.append(TrialResult(condition, name, format_status(failures[0], include_errors)))
        else:
            results.append(
                TrialResult(condition, name, "ok", _pool_tests(condition, split_outputs, threshold))
            )
    return results


def _pool_tests(condition: Condition, outputs: list[TrialOutput], threshold: float) -> dict[str, Predictions]:
    tests = {}
    for test_name in condition.splits[0].tests:
        predictions = [
            Predictions.from_partition(split.tests[test_name], output["p_fake"][test_name], threshold)
            for split, output in zip(condition.splits, outputs, strict=True)
        ]
        tests[test_name] = Predictions.concatenate(predictions)
    return tests
