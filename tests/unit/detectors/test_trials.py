from contextlib import closing

import numpy as np

from unshortcut.core.split import Partition, Split
from unshortcut.detectors.custom import CustomDetector
from unshortcut.detectors.tfidf import TfidfDetector
from unshortcut.detectors.trials import TrialStep, format_status
from unshortcut.execution.cache import Cache
from unshortcut.execution.runner import CachingRunner

ROWS = np.arange(12)
TEXTS = [f"Private note {row} on {'portals' if row % 2 else 'libraries'}." for row in ROWS]


def create_split(groups=ROWS):
    partition = Partition(ROWS, groups, TEXTS, ROWS % 2)
    return Split(partition, partition, {"test": partition}, seed=0)


def test_the_fit_cache_distinguishes_groups(tmp_path):
    fit_count = 0

    class CountingDetector(TfidfDetector):
        def fit(self, *arguments):
            nonlocal fit_count
            fit_count += 1
            return super().fit(*arguments)

    step = TrialStep("tfidf", CountingDetector())
    with closing(Cache(tmp_path)) as cache:
        for groups, expected_count in [(ROWS, 1), (ROWS, 1), (ROWS // 3, 2)]:
            CachingRunner(cache).run(step, [create_split(groups)])
            assert fit_count == expected_count


def test_a_failure_status_quotes_a_text_only_on_request():
    class FailingModel:
        def fit(self, train, validation, seed):
            raise ValueError(f"cannot parse {train.texts[0]}")

    (output,) = CachingRunner().run(TrialStep("mine", CustomDetector(FailingModel())), [create_split()])
    assert format_status(output, include_message=False) == "failed: ValueError"
    assert format_status(output, include_message=True).startswith("failed: ValueError: cannot parse Private")
