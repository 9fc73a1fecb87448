import numpy as np

from unshortcut.evaluation.comparison import (
    PairedTest,
    check_regression,
    compare_predictions,
    decide_direction,
)
from unshortcut.evaluation.metrics import Predictions

ROW_COUNT = 1000
LABELS = np.arange(ROW_COUNT) % 2
RUN_COUNT = 100


def build_predictions(is_wrong):
    rows = np.arange(len(is_wrong))
    return Predictions(rows, rows, LABELS[rows], (LABELS[rows] ^ is_wrong).astype(float))


def simulate_directions(candidate_error_rate):
    """The detectors err independently, which is the hardest case for a paired test."""
    rng = np.random.default_rng(0)
    for _ in range(RUN_COUNT):
        error_rates = {None: candidate_error_rate, "surface": 0.1, "cues": 0.1}
        tests = [
            PairedTest(
                attack, None, *(build_predictions(rng.random(ROW_COUNT) < rate) for rate in (0.1, error_rate))
            )
            for attack, error_rate in error_rates.items()
        ]
        yield decide_direction(compare_predictions(tests))


def test_a_five_point_regression_on_a_thousand_rows_is_found():
    assert list(simulate_directions(0.15)).count("worse") >= 0.8 * RUN_COUNT


def test_equal_detectors_raise_at_most_five_per_cent_false_alarms():
    assert list(simulate_directions(0.1)).count("worse") <= 0.05 * RUN_COUNT


def test_the_gate_passes_only_with_enough_rows_and_says_how_many():
    def check_identical_predictions(row_count):
        predictions = build_predictions(np.arange(row_count) % 11 == 0)
        return check_regression(*compare_predictions([PairedTest(None, None, predictions, predictions)]), 2)

    assert check_identical_predictions(ROW_COUNT).status == "passed"
    check = check_identical_predictions(30)
    assert check.status == "inconclusive"
    needed_rows = int(check.message.split("needs about ")[1].split()[0])
    assert check_identical_predictions(min(ROW_COUNT, needed_rows)).status == "passed"
