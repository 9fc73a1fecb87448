"""The power and false-alarm rate of `compare`, on simulated detectors that err independently."""

import numpy as np

from common import print_row
from unshortcut.evaluation.comparison import PairedTest, compare_predictions, decide_direction
from unshortcut.evaluation.metrics import Predictions

ROWS = np.arange(1000)
LABELS = ROWS % 2
RUN_COUNT = 400
BASELINE_ERROR_RATE = 0.1


def draw_predictions(error_rate, rng):
    is_wrong = rng.random(len(ROWS)) < error_rate
    return Predictions(ROWS, ROWS, LABELS, (LABELS ^ is_wrong).astype(float))


def simulate_run(regression, rng):
    """The regression is on the original texts only. On the two attacks, the detectors are equal."""
    tests = [
        PairedTest(
            attack,
            None,
            draw_predictions(BASELINE_ERROR_RATE, rng),
            draw_predictions(BASELINE_ERROR_RATE + added_error_rate, rng),
        )
        for attack, added_error_rate in ((None, regression), ("cues", 0), ("surface", 0))
    ]
    return decide_direction(compare_predictions(tests))


if __name__ == "__main__":
    rng = np.random.default_rng(1)
    for regression in (0, 0.05):
        directions = [simulate_run(regression, rng) for _ in range(RUN_COUNT)]
        print_row(
            f"{100 * regression:.0f} points", f"{directions.count('worse')} of {RUN_COUNT} called worse"
        )
